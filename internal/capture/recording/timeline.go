package recording

import (
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// timeline lets each CPU sample stand for the turn that it fell in.
func (c *converter) timeline() evidence.Timeline {
	t := evidence.Timeline{
		Span:    evidence.Span{Began: c.segment.Start, Ended: c.segment.End},
		Procs:   max(c.segment.Gauges.GOMAXPROCS, 1),
		Sampled: true,
		Wakes:   c.wakes(),
	}
	for _, h := range c.Holdups {
		t.Holdups = append(t.Holdups, c.holdup(h))
	}
	for _, s := range c.Samples {
		if c.site(s.Stack) != nil {
			t.Turns = append(t.Turns, c.turn(s))
		}
	}
	for _, p := range c.Pauses {
		site := c.site(p.Site)
		t.Pauses = append(t.Pauses, evidence.Pause{
			Span: evidence.Span{Began: p.Began, Ended: p.Ended},
			Site: site, Collecting: p.Collect, Starts: site.Frames().Has("runtime.gcStart"),
		})
	}
	for _, f := range c.Freezes {
		t.Freezes = append(t.Freezes, evidence.Span{Began: f.Began, Ended: f.Ended})
	}
	return t
}

func (c *converter) wakes() []evidence.Wakes {
	var table evidence.Table[*evidence.Site, evidence.Wakes]
	for _, w := range c.Waits {
		site := c.site(w.Site)
		if w.End == Syscall || site == nil {
			continue
		}
		wakes := table.Row(site, evidence.Wakes{Site: site})
		count := float64(w.Count)
		wakes.AddRun(count, w.Ran, w.WokeOthers)
		due := w.Readied - w.Late
		switch {
		case w.End == Polled:
			wakes.AddSockets(count, w.Readied)
		case w.End == Timer:
			wakes.AddTimers(count, evidence.Span{Began: w.Began, Ended: due})
		case w.Late > 0:
			// This is a timer's callback. When it was set is unknown, so it counts as a long sleep.
			wakes.AddTimers(count, evidence.Span{Began: due - time.Hour, Ended: due})
		default:
			continue
		}
		wakes.AddDelay(count, w.Started-due)
	}
	return table.Rows
}

func (c *converter) holdup(h Holdup) evidence.Holdup {
	held := evidence.Holdup{
		Span: evidence.Span{Began: max(h.Due, 0), Ended: h.Ended},
		Kind: h.Kind, Count: float64(h.Count),
		Site: c.site(h.Site), By: c.site(h.By),
		Goroutine: h.Goroutine, Waker: h.Waker,
		Trigger: evidence.Trigger{Root: c.site(h.Root), Hops: h.Hops},
	}
	if h.Kind == evidence.InRunQueue && goruntime.IsSocket(held.Root.Frames()) {
		held.Unseen = h.Readied - h.Due
	}
	return held
}

func (c *converter) turn(s Sample) evidence.Turn {
	site := c.site(s.Stack)
	return evidence.Turn{
		Span: evidence.Span{Began: s.At - s.CPU/2, Ended: s.At + s.CPU/2},
		Proc: int(s.Proc) - 1, Goroutine: s.Goroutine,
		Stack: site, Born: c.site(s.Born),
		By: c.site(s.By), Position: s.Position,
		Ran:        time.Duration(max(s.Ticks, 1)-1) * s.CPU,
		Collecting: site.Class.GC,
		Trigger:    evidence.Trigger{Root: c.site(s.Root), Hops: s.Hops},
	}
}
