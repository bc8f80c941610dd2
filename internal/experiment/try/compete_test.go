package try

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/seeded"
)

// The scripts in cmd/schedtax/testdata test this package from end to end.

// A model is a variant whose runs take about cpu seconds, with noise of the given spread.
type model struct{ cpu, noise float64 }

// simulate races changes against an original of one second, on a fake clock, with a budget of so many runs.
func simulate(t *testing.T, rng *rand.Rand, runs int, brought bool, changes ...model) []*candidate {
	newCandidate := func(m model) *candidate {
		c := &candidate{brought: brought}
		c.variant.Took = time.Second
		c.variant.Measure = func(context.Context) (experiment.Sample, error) {
			time.Sleep(time.Second)
			return experiment.Sample{experiment.CPU: m.cpu * math.Exp(m.noise*rng.NormFloat64())}, nil
		}
		return c
	}
	// The changes are alternatives for one finding, so nothing is combined and so nothing is built.
	finding := new(report.Finding)
	trial := &trial{original: newCandidate(model{1, 0.05})}
	trial.Status = func(string) {}
	if runs < budgetRuns {
		trial.Budget = time.Duration(runs) * time.Second // the default is never so small
	}
	trial.race.Left = time.Duration(runs)*time.Second + time.Millisecond
	for _, m := range changes {
		c := newCandidate(m)
		c.finding = finding
		trial.candidates = append(trial.candidates, c)
	}
	if err := trial.compete(t.Context()); err != nil {
		t.Fatal(err)
	}
	return trial.candidates
}

func TestANoisyChangeThatDoesNothingIsRarelyMisjudged(t *testing.T) {
	const trials = 1000
	quietRivals := []model{{1, 0.25}, {1, 0.01}, {1, 0.01}}
	scenarios := []struct {
		name    string
		runs    int
		brought bool
		changes []model
	}{
		{"alone", budgetRuns, true, []model{{1, 0.15}}},
		{"alone, for many rounds", 80, true, []model{{1, 0.1}}},
		{"among quiet rivals", serverBudgetRuns, false, quietRivals},
	}
	seeded.Run(t, 1, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			for _, s := range scenarios {
				wrong := 0
				for range trials {
					outcome := simulate(t, rng, s.runs, s.brought, s.changes...)[0].outcome()
					if outcome == report.Saves || outcome == report.Costs {
						wrong++
					}
				}
				t.Logf("%s: %d of %d misjudged", s.name, wrong, trials)
				if wrong > trials/100 {
					t.Errorf("%s: that is over 1%%", s.name)
				}
			}
		})
	})
}

func TestASmallBudgetDecidesOneChangeRatherThanNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := simulate(t, rand.New(rand.NewPCG(1, 2)), 7, false, model{0.1, 0.05}, model{0.3, 0.05}, model{1, 0.05})
		if got := all[0].outcome(); got != report.Saves {
			t.Errorf("got %s after %d rounds", got, all[0].verdict.Rounds)
		}
	})
}

func TestTheBudgetGoesToTheChangeThatMatters(t *testing.T) {
	const trials = 200
	seeded.Run(t, 1, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			var found, hidden int
			for range trials {
				all := simulate(t, rng, serverBudgetRuns, false, model{1.05, 0.05}, model{1, 0.05}, model{0.85, 0.05})
				switch all[2].outcome() {
				case report.Saves:
					found++
				case report.NoChange, report.Costs:
					hidden++
				}
			}
			t.Logf("a saving of 15%% was shown in %d of %d trials, and denied in %d", found, trials, hidden)
			if found < trials*9/10 || hidden > 0 {
				t.Fail()
			}
		})
	})
}

func TestTheDefaultBudgetGrowsForALikelyWin(t *testing.T) {
	const trials = 200
	seeded.Run(t, 1, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			found := map[int]int{}
			for _, runs := range []int{budgetRuns - 1, budgetRuns} {
				for range trials {
					if simulate(t, rng, runs, false, model{0.88, 0.1})[0].outcome() == report.Saves {
						found[runs]++
					}
				}
			}
			t.Logf("a noisy saving of 12%% was shown in %d of %d trials, and in %d with no more time", found[budgetRuns], trials, found[budgetRuns-1])
			if found[budgetRuns] < 2*found[budgetRuns-1] {
				t.Fail()
			}
		})
	})
}
