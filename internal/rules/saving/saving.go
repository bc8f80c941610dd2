// Package saving predicts what a remedy saves. It is the whole of the model.
//
// A rule lists the CPU time that its remedy removes, and says of each part
// whether nearly all, most, some or a little of it goes. The tax is not the
// saving: a remedy leaves some of the tax, and also removes allocation, cache
// misses and kernel time, which a profile shows as work.
//
// The figures below are typical values. They were chosen by comparing
// predictions with the measured savings of the programs in accuracy/.
package saving

import (
	"math"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// A Fraction is how much of some cost a remedy removes: at the least, most likely, and at the most.
type Fraction struct{ Low, Mid, High float64 }

// The fractions.
var (
	NearlyAll = Fraction{0.88, 0.98, 1}
	Most      = Fraction{0.5, 0.8, 1}
	Some      = Fraction{0.15, 0.5, 0.85}
	Little    = Fraction{0, 0.25, 0.6}
	// Perhaps only raises the top of the interval.
	Perhaps = Fraction{0, 0, 0.9}
)

// Times scales a fraction, up to the whole.
func (f Fraction) Times(k float64) Fraction {
	return Fraction{min(f.Low*k, 1), min(f.Mid*k, 1), min(f.High*k, 1)}
}

const (
	// ThreadSwitch is what the kernel takes to put a thread to sleep and wake it.
	ThreadSwitch = 4 * time.Microsecond
	// CrowdedSwitch adds refilling the caches that other threads have emptied.
	CrowdedSwitch = 20 * time.Microsecond
	// GuardedLines is the cache lines that move between cores with a contended lock's own.
	GuardedLines = 3
	// wrapping is the most that a library spends round its operations, beside them. More is its real job.
	wrapping = 0.25
	// unforeseen is how far a real saving strays for reasons that no capture shows, such as how the fix is written.
	unforeseen = 0.09
	// ceiling allows for what every program costs.
	ceiling = 0.99
)

// A Plan lists what a remedy removes.
type Plan struct {
	bill  *attribute.Bill
	parts []part
	paid  float64
}

type part struct {
	charges  attribute.Charges
	fraction Fraction
}

// For returns an empty plan.
func For(bill *attribute.Bill) *Plan { return &Plan{bill: bill} }

// Remove counts a fraction of some charges.
func (p *Plan) Remove(f Fraction, charges attribute.Charges) *Plan {
	p.parts = append(p.parts, part{charges, f})
	return p
}

// RemoveUpTo counts a fraction of some charges, or of a given share of CPU among them if that is less.
func (p *Plan) RemoveUpTo(share float64, f Fraction, charges attribute.Charges) *Plan {
	return p.Remove(f.Times(min(share/max(charges.Share(), 1e-9), 1)), charges)
}

// Pay counts a share of CPU that the remedy itself costs.
func (p *Plan) Pay(share float64) *Plan {
	p.paid += share
	return p
}

// Work returns the program's own work that matches.
func (p *Plan) Work(match func(*attribute.Charge) bool) attribute.Charges {
	return p.bill.Charges.In(report.Work).Where(match)
}

// RemoveGarbage counts the allocations at the lines of some entries, and their part of the collector's time.
func (p *Plan) RemoveGarbage(f Fraction, entries attribute.Entries) *Plan {
	lines := map[any]bool{}
	for _, e := range entries {
		lines[e.At()], lines[e.User] = !e.At().IsZero(), lines[e.User] || !e.Remote
	}
	isHere := func(c *attribute.Charge) bool {
		return lines[c.At()] || goruntime.MakesChannel(c.Stack) && entries.InFunction(c.At().Func)
	}
	allocating := p.bill.Charges.With(goruntime.Allocating)
	// The heap profile counts bytes, which drive the collector. The allocator's CPU stands in for it.
	share := allocating.Where(isHere).Share() / max(allocating.Share(), 1e-9)
	if p.bill.Allocations != nil {
		share = 0
		for _, a := range p.bill.Allocations {
			if lines[a.At()] {
				share += a.Share
			}
		}
	}
	return p.Remove(f, allocating.In(report.Work).Where(isHere)).Remove(f.Times(share), p.bill.Charges.In(report.GC))
}

// RemovePerItem counts all that goes with some operations once items are handled in bulk: their
// tax, their garbage, a library's wrapping, and the slowness of work that runs between switches.
func (p *Plan) RemovePerItem(entries attribute.Entries) *Plan {
	wrappers := map[string]bool{}
	for _, e := range entries.Except(goruntime.StackGrowth) {
		for _, f := range e.Stack {
			if p.bill.Owners.Of(f).User {
				break
			}
			wrappers[f.Func] = true
		}
	}
	library := p.Work(func(c *attribute.Charge) bool { return wrappers[c.At().Func] }).Without(goruntime.InKernel)
	p.Remove(NearlyAll, entries.Charges()).RemoveGarbage(NearlyAll, entries).RemoveUpTo(wrapping*entries.Share(), Most, library)
	return p.RemoveCacheMisses(entries)
}

// RemoveCacheMisses counts the speed that the goroutines at some entries regain. Each
// switch costs their work its registers, branch history and, across Ps, its cache lines.
func (p *Plan) RemoveCacheMisses(entries attribute.Entries) *Plan {
	families, tax := entries.Families(), entries.Share()
	starts := map[*attribute.Entry]bool{}
	for _, e := range entries {
		starts[e] = true
	}
	work := p.Work(func(c *attribute.Charge) bool { return families[c.Family] || starts[c.Family.Start] }).Without(goruntime.InKernel)
	return p.Remove(Little.Times(tax/max(tax+work.Share(), 1e-9)), work)
}

// Taken holds the fraction of each charge that savings have counted.
type Taken map[*attribute.Charge]float64

// An Estimate is the result of a plan.
type Estimate struct {
	report.Saving
	// Sure is the saving less its likely errors. Taken is what it counts.
	Sure  float64
	Taken Taken
}

// Estimate adds the plan up, leaving out what other savings have counted. Unattributed
// time is never counted: it may be this cause's, so it only raises the interval's top.
func (p *Plan) Estimate(others Taken) Estimate {
	taken := Taken{}
	mid, below, above := -p.paid, p.paid*p.paid/4, p.paid*p.paid/4 // the last two sum squares
	for _, part := range p.parts {
		var share float64
		for _, c := range part.charges {
			if left := max(1-others[c]-taken[c], 0); c.Evidence != report.Unattributed {
				taken[c] += left * part.fraction.Mid
				share += left * c.Share
			}
		}
		f := part.fraction
		down, up := share*(f.Mid-f.Low), share*(f.High-f.Mid)
		mid, below, above = mid+share*f.Mid, below+down*down, above+up*up
	}
	mid = min(max(mid, 0), ceiling)
	above += math.Pow(p.bill.Charges.Where(func(c *attribute.Charge) bool { return c.Evidence == report.Unattributed }).Share(), 2)
	var sampling float64
	if share := min(max(mid, 0.02), 0.98); p.bill.Samples > 0 {
		sampling = math.Sqrt(share * (1 - share) / float64(p.bill.Samples))
	}
	// Small savings vary by about half their size.
	noise := math.Hypot(2*sampling, min(unforeseen, mid/2))
	return Estimate{
		Saving: report.Saving{Share: mid, Low: max(mid-math.Sqrt(below+noise*noise), 0), High: min(mid+math.Sqrt(above+noise*noise), ceiling)},
		Sure:   mid - 1.5*sampling, Taken: taken,
	}
}
