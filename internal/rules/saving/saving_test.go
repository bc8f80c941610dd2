package saving

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/seeded"
)

func billOf(samples int64, shares ...float64) *attribute.Bill {
	b := &attribute.Bill{Samples: samples}
	for _, share := range shares {
		b.Charges = append(b.Charges, &attribute.Charge{Share: share})
	}
	return b
}

func TestWhatAPlanCounts(t *testing.T) {
	b := billOf(1000, 0.4, 0.2, 0.4)
	b.Charges[2].Evidence = report.Unattributed
	first, second := b.Charges[:1], b.Charges[1:2]
	for name, test := range map[string]struct {
		fill   func(*Plan)
		others Taken
		want   float64
	}{
		"a fraction":             {fill: func(p *Plan) { p.Remove(Some, first) }, want: 0.2},
		"twice, of what is left": {fill: func(p *Plan) { p.Remove(Some, first); p.Remove(Some, first) }, want: 0.3},
		"up to a share":          {fill: func(p *Plan) { p.RemoveUpTo(0.1, Some, first) }, want: 0.05},
		"less its own cost":      {fill: func(p *Plan) { p.Remove(Some, second); p.Pay(0.04) }, want: 0.06},
		"less another's part":    {fill: func(p *Plan) { p.Remove(Some, first) }, others: Taken{first[0]: 0.75}, want: 0.05},
		"nothing unattributed":   {fill: func(p *Plan) { p.Remove(NearlyAll, b.Charges[2:]) }},
	} {
		p := For(b)
		test.fill(p)
		if got := p.Estimate(test.others).Share; math.Abs(got-test.want) > 1e-9 {
			t.Errorf("%s: got %.3f, want %.3f", name, got, test.want)
		}
	}
}

func TestFewerSamplesGiveAWiderRange(t *testing.T) {
	width := func(samples int64) float64 {
		b := billOf(samples, 0.3)
		p := For(b)
		p.Remove(NearlyAll, b.Charges)
		e := p.Estimate(nil)
		return e.High - e.Low
	}
	if few, many := width(40), width(4000); few < 1.5*many {
		t.Errorf("the range is %.2f wide with 40 samples, and %.2f with 4000", few, many)
	}
}

func TestSavingsNeverOverlapAndRangesHoldThem(t *testing.T) {
	seeded.Run(t, 200, func(t *testing.T, random *rand.Rand) {
		b := billOf(1+random.Int64N(5000), 0.1, 0.2, 0.3, 0.4)
		taken := Taken{}
		var total float64
		for range 1 + random.IntN(6) {
			p := For(b)
			p.Remove([]Fraction{NearlyAll, Most, Some, Little, Perhaps}[random.IntN(5)], b.Charges[random.IntN(4):])
			e := p.Estimate(taken)
			for c, part := range e.Taken {
				taken[c] += part
			}
			total += e.Share
			s := Widen(e.Saving, random.IntN(2) == 0)
			if s.Low < 0 || s.Low > e.Low || e.Low > s.Share || s.Share > e.High || e.High > s.High || s.High >= 1 {
				t.Errorf("%+v was widened to %+v", e.Saving, s)
			}
		}
		if total > 1 {
			t.Errorf("the savings add up to %.2f", total)
		}
	})
}
