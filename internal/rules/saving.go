package rules

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// A fraction is how much of some cost a remedy removes: at the least, most
// likely, and at the most.
type fraction struct{ low, mid, high float64 }

func (f fraction) times(k float64) fraction { return fraction{f.low * k, f.mid * k, f.high * k} }

func (f fraction) atMost(limit fraction) fraction {
	return fraction{min(f.low, limit.low), min(f.mid, limit.mid), min(f.high, limit.high)}
}

var (
	nearlyAll = fraction{0.88, 0.98, 1}
	most      = fraction{0.5, 0.8, 1}
	aboutHalf = fraction{0.1, 0.5, 0.9}
)

const (
	// unforeseen is how far a real saving strays for reasons that no capture shows:
	// how the fix is written, and noise between runs. A small one strays by half itself.
	unforeseen = 0.09
	// maxSaving allows for what every program costs.
	maxSaving = 0.99
)

// A prediction adds up what a remedy removes.
type prediction struct {
	l     *ledger
	taken map[*bill.Charge]float64
	// byCategory and mid are the likeliest saving; below and above are the
	// summed squares of the parts' errors.
	byCategory        map[report.Category]float64
	mid, below, above float64
}

func (l *ledger) predict() *prediction {
	return &prediction{l: l, taken: map[*bill.Charge]float64{}, byCategory: map[report.Category]float64{}}
}

// remove counts a fraction of whatever is still uncounted in the charges.
func (p *prediction) remove(charges []*bill.Charge, f fraction) {
	var share float64
	for _, c := range charges {
		left := max(1-p.l.taken[c]-p.taken[c], 0)
		p.taken[c] += left * f.mid
		p.byCategory[c.Category] += c.Share * left * f.mid
		share += c.Share * left
	}
	p.adjust(f.times(share))
}

func (p *prediction) adjust(f fraction) {
	p.mid += f.mid
	p.below += (f.mid - f.low) * (f.mid - f.low)
	p.above += (f.high - f.mid) * (f.high - f.mid)
}

// pay counts a share of CPU that the remedy itself costs, give or take half.
func (p *prediction) pay(share float64) { p.adjust(fraction{-1.5 * share, -share, -0.5 * share}) }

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

// samplingError returns the standard error of a share of the profile's samples.
func (l *ledger) samplingError(share float64) float64 {
	if l.Samples == 0 {
		return 0
	}
	share = min(max(share, 0.02), 0.98)
	return math.Sqrt(share * (1 - share) / float64(l.Samples))
}

func (p *prediction) saving() *report.Saving {
	noise := math.Hypot(2*p.l.samplingError(p.mid), min(unforeseen, p.mid/2))
	above := p.above
	if !p.l.hasTraces() {
		// Any of the unattributed time could be this cause's.
		unknown := p.l.Share(func(c *bill.Charge) bool { return c.Evidence == report.Unattributed })
		above += unknown * unknown
	}
	return &report.Saving{
		Share: min(p.mid, maxSaving),
		Low:   max(min(p.mid, maxSaving)-math.Sqrt(p.below+noise*noise), 0),
		High:  min(p.mid+math.Sqrt(above+noise*noise), maxSaving),
	}
}

// sideCosts words what the saving counts beyond the tax.
func (p *prediction) sideCosts() string {
	var parts []string
	if gc := p.byCategory[report.GC]; gc >= 0.01 {
		parts = append(parts, units.Percent(gc)+" in garbage collection")
	}
	if work := p.byCategory[report.Work]; work >= 0.01 {
		parts = append(parts, units.Percent(work)+" that looks like work (allocation, cache misses, per-item overhead)")
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf("the fix also removes about %s", strings.Join(parts, " and "))
}

// conclude records a finding, if its remedy saves enough, and claims its cause.
func (l *ledger) conclude(f *Finding, g group, p *prediction) {
	if p.mid < report.FindingThreshold {
		return
	}
	f.Saving, f.Cost = p.saving(), &report.Cost{}
	f.Borderline = p.mid-math.Hypot(1.5*l.samplingError(p.mid), math.Sqrt(p.below)) < report.FindingThreshold
	for _, c := range l.Charges {
		if c.Category != report.Scheduler || p.taken[c] == 0 && !slices.Contains(g, c.Entry) {
			continue
		}
		f.Charges = append(f.Charges, c)
		if c.Evidence == report.Measured {
			f.Cost.Measured += l.left(c)
		} else {
			f.Cost.Estimated += l.left(c)
		}
	}
	if side := p.sideCosts(); side != "" {
		f.Estimated = append(f.Estimated, side)
	}
	l.addOthers(f, g)
	for c, taken := range p.taken {
		l.taken[c] += taken
	}
	for _, e := range g {
		l.claimed[e] = true
	}
	l.findings = append(l.findings, f)
}

// addOthers lists the group's other lines that matter, dearest first.
func (l *ledger) addOthers(f *Finding, g group) {
	const maxOthers = 6
	total := l.cost(g...)
	for _, e := range l.entries {
		known := func(o Other) bool { return o.Frame == e.User }
		if !slices.Contains(g, e) || e.User.IsZero() || e.User == f.Site.User || slices.ContainsFunc(f.Others, known) {
			continue
		}
		if len(f.Others) < maxOthers && (l.cost(e) >= total/50 || len(e.Wakes) > 0 && 10*l.links[e].events >= g.waits().Count) {
			f.Others = append(f.Others, Other{e.User, e.Op.String()})
		}
	}
}

func newFinding(rule string, site bill.Site, headline string) *Finding {
	return &Finding{Site: site, Finding: report.Finding{Rule: rule, Headline: headline}}
}

func (f *Finding) measured(format string, args ...any) {
	f.Measured = append(f.Measured, fmt.Sprintf(format, args...))
}

func (f *Finding) estimated(format string, args ...any) {
	f.Estimated = append(f.Estimated, fmt.Sprintf(format, args...))
}

func (f *Finding) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}
