package rules

import (
	"slices"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// A place matches the innermost frame outside the runtime, the nearest user
// frame and the operation of a sample or an allocation.
type place func(at, user callstack.Frame, op goruntime.Op) bool

// removeAllocation counts the allocations made at a place, and their part of the GC.
func (p *prediction) removeAllocation(where place, f fraction) {
	allocating := p.l.work(func(c *bill.Charge) bool {
		return c.Has(goruntime.Allocating) && where(c.At(), p.l.Owners.NearestUser(c.Stack), c.Op)
	})
	p.remove(allocating, f)
	p.removeGC(where, f)
}

func (p *prediction) removeGC(where place, f fraction) {
	p.remove(p.l.charges(report.GC, nil), f.times(p.l.allocationShare(where)))
}

// allocationShare returns a place's part of all allocation: by bytes from the
// heap profile, or else by the allocator's CPU.
func (l *ledger) allocationShare(where place) float64 {
	var here, all float64
	for _, a := range l.Allocations {
		all += a.Share
		if where(a.At(), a.User, a.Op) {
			here += a.Share
		}
	}
	for _, c := range l.Charges {
		if l.Allocations == nil && c.Has(goruntime.Allocating) {
			all += c.Share
			if where(c.At(), l.Owners.NearestUser(c.Stack), c.Op) {
				here += c.Share
			}
		}
	}
	if all == 0 {
		return 0
	}
	return here / all
}

// atLines is the place of a group's own lines: where each operation stands, and
// the user's line that reaches it.
func (g group) atLines(at, _ callstack.Frame, _ goruntime.Op) bool {
	return !at.IsZero() && slices.ContainsFunc(g, func(e *bill.Entry) bool { return at == e.At() || at == e.User && !e.Started })
}

// inWrappers returns the place of the library functions that a group's
// operations are called through.
func (l *ledger) inWrappers(g group) place {
	wrappers := map[string]bool{}
	for _, e := range g {
		for _, f := range e.Stack {
			if l.Owners.Of(f).User {
				break
			}
			wrappers[f.Func] = true
		}
	}
	return func(at, _ callstack.Frame, _ goruntime.Op) bool { return wrappers[at.Func] }
}

// A library's wrapping costs at most this much beside its operations. Any more
// is the job that the library is there to do.
const maxWrapping = 0.25

// removePerItemOverhead counts what goes with a group's operations once items
// are handled in bulk: a library's wrapping, and the allocations for each item.
func (p *prediction) removePerItemOverhead(g group) {
	g = g.except(goruntime.StackGrowth) // it happens in the work itself
	libraries := p.l.inWrappers(g)
	wrapping := p.l.work(func(c *bill.Charge) bool {
		return !c.Has(goruntime.InKernel) && libraries(c.At(), callstack.Frame{}, c.Op)
	})
	if share := p.l.sum(wrapping); share > 0 {
		removed := most.times(min(maxWrapping*p.l.cost(g...)/share, 1))
		p.remove(wrapping, removed)
		p.removeGC(libraries, removed)
	}
	replyChannels := map[callstack.Frame]bool{}
	for _, c := range p.l.work(func(c *bill.Charge) bool { return goruntime.MakesChannel(c.Stack) && g.inFunction(c.At().Func) }) {
		replyChannels[c.At()] = true
	}
	p.removeAllocation(func(at, user callstack.Frame, op goruntime.Op) bool {
		return replyChannels[at] || g.atLines(at, user, op)
	}, most)
}

// coldness is how much faster work runs in a tight loop than between switches,
// where the switches take all the rest of the time. Each switch costs the work
// its registers, branch history and, across Ps, its cache lines.
var coldness = fraction{0, 0.3, 0.65}

// removeColdness counts the speed that a group's goroutines regain.
func (p *prediction) removeColdness(g group, goroutines func(string) bool) {
	work := p.l.work(func(c *bill.Charge) bool { return goroutines(c.Goroutine) && !c.Has(goruntime.InKernel) })
	if tax := p.l.cost(g...); tax > 0 {
		p.remove(work, coldness.times(tax/(tax+p.l.sum(work))))
	}
}
