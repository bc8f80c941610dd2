package rules

import (
	"regexp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A wake-up that is over this soon found nothing to do, even with cold caches.
	emptyPoll = 10 * time.Microsecond
	// mostly is the part of a site's wake-ups that must share a trait for it to count.
	mostly = 0.7

	stopPolling = "block on a channel or sync.Cond that is signalled when there is work; if you must poll, do it ten times less often, or from one goroutine"
)

// limiter matches a rate limiter, whose caller wakes on a timer but has an item in hand.
var limiter = regexp.MustCompile(`(?i)limit|throttl|bucket`)

// ticks sums the group's waits that a timer ended, itself or through a deadline.
func (g group) ticks() *exectrace.Stats {
	sum := new(exectrace.Stats)
	for _, e := range g {
		for _, f := range e.Waits {
			if f.Kind == exectrace.Timer || f.Kind == exectrace.Woken && f.ByFamily != nil && f.ByFamily.Callback {
				sum.Add(&f.Stats)
			}
		}
	}
	return sum
}

// isTimerDriven reports whether timers end most of an entry's waits.
func isTimerDriven(e *bill.Entry) bool { return 2*group{e}.ticks().Count > group{e}.waits().Count }

func findPolling(l *ledger) {
	for seed := range l.seeds(goruntime.Sleep, goruntime.Select, goruntime.Receive, goruntime.CondWait, goruntime.Network) {
		ticks := group{seed}.ticks()
		if l.readsTimeOut(seed) {
			ticks = group{seed}.waits()
		} else if !isTimerDriven(seed) {
			continue
		}
		// A longer check is still a poll if waking for it costs more than it does.
		if ratio(ticks.Futile, ticks.Count) >= mostly && ticks.Run.Median() <= max(emptyPoll, l.perEvent(l.cost(seed), ticks.Count)/2) {
			l.concludePolling(seed, ticks)
		}
	}
	for fire := range l.seeds(goruntime.TimerFire) {
		fired := group{fire}.waits(exectrace.Created)
		if rearms := l.rearmsOf(fire); len(rearms) > 0 && fired.Run.Median() <= emptyPoll {
			f := newFinding(Polling, l.lead(rearms).Site, "this timer sets itself again and again, and its function nearly always finds nothing to do")
			f.measured("%s; median run time %s", l.seen(fired.Count, "timers fired"), units.Duration(fired.Run.Median()))
			f.Remedy = stopPolling
			g := append(rearms, fire)
			p := l.predict()
			p.remove(g.charges(), nearlyAll)
			p.removeAllocation(g.atLines, nearlyAll)
			p.remove(l.work(func(c *bill.Charge) bool { return rearms.inFunction(c.At().Func) }), most)
			l.conclude(f, g, p)
		}
	}
}

// readsTimeOut reports whether deadlines, not data, end most of the waits on a
// socket. A trace shows both alike, but only deadlines cost anything to fire.
func (l *ledger) readsTimeOut(e *bill.Entry) bool {
	if e.Op != goruntime.Network {
		return false
	}
	var expiring float64
	for _, c := range l.Charges {
		for _, shape := range c.Shapes {
			if c.Pool == goruntime.Timers && goruntime.IsSocketDeadline(shape.Stack) {
				expiring += c.Share * shape.Fraction
			}
		}
	}
	sets := l.with(nil, func(arm *bill.Entry) bool { return arm.Op == goruntime.TimerArm && arm.User.Func == e.User.Func })
	return len(sets) > 0 && expiring > l.cost(e)/20
}

func (l *ledger) concludePolling(seed *bill.Entry, ticks *exectrace.Stats) {
	g := l.withLoop(group{seed})
	p := l.predict()
	p.remove(g.charges(), fraction{0.85, 0.96, 1})
	p.removeAllocation(g.atLines, nearlyAll)
	l.removeIdleUpkeep(p, g)

	if limiter.MatchString(seed.Origin.Func) && !seed.Started {
		f := newFinding(TimerChurn, seed.Site, "the rate limiter sleeps on a timer for every item here")
		f.measured("%s; median run time %s", l.seen(ticks.Count, "timer wake-ups"), units.Duration(ticks.Run.Median()))
		f.Remedy = "take tokens for twenty or more items at once (WaitN, with a burst as large)"
		p.removePerItemOverhead(g)
		l.conclude(f, g, p)
		return
	}
	f := newFinding(Polling, seed.Site, "goroutines wake on a timer here and nearly always find nothing to do")
	f.measured("%s; %s went back to sleep without waking anyone, after a median of %s",
		l.seen(ticks.Count, "timer wake-ups"), units.Percent(ratio(ticks.Futile, ticks.Count)), units.Duration(ticks.Run.Median()))
	f.note("a trace shows how briefly they run, not what they do; if each wake-up is useful, do more in each at a slower tick")
	f.Remedy = stopPolling
	p.remove(l.work(func(c *bill.Charge) bool { return l.runs(group{seed}, c.Goroutine) }), most.times(l.emptyPart(seed, ticks)))
	if seed.Op == goruntime.Network { // the read that found nothing is a system call
		p.remove(l.work(func(c *bill.Charge) bool { return l.Owners.NearestUser(c.Stack) == seed.User }), most)
	}
	l.conclude(f, g, p)
}

// withLoop adds the other operations of a waiting loop: its timers, and the checks that it makes.
func (l *ledger) withLoop(g group) group {
	waits := slices.Clone(g)
	return l.with(g, func(e *bill.Entry) bool {
		beside := slices.ContainsFunc(waits, func(w *bill.Entry) bool {
			return sameFunction(w, e) || !w.Started && w.User.Func == e.User.Func
		})
		switch e.Op {
		case goruntime.TimerFire, goruntime.Close, goruntime.CondSignal:
			return beside || slices.ContainsFunc(waits, func(w *bill.Entry) bool { return isTimerDriven(w) && l.wakeEachOther(w, e) })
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
	// The long tail is the polls that found work. Of the rest, some is the wait's own code.
	empty := min(ticks.Run.Total, ticks.Run.Median()*time.Duration(ticks.Count))
	return min(ratio(int64(empty), int64(running)), 1)
}

// removeIdleUpkeep counts the monitor thread, which sleeps only while the whole process does.
func (l *ledger) removeIdleUpkeep(p *prediction, g group) {
	upkeep := l.charges(report.Scheduler, func(c *bill.Charge) bool { return c.Pool == goruntime.Monitoring })
	tax := l.Share(func(c *bill.Charge) bool { return c.Entry != nil })
	p.remove(upkeep, most.times(l.cost(g...)/tax))
}
