// Package saving predicts what a remedy saves. It is the whole of the model.
//
// A rule lists the CPU time that its remedy removes, and says of each part
// whether nearly all, most, some or a little of it goes. The measured cost is not
// the saving: a remedy leaves some of that cost, and also removes allocation,
// cache misses and kernel time, which a profile shows as work.
//
// The figures below are typical values. They were chosen by comparing
// predictions with the measured savings of the programs in accuracy/.
package saving

import (
	"math"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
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
	// Perhaps only raises the top of the range.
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
	// FollowingLoad is the part of one CPU that package procs takes to read the load, 70 times a second.
	FollowingLoad = 0.01
	// GuardedLines is how many cache lines move between cores along with a contended lock's own.
	GuardedLines = 3
	// wrapping is the most that a library spends around its operations, as a part of their cost. More is its real job.
	wrapping = 0.25
	// ceiling is the largest saving that is ever predicted, since no fix removes all of a program's CPU.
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

// Remove counts a fraction of some charges. A charge that is listed twice loses that fraction of what was left.
func (p *Plan) Remove(f Fraction, charges attribute.Charges) {
	p.parts = append(p.parts, part{charges, f})
}

// RemoveUpTo counts a fraction of some charges, or of a given share of CPU among them if that is less.
func (p *Plan) RemoveUpTo(share float64, f Fraction, charges attribute.Charges) {
	if total := charges.Share(); total > share {
		f = f.Times(share / total)
	}
	p.Remove(f, charges)
}

// Pay counts a share of CPU that the remedy itself costs.
func (p *Plan) Pay(share float64) { p.paid += share }

func (p *Plan) work(match func(*attribute.Charge) bool) attribute.Charges {
	return p.bill.Charges.Where(func(c *attribute.Charge) bool { return c.Category == report.Work && match(c) })
}

// RemoveGarbage counts the allocations at the lines of some entries, and their part of the collector's time.
func (p *Plan) RemoveGarbage(f Fraction, entries attribute.Entries) {
	lines := map[callstack.Frame]bool{}
	for _, e := range entries {
		lines[e.At()] = true
		if !e.OnBehalf {
			lines[e.User] = true
		}
	}
	delete(lines, callstack.Frame{})
	functions := entries.Functions()
	p.Remove(f, p.work(func(c *attribute.Charge) bool {
		return c.Has(goruntime.Allocating) && (lines[c.At()] || functions[c.At().Func] && goruntime.MakesChannel(c.Stack))
	}))
	var partOfBytes float64
	for _, a := range p.bill.Allocators {
		if lines[a.At()] {
			partOfBytes += a.Share
		}
	}
	p.Remove(f.Times(partOfBytes), p.bill.Charges.In(report.GC))
}

// RemovePerItem counts all that goes with some operations once items are handled in bulk: their
// tax, their garbage, a library's wrapping, and the slowness of work that runs between switches.
func (p *Plan) RemovePerItem(entries attribute.Entries) {
	wrappers := map[string]bool{}
	for _, e := range entries.Except(goruntime.StackGrowth) {
		for _, f := range e.Stack {
			if p.bill.Owners.Of(f).User {
				break
			}
			wrappers[f.Func] = true
		}
	}
	library := p.work(func(c *attribute.Charge) bool { return wrappers[c.At().Func] }).Without(goruntime.InKernel)
	p.Remove(NearlyAll, entries.Charges())
	p.RemoveGarbage(NearlyAll, entries)
	p.RemoveUpTo(wrapping*entries.Share(), Most, library)
	p.RemoveCacheMisses(entries)
}

// RemoveCacheMisses counts the speed that the goroutines at some entries regain. Each
// switch costs their work its registers, its branch history and, across Ps, its cache lines.
func (p *Plan) RemoveCacheMisses(entries attribute.Entries) {
	tax := entries.Share()
	if tax == 0 {
		return
	}
	families := entries.Families()
	starts := map[*attribute.Entry]bool{}
	for _, e := range entries {
		starts[e] = true
	}
	work := p.work(func(c *attribute.Charge) bool {
		return families[c.Family] || starts[c.Family.Start]
	}).Without(goruntime.InKernel)
	p.Remove(Little.Times(tax/(tax+work.Share())), work)
}

// Taken holds the fraction of each charge that savings have counted.
type Taken map[*attribute.Charge]float64

// An Estimate is the result of a plan.
type Estimate struct {
	report.Saving
	// Sure is the saving less its likely sampling error.
	Sure float64
	// Taken is what the saving counts.
	Taken Taken
}

// Estimate adds the plan up, leaving out what other savings have counted. Unattributed
// time is never counted: it may be this cause's, so it only raises the top of the range.
func (p *Plan) Estimate(others Taken) Estimate {
	const (
		// The range spans two standard errors of sampling, and a saving is sure beyond one and a half.
		rangeErrors, sureErrors = 2, 1.5
		// unforeseen is how far a real saving strays for reasons that no capture shows, such as how the fix is written.
		unforeseen = 0.09
	)
	taken := Taken{}
	mid := -p.paid
	// The parts' errors are independent, so they combine as the square root of the sum of their squares.
	below, above := p.paid/2, p.paid/2
	for _, part := range p.parts {
		share := part.take(taken, others)
		mid += share * part.fraction.Mid
		below = math.Hypot(below, share*(part.fraction.Mid-part.fraction.Low))
		above = math.Hypot(above, share*(part.fraction.High-part.fraction.Mid))
	}
	mid = min(max(mid, 0), ceiling)
	unattributed := p.bill.Charges.Where(func(c *attribute.Charge) bool { return c.Evidence == report.Unattributed })
	above = math.Hypot(above, unattributed.Share())
	sampling := samplingError(mid, p.bill.Samples)
	// A small saving strays by about half its size.
	noise := math.Hypot(rangeErrors*sampling, min(unforeseen, mid/2))
	return Estimate{
		Saving: report.Saving{Share: mid, Low: max(mid-math.Hypot(below, noise), 0),
			High: min(mid+math.Hypot(above, noise), ceiling)},
		Sure:  mid - sureErrors*sampling,
		Taken: taken,
	}
}

// take marks the part's fraction of its charges as taken, and returns the share of them that was still there to take.
func (p part) take(taken, others Taken) (share float64) {
	for _, c := range p.charges {
		if c.Evidence != report.Unattributed {
			left := max(1-others[c]-taken[c], 0)
			taken[c] += left * p.fraction.Mid
			share += left * c.Share
		}
	}
	return share
}

// samplingError returns the standard error of a share that was measured with so many samples.
func samplingError(share float64, samples int64) float64 {
	// The formula gives no error at all for a share of nothing or everything.
	const margin = 0.02
	if samples == 0 {
		return 0
	}
	share = min(max(share, margin), 1-margin)
	return math.Sqrt(share * (1 - share) / float64(samples))
}

// Widen stretches a range to allow for what the model cannot see in real programs. A fix there may leave
// half of the cost. It may also remove work that goes with each operation, most of all inside a library.
func Widen(s report.Saving, outsideOwnCode bool) report.Saving {
	// These are parts of the CPU that the prediction leaves.
	const ownCode, library = 0.5, 0.85
	more := ownCode
	if outsideOwnCode {
		more = library
	}
	// A small cost cannot hide a large saving.
	const mostTimes = 4
	s.Low = min(s.Low, s.Share/2)
	s.High = min(max(s.High, min(s.Share+more*(1-s.Share), mostTimes*s.Share)), ceiling)
	return s
}
