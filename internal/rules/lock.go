package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
)

// The lock's fast path is one cache line moving between cores on every call, so
// its cost is the price of such a line. The guarded data is a few lines more.
var guardedLines = fraction{1, 2.5, 4}

func findLockContention(l *ledger) {
	for seed := range l.seeds(goruntime.Lock) {
		g := l.grow(group{seed}, func(member, other *bill.Entry) bool {
			return other.Op == goruntime.Lock && (l.wakeEachOther(member, other) || member.At().Func == other.At().Func || sameLine(member, other))
		})
		waiting := slices.DeleteFunc(slices.Clone(g), func(e *bill.Entry) bool { return isUnlock(e.Via) })
		if len(waiting) == 0 {
			waiting = g
		}
		// A queue's waits follow from its lock's, and go with them.
		locks := slices.Clone(g)
		g = l.with(g, func(e *bill.Entry) bool {
			return (e.Op == goruntime.CondWait || e.Op == goruntime.CondSignal) && locks.inFunction(e.At().Func)
		})
		f := newFinding(LockContention, l.lead(waiting).Site, "goroutines spin and park here, waiting for one another's lock")
		if parks := locks.waits(exectrace.Woken); parks.Count > 0 {
			f.measured("%s", l.seen(parks.Count, "goroutines parked on the lock"))
		}
		f.Remedy = "share less: give each goroutine or shard its own copy and merge them later, use an atomic for a counter, or take the lock once for many items"
		f.WontHelp = []string{"more goroutines or more Ps: they queue for the same lock"}

		p := l.predict()
		p.remove(g.charges(), nearlyAll)
		holders := l.work(func(c *bill.Charge) bool {
			return !c.Has(goruntime.InKernel) && slices.ContainsFunc(c.Stack, func(f callstack.Frame) bool { return g.inFunction(f.Func) })
		})
		fastPath, section := filter(holders, hasDetail(goruntime.Uncontended))
		p.remove(fastPath, fraction{0.6, 0.85, 1})
		if held := l.sum(section); held > 0 {
			p.remove(section, guardedLines.times(l.sum(fastPath)/held).atMost(fraction{0.6, 0.85, 0.95}))
		}
		if l.sum(fastPath) > l.cost(g...)/10 { // the lock is taken so often that the work between suffers
			p.removeColdness(g, func(name string) bool { return l.runs(g, name) })
		}
		l.conclude(f, g, p)
	}
}

func isUnlock(via string) bool { return strings.HasSuffix(strings.ToLower(via), "unlock") }
