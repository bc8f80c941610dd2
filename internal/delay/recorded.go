package delay

import (
	"time"

	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// fromRecording lets each CPU sample stand for the turn that it fell in.
func fromRecording(r *recording.Recording, procs int) *timeline.Timeline {
	t := &timeline.Timeline{Length: r.Length, Procs: procs, Sampled: true}
	sites, collecting := make([]timeline.Site, len(r.Sites)), map[recording.ID]bool{}
	for id := range sites {
		sites[id] = timeline.Site{Stack: r.Stack(recording.ID(id)), For: r.For(recording.ID(id))}
	}
	site := func(id recording.ID) *timeline.Site {
		if id <= 0 || int(id) >= len(sites) {
			return nil
		}
		return &sites[id]
	}
	for _, w := range r.Waits {
		if w.End == recording.Syscall || site(w.Site) == nil {
			continue
		}
		wakes, count := t.At(site(w.Site)), float64(w.Count)
		wakes.AddRun(count, w.Ran, w.WokeOthers)
		switch {
		case w.End == recording.Polled:
			wakes.AddSockets(count, w.Readied)
		case w.End == recording.Timer:
			wakes.AddTimers(count, timeline.Span{Began: w.Began, Ended: w.Readied - w.Late})
		case w.Late > 0: // a timer's callback, which was set at an unknown time
			wakes.AddTimers(count, timeline.Span{Began: w.Readied - time.Hour, Ended: w.Readied - w.Late})
		default:
			continue
		}
		wakes.AddDelay(count, w.Late+w.Started-w.Readied)
	}
	for _, h := range r.Holdups {
		if h.Ended > r.Length { // there are no samples to explain it
			continue
		}
		held := timeline.Holdup{
			Span: timeline.Span{Began: max(h.Due, 0), Ended: h.Ended}, Kind: h.Kind, Count: float64(h.Count), Site: site(h.Site), By: site(h.By),
			Goroutine: h.Goroutine, Waker: h.Waker, Errand: timeline.Errand{Root: site(h.Root), Hops: h.Hops},
		}
		if h.Kind == recording.Queued && isSocket(held.Root) {
			held.Unseen = h.Readied - h.Due
		}
		t.Holdups = append(t.Holdups, held)
	}
	for _, s := range r.Samples {
		if _, known := collecting[s.Stack]; !known {
			collecting[s.Stack] = goruntime.Classify(r.Stack(s.Stack)).GC
		}
		t.Turns = append(t.Turns, timeline.Turn{
			Span: timeline.Span{Began: s.At - s.CPU/2, Ended: s.At + s.CPU/2}, Proc: int(s.Proc) - 1, Goroutine: s.Goroutine,
			Stack: site(s.Stack), Born: site(s.Born), By: site(s.By), Position: s.Position, Collecting: collecting[s.Stack],
			Ran: time.Duration(max(s.Ticks, 1)-1) * s.CPU, Errand: timeline.Errand{Root: site(s.Root), Hops: s.Hops},
		})
	}
	for _, p := range r.Pauses {
		t.Pauses = append(t.Pauses, timeline.Pause{Span: timeline.Span{Began: p.Began, Ended: p.Ended}, Site: site(p.Site), Collecting: p.Collect, Starts: r.Stack(p.Site).Has("runtime.gcStart")})
	}
	for _, f := range r.Freezes {
		t.Freezes = append(t.Freezes, timeline.Span{Began: f.Began, Ended: f.Ended})
	}
	return t
}
