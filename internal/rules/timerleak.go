package rules

import (
	"slices"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// Timers that have not begun to fire are leaking when this many, and this much
// of the live heap, are theirs. Stopped ones linger briefly, in smaller numbers.
const (
	leakedTimers    = 50_000
	leakedHeapShare = 0.25
)

// stopCost is what stopping a timer costs, beside arming it.
const stopCost = 0.25

func findTimerLeaks(l *ledger) {
	for fire := range l.costly(goruntime.TimerFire) {
		if !l.isMeantToFire(fire) {
			l.concludeLeak(group{fire}, fire.Site, l.timerSiteOf(fire))
		}
	}
	for _, t := range l.Timers {
		arm := l.with(nil, func(e *bill.Entry) bool { return e.Site == t.Site })
		if len(arm) > 0 && t.Live >= leakedTimers && t.LiveShare >= leakedHeapShare && !t.IsStopped() && 4*t.Live >= t.Made {
			l.concludeLeak(arm, t.Site, t)
		}
	}
}

// isMeantToFire reports whether timers do real work, repeat, or end a wait that relies on them.
func (l *ledger) isMeantToFire(fire *bill.Entry) bool {
	fired := group{fire}.waits(exectrace.Created)
	if fired.Run.Median() > tinyJob || len(l.rearmsOf(fire)) > 0 {
		return true
	}
	woken := new(exectrace.Stats)
	for _, f := range l.Flows {
		if f.Kind == exectrace.Woken && f.Op != goruntime.Lock && startsFamily(fire, f.ByFamily) {
			woken.Add(&f.Stats)
		}
	}
	if 2*woken.Count <= fired.Count {
		return false
	}
	// A goroutine that only waits to be cancelled ends when it is woken.
	timers := l.timerSiteOf(fire)
	return 2*woken.Futile > woken.Count || timers != nil && timers.IsStopped()
}

func startsFamily(e *bill.Entry, family *exectrace.Family) bool {
	return slices.ContainsFunc(e.Waits, func(f *bill.Flow) bool { return f.Family == family })
}

// rearmsOf returns where a timer's callback sets a timer itself.
func (l *ledger) rearmsOf(fire *bill.Entry) group {
	return l.with(nil, func(e *bill.Entry) bool {
		return e.Op == goruntime.TimerArm && l.cost(e) > l.cost(fire)/50 &&
			slices.ContainsFunc(fire.Waits, func(f *bill.Flow) bool { return l.links[e].goroutines[f.Family.Entry] })
	})
}

func (l *ledger) timerSiteOf(e *bill.Entry) *bill.TimerSite {
	for _, t := range l.Timers {
		if t.User == e.User && t.Origin == e.Origin {
			return t
		}
	}
	return nil
}

func (l *ledger) concludeLeak(g group, site bill.Site, timers *bill.TimerSite) {
	f := newFinding(TimerLeak, site, "timers armed here are never stopped, so each stays in memory until it fires")
	f.Remedy = "keep the timer and Stop it as soon as the work that it guards is done"
	if timers == nil || timers.IsContext() {
		f.Headline = "timeouts set here are never cancelled, so each one later fires and starts a goroutine"
		f.Remedy = "call cancel on every path, usually with `defer cancel()` on the next line; in a loop, at the end of each pass"
	}
	f.WontHelp = []string{"a goroutine pool: the runtime starts these goroutines itself"}
	fired := g.waits(exectrace.Created)
	if fired.Count > 0 {
		f.measured("%s", l.seen(fired.Count, "timers fired"))
	} else if l.hasTraces() {
		f.note("none fired while the trace was on; they will cost more once they do, so a longer run would show a larger saving")
	}

	sites := []*bill.TimerSite{timers}
	if timers == nil {
		f.Headline = "timeouts are left to fire, and the evidence does not show where they are set"
		f.note("a heap profile would show the line")
		sites = nil
	} else if timers.Live > 0 {
		f.measured("about %s were waiting at once, %s of the live heap", units.Number(float64(timers.Live)), units.Percent(timers.LiveShare))
	}
	for _, t := range l.Timers {
		// One function runs every context's deadline, so lines that leak alike share a finding.
		if timers != nil && t != timers && t.IsContext() && timers.IsContext() && t.Live >= 1000 && 4*t.LiveBytes > timers.LiveBytes && !t.IsStopped() {
			sites = append(sites, t)
			f.Others = append(f.Others, Other{t.User, "timeouts left to fire too"})
		}
	}
	armedHere := func(at, user callstack.Frame, op goruntime.Op) bool {
		return op == goruntime.TimerArm && slices.ContainsFunc(sites, func(t *bill.TimerSite) bool { return t.User == user && t.At() == at })
	}
	callbacks := map[string]bool{}
	for _, flow := range g[0].Waits {
		callbacks[flow.Family.Entry] = true
	}
	inCallback := func(c *bill.Charge) bool { return callbacks[c.Goroutine] }
	g = l.with(g, func(e *bill.Entry) bool {
		return armedHere(e.At(), e.User, e.Op) || len(e.Charges) > 0 && !slices.ContainsFunc(e.Charges, func(c *bill.Charge) bool { return !inCallback(c) })
	})

	p := l.predict()
	arming := g.only(goruntime.TimerArm)
	p.remove(g.except(goruntime.TimerArm).charges(), nearlyAll)
	p.remove(l.work(inCallback), most)
	// Arming gets cheaper with a small timer heap and a warm allocator.
	p.remove(arming.charges(), fraction{0.1, 0.35, 0.6})
	p.pay(stopCost * l.cost(arming...))
	// The collector still runs, but no longer marks the timers.
	retained := 0.5
	if timers != nil && timers.LiveShare > 0 {
		retained = min(4*timers.LiveShare, 1) // a timer keeps other objects alive too
	}
	p.remove(l.charges(report.GC, nil), fraction{0.3, 0.7, 0.95}.times(retained))
	// All allocation is faster from a small heap that stays in cache.
	p.remove(l.work(hasDetail(goruntime.Allocating)), fraction{0, 0.35, 0.6}.times(retained))
	p.removeColdness(g.except(goruntime.TimerArm), func(name string) bool { return l.runs(arming, name) })
	l.conclude(f, g, p)
}
