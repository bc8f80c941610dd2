package rules

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/exectrace"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A wake-up that is over this soon found nothing to do, even with cold caches.
	emptyPoll = 10 * time.Microsecond
	// mostly is the part of a site's wake-ups that must share a trait for it to count.
	mostly = 0.7
)

// isTimerDriven reports whether timers end most of an entry's waits.
func isTimerDriven(e *bill.Entry) bool {
	return 2*group{e}.waits(exectrace.Timer).Count > group{e}.waits().Count
}

func findPolling(l *ledger) {
	for seed := range l.seeds(goruntime.Sleep, goruntime.Select, goruntime.Receive) {
		ticks := group{seed}.waits(exectrace.Timer)
		if !isTimerDriven(seed) || ratio(ticks.Futile, ticks.Count) < mostly {
			continue
		}
		// A longer check is still a poll if waking for it costs more than it does.
		if ticks.Run.Median() > max(emptyPoll, l.perEvent(l.cost(seed), ticks.Count)/2) {
			continue
		}
		g := l.withLoop(group{seed})
		f := newFinding(Polling, seed.Site, "goroutines wake on a timer here and nearly always find nothing to do")
		f.measured("%s; %s went back to sleep without waking anyone, after a median of %s",
			l.seen(ticks.Count, "timer wake-ups"), units.Percent(ratio(ticks.Futile, ticks.Count)), units.Duration(ticks.Run.Median()))
		f.Remedy = "block on a channel or sync.Cond that is signalled when there is work; if you must poll, do it ten times less often, or from one goroutine"

		p := l.predict()
		p.remove(g.charges(), fraction{0.85, 0.96, 1})
		p.removeAllocation(g.atLines, nearlyAll)
		p.remove(l.work(func(c *bill.Charge) bool { return l.runs(group{seed}, c.Goroutine) }), most.times(l.emptyPart(seed, ticks)))
		l.removeIdleUpkeep(p, g)
		l.conclude(f, g, p)
	}
}

// withLoop adds the other operations of a waiting loop: its timers, and the checks that it makes.
func (l *ledger) withLoop(g group) group {
	waits := slices.Clone(g)
	return l.with(g, func(e *bill.Entry) bool {
		beside := slices.ContainsFunc(waits, func(w *bill.Entry) bool { return sameFunction(w, e) })
		switch e.Op {
		case goruntime.TimerArm, goruntime.TimerStop, goruntime.TrySelect:
			return beside
		case goruntime.Select, goruntime.Lock, goruntime.Syscall:
			return beside && group{e}.waits(exectrace.Woken).Count < waits.waits().Count/2
		}
		return false
	})
}

// emptyPart returns how much of the running time of an entry's goroutines went on empty polls.
func (l *ledger) emptyPart(e *bill.Entry, ticks *exectrace.Stats) float64 {
	var running time.Duration
	for family := range l.links[e].families {
		running += l.census(family).Run
	}
	// The long tail is the polls that found work.
	empty := min(ticks.Run.Total, 2*ticks.Run.Median()*time.Duration(ticks.Count))
	return min(ratio(int64(empty), int64(running)), 1)
}

// removeIdleUpkeep counts the monitor thread, which sleeps only while the whole process does.
func (l *ledger) removeIdleUpkeep(p *prediction, g group) {
	upkeep := l.charges(report.Scheduler, func(c *bill.Charge) bool { return c.Pool == goruntime.Monitoring })
	tax := l.Share(func(c *bill.Charge) bool { return c.Entry != nil })
	p.remove(upkeep, most.times(l.cost(g...)/tax))
}
