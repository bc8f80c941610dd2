package report

import (
	"math/rand/v2"
	"testing"

	"github.com/schedtax/schedtax/internal/seeded"
)

// A program is its CPU seconds: useful work, waste of no known kind, and each finding's waste.
type program struct {
	work, unexplained, unattributed float64
	wastes                          []float64
}

func (p program) report() *Report {
	total := p.work + p.unexplained + p.unattributed
	for _, waste := range p.wastes {
		total += waste
	}
	r := &Report{
		Verdict: Healthy, Profile: &Profile{Samples: 1000, Recorded: true},
		Tax: &Tax{Share: 1 - p.work/total, Unexplained: (p.unexplained + p.unattributed) / total, Unattributed: p.unattributed / total},
	}
	for _, waste := range p.wastes {
		f := Finding{Rule: "polling", Saving: &Saving{Share: waste / total}, Sure: waste / total}
		if f.Saving.Share >= FindingThreshold {
			r.Verdict, r.Findings = Taxed, append(r.Findings, f)
		} else {
			f.Uncertain = "it is small"
			r.Leads = append(r.Leads, f)
		}
	}
	return r
}

func TestAnUnrelatedFindingDoesNotHideUnexplainedTax(t *testing.T) {
	for _, p := range []program{{work: 60, unexplained: 40}, {work: 60, unexplained: 40, wastes: []float64{6.4}}} {
		if passed, why := p.report().Gate(0.1); passed {
			t.Errorf("%+v passed: %s", p, why)
		}
	}
}

func TestMoreWasteNeverTurnsAFailureIntoAPass(t *testing.T) {
	seeded.Run(t, 20_000, func(t *testing.T, rng *rand.Rand) {
		some := func() float64 { return float64(rng.IntN(2)) * rng.ExpFloat64() * 15 }
		p, limit := program{100, some(), some(), []float64{some(), some()}}, rng.Float64()*0.6
		passedBefore, whyBefore := p.report().Gate(limit)
		before := p
		p.wastes = []float64{p.wastes[0] + some(), p.wastes[1], some()}
		p.unexplained, p.unattributed = p.unexplained+some(), p.unattributed+some()
		if passed, why := p.report().Gate(limit); passed && !passedBefore {
			t.Errorf("at %.3f, %+v failed (%s), but %+v passed (%s)", limit, before, whyBefore, p, why)
		}
	})
}

func TestATradeOffDoesNotTripTheGate(t *testing.T) {
	r := program{work: 70, wastes: []float64{30}}.report()
	r.Findings[0].TradeOff = true
	if passed, why := r.Gate(0.1); !passed {
		t.Error(why)
	}
}
