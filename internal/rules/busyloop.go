package rules

import (
	"slices"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/units"
)

// A hand-off costs both of its ends about the same. An end that costs this
// many times the other is running with no items.
const lopsided = 8

// A check for cancellation between pieces of work takes less of the CPU than this.
const spinShare = 0.12

const blockInstead = "block instead: receive from a channel, or wait on a sync.Cond or a mutex"

func findBusyLoops(l *ledger) {
	for seed := range l.seeds(goruntime.Yield) {
		yields := group{seed}.waits(exectrace.Yielded)
		if yields.Run.Median() > emptyPoll {
			continue
		}
		f := newFinding(BusyLoop, seed.Site, "this loop spins on runtime.Gosched while it waits")
		if yields.Count > 0 {
			f.measured("%s, a median of %s apart", l.seen(yields.Count, "yields"), units.Duration(yields.Run.Median()))
		}
		f.Remedy = blockInstead
		f.WontHelp = []string{"a short time.Sleep in place of Gosched: that turns spinning into polling"}
		l.concludeSpin(f, seed)
	}
	for seed := range l.seeds(goruntime.TrySelect, goruntime.Select, goruntime.Receive, goruntime.Sleep) {
		if !l.isSpinning(seed) {
			continue
		}
		f := newFinding(BusyLoop, seed.Site, "this select runs over and over without blocking or receiving anything")
		f.Remedy = "remove the default case, so that the select blocks; if a channel has been closed, return or set it to nil"
		switch seed.Op {
		case goruntime.Sleep:
			f.Headline, f.Remedy = "this sleep runs over and over without sleeping, as it does for a duration of zero", blockInstead
		case goruntime.Receive:
			f.Headline = "this receive runs over and over without blocking, as it does on a closed channel"
			f.Remedy = "test the second result of the receive, or range over the channel, and stop once it is closed"
		}
		if l.hasTraces() {
			f.measured("%s here, and no sender does work to match", l.seen(group{seed}.waits(exectrace.Woken, exectrace.Timer).Count, "waits"))
		}
		l.concludeSpin(f, seed)
	}
}

// isSpinning reports whether a channel operation burns CPU with no traffic to show for it.
func (l *ledger) isSpinning(e *bill.Entry) bool {
	blocking, running := filter(e.Charges, blocks)
	otherEnds := l.with(nil, func(other *bill.Entry) bool {
		if other == e || !other.Op.IsChannel() {
			return false
		}
		// Operations that never block are in no trace, so any such send could be the other end.
		return l.wakeEachOther(e, other) || other.Op == goruntime.Send && l.links[other].events == 0 ||
			sameFunction(e, other) && len(other.Waits) > 0
	})
	spin, loop := l.sum(running), l.sum(l.loopWork(e))
	return spin > lopsided*(l.sum(blocking)+l.cost(otherEnds...)) && spin > loop/10 && spin+loop >= spinShare
}

// loopWork returns the work of the loop round an operation, less the other
// functions that it calls. The loop may be in the caller of a TryPop, so each
// call on the way to the operation counts too.
func (l *ledger) loopWork(e *bill.Entry) []*bill.Charge {
	const nearby = 3 // lines
	return l.work(func(c *bill.Charge) bool {
		at := c.At()
		onTheWay := slices.ContainsFunc(e.Stack, func(call callstack.Frame) bool {
			return call.Func == at.Func && max(call.Line-at.Line, at.Line-call.Line) <= nearby
		})
		return (at.Func == e.At().Func || onTheWay) && !c.Has(goruntime.InKernel)
	})
}

func (l *ledger) concludeSpin(f *Finding, spin *bill.Entry) {
	g := l.with(group{spin}, func(e *bill.Entry) bool {
		inLoop := slices.Contains([]goruntime.Op{goruntime.TrySelect, goruntime.Select, goruntime.Yield, goruntime.Preempt, goruntime.Lock}, e.Op)
		return inLoop && sameFunction(spin, e) && group{e}.waits(exectrace.Woken).Count <= group{spin}.waits().Count
	})
	p := l.predict()
	p.remove(g.charges(), nearlyAll)
	loop := l.loopWork(spin)
	if own := l.sum(loop); spin.Op == goruntime.Yield && own > 0 {
		// Testing a condition costs less than yielding; the rest is real work.
		p.remove(loop, most.times(min(l.cost(spin)/own/2, 1)))
	} else {
		p.remove(loop, fraction{0.6, 0.9, 1})
	}
	p.pay(0.02 * l.cost(g...)) // blocking costs a wake-up for each item
	l.conclude(f, g, p)
}
