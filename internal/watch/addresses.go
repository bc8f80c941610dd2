package watch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture/httppprof"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/watch/store"
)

// An address is a pprof address that is being watched.
type address struct {
	*Watcher
	poller *httppprof.Poller
	// target changes when the process at the address is replaced by another build.
	target store.Target
	// answering is set if the address replied in the last round, and yielding if another profiler was using it.
	answering, yielding bool
}

// poll watches one address until ctx ends. Its first round comes after an offset.
func (w *Watcher) poll(ctx context.Context, t httppprof.Target, offset time.Duration) {
	a := &address{Watcher: w, poller: httppprof.NewPoller(t, w.Access)}
	a.target = store.Target{Program: label(t.Name), Address: label(t.Name)}
	defer a.poller.Close()
	next := time.Now().Add(offset)
	for sleep(ctx, time.Until(next)) {
		// Rounds are timed to stay out of step with other profilers. A late one has lost that timing, so it is skipped.
		if time.Since(next) < httppprof.LatestPoll && w.budget.allows(essential) {
			a.round(ctx)
		} else {
			w.metrics.skipped.WithLabelValues(overBudget).Inc()
		}
		for next.Before(time.Now()) {
			next = next.Add(httppprof.PollEvery)
		}
	}
}

func (a *address) round(ctx context.Context) {
	round, err := a.poller.Poll(ctx, a.budget.allows(extra))
	if ctx.Err() != nil && err != nil {
		return
	}
	if err != nil {
		a.logf("%s: %v", a.target.Address, err)
		a.metrics.skipped.WithLabelValues(unreachable).Inc()
		a.setAnswering(false)
		return
	}
	defer round.Close()
	a.note(round)
	content, err := read.Capture(context.WithoutCancel(ctx), round.Capture, nil)
	if err != nil {
		a.logf("%s: %v", a.target.Address, err)
		return
	}
	// The first heap profile counts from the start of the process. It is there to be subtracted from the second.
	segments := content.Segments
	if i := slices.IndexFunc(segments, func(s *evidence.Segment) bool { return s.Heap != nil }); i >= 0 {
		segments = slices.Delete(segments, i, i+1)
	}
	if len(segments) == 0 {
		return
	}
	// The round stands for the time until the next.
	content.Program.Wall = httppprof.PollEvery
	a.record(a.target, store.Evidence{Program: content.Program, Segments: evidence.Segments{evidence.Merge(segments...)}})
}

// note follows changes in what is at the address.
func (a *address) note(round *httppprof.Round) {
	if round.Yielding {
		a.metrics.skipped.WithLabelValues(yielded).Inc()
		if !a.yielding {
			a.logf("%s has another CPU profiler, so only its delay is watched until that stops; --pid needs no profile",
				a.target.Address)
		}
	} else {
		const shortID = 12
		target := a.target
		target.Program = label(cmp.Or(round.Program, target.Address))
		target.Version = label(round.BuildID[:min(len(round.BuildID), shortID)])
		if target != a.target || !a.answering {
			a.logf("watching %s at %s", target.Program, target.Address)
		}
		a.target = target
	}
	a.yielding = round.Yielding
	a.setAnswering(true)
}

func (a *address) setAnswering(answering bool) {
	switch {
	case answering && !a.answering:
		a.metrics.targets.Inc()
	case !answering && a.answering:
		a.metrics.targets.Dec()
	}
	a.answering = answering
}
