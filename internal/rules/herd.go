package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/units"
)

// A call that wakes this many, on average, wakes a herd.
const herdSize = 3

func findHerds(l *ledger) {
	for seed := range l.costly(goruntime.CondWait, goruntime.Receive, goruntime.Select) {
		woken := new(exectrace.Stats)
		var wakers group
		for _, f := range seed.Waits {
			if f.From != nil && (strings.HasSuffix(f.From.Via, ".Broadcast") || f.From.Op == goruntime.Close) {
				woken.Add(&f.Stats)
				if !slices.Contains(wakers, f.From) && !l.claimed[f.From] {
					wakers = append(wakers, f.From)
				}
			}
		}
		size := ratio(woken.Count, woken.Calls)
		if len(wakers) == 0 || 2*woken.Count < (group{seed}).waits().Count || size < herdSize ||
			ratio(woken.Futile, woken.Count) < 0.5 || woken.Run.Median() > emptyPoll {
			continue
		}
		g := append(group{seed}, wakers...)
		members := slices.Clone(g)
		// The herd runs straight into the lock that guards its condition.
		g = l.with(g, func(e *bill.Entry) bool {
			return slices.ContainsFunc(members, func(m *bill.Entry) bool {
				rechecks := m == seed && sameFunction(m, e) && len(e.Waits) == 0
				return rechecks || e.Op == goruntime.Lock && (sameFunction(m, e) || l.inStep(m, e) || l.wakeEachOther(m, e))
			})
		})
		lead := l.lead(wakers)
		if lead.Started || !seed.Origin.IsZero() {
			lead = seed // a library does the waking; the user decides only how many wait
		}
		f := newFinding(ThunderingHerd, lead.Site, "every waiter is woken at once here, and nearly all of them go straight back to waiting")
		f.measured("%s, %s at a time; %s waited again after a median of %s", l.seen(woken.Count, "wake-ups"), units.Number(size),
			units.Percent(ratio(woken.Futile, woken.Count)), units.Duration(woken.Run.Median()))
		f.Remedy = "wake only the goroutine that can proceed: Signal in place of Broadcast, a send in place of close, or a channel for each waiter"
		if !seed.Origin.IsZero() {
			f.Remedy = "let fewer goroutines wait on this at once, by limiting how many call it; or see whether a later release wakes only one"
		}

		p := l.predict()
		p.remove(g.charges(), fraction{0.9, 1, 1}.times(1-1/size))
		p.remove(l.work(func(c *bill.Charge) bool { return g.inFunction(c.At().Func) }), most)
		p.removeAllocation(g.atLines, aboutHalf)
		// A lone wake-up is likelier to have to wake a thread.
		p.pay(min(l.shareOfEvents(woken.Calls, threadSwitch), l.cost(g...)/4))
		l.conclude(f, g, p)
	}
}
