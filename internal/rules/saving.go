package rules

import (
	"fmt"
	"math"
	"strings"

	"github.com/schedtax/schedtax/internal/bill"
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
