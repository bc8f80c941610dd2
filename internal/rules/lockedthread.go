package rules

import (
	"slices"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/units"
)

func findLockedThreads(l *ledger) {
	for seed := range l.costly() {
		handOver, _ := filter(seed.Charges, func(c *bill.Charge) bool { return c.Pool == goruntime.LockedThreads })
		if l.sum(handOver) < max(l.cost(seed)/10, 2*seedShare) {
			continue
		}
		g := group{seed}
		if slices.Contains(handOffOps, seed.Op) {
			g = l.handOffGroup(g)
		}
		// Every wait of a locked goroutine pays, whatever it waits for.
		g = l.with(g, func(e *bill.Entry) bool {
			return l.inStep(seed, e) && 4*group{e}.waits().Pinned > group{e}.waits().Count
		})
		pinned := g.waits()
		f := newFinding(LockedThread, l.leadLocked(g, seed).Site, "each wake-up here switches OS threads, because a goroutine is locked to its thread")
		f.measured("%s; median run time %s", l.seen(pinned.Pinned, "switches to a goroutine's own thread"), units.Duration(pinned.Run.Median()))
		f.BatchSize = batchSize(pinned.Run.Median())
		f.Remedy = "drop runtime.LockOSThread if nothing needs it; else hand the locked goroutine about " + units.Count(int64(f.BatchSize)) + " calls at a time"
		f.WontHelp = []string{"more Ps: the goroutine can run only on its own thread"}

		if starter := l.starterOf(seed); !starter.IsZero() {
			f.Others = append(f.Others, Other{starter, "starts the locked goroutine"})
		}

		p := l.predict()
		switching, handOffs := filter(g.charges(), func(c *bill.Charge) bool { return c.Pool == goruntime.LockedThreads || isSpinUp(c) })
		p.remove(switching, fraction{0.85, 0.96, 1})
		p.remove(handOffs, fraction{0.1, 0.7, 1}) // these stay if only the lock goes
		p.removePerItemOverhead(g)
		p.removeColdness(g, func(name string) bool { return l.runs(g, name) })
		l.removeIdleUpkeep(p, g)
		l.conclude(f, g, p)
	}
}

// starterOf returns the user's line that started the goroutines that wait at an entry.
func (l *ledger) starterOf(e *bill.Entry) callstack.Frame {
	if len(e.Waits) == 0 || e.Waits[0].Family.Creator == nil {
		return callstack.Frame{}
	}
	return l.Owners.NearestUser(e.Waits[0].Family.Creator.Frames)
}

// leadLocked keeps to the dearest line where the waits are a library's, since
// its other lines are incidental.
func (l *ledger) leadLocked(g group, dearest *bill.Entry) *bill.Entry {
	if l.isNetworkPlumbing(dearest) {
		return dearest
	}
	return l.lead(g, handOffOps...)
}
