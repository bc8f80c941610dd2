package tune

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"

	"github.com/schedtax/schedtax/internal/seeded"
)

// A model gives a program's CPU and wall seconds at each GOMAXPROCS.
type model map[int][2]float64

// plan runs the model on a fake clock, with noise of the given spread on each run.
func (m model) plan(rng *rand.Rand, noise float64) Plan {
	return Plan{CPUs: 1 << (len(m) - 1), MaxSlowdown: 0.05, Budget: 2 * time.Minute, Measure: func(ctx context.Context, change experiment.Change) (experiment.Sample, error) {
		procs := procsOf(change)
		scale := math.Exp(noise * rng.NormFloat64())
		sample := experiment.Sample{cpu: m[procs][0] * scale, wall: m[procs][1] * scale, actualProcs: float64(procs)}
		select {
		case <-time.After(sample.Duration(wall)):
			return sample, nil
		case <-ctx.Done():
			return experiment.Sample{}, ctx.Err()
		}
	}}
}

func procsOf(change experiment.Change) int {
	procs, _ := strconv.Atoi(strings.TrimPrefix(change.Env[0], "GOMAXPROCS="))
	return procs
}

func simulate(t *testing.T, plan Plan) (r *report.Tuning, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		r, err = Run(t.Context(), plan)
		if took := time.Since(began); took > plan.Budget {
			t.Errorf("took %s, past the budget", took)
		}
	})
	return r, err
}

func fixedRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

var (
	chatty   = model{1: {2, 2}, 2: {4, 2.6}}
	parallel = model{1: {4, 4}, 2: {4, 2}}
)

func TestRecommendations(t *testing.T) {
	for name, c := range map[string]struct {
		model   model
		noise   float64
		verdict report.TuneVerdict
		want    int
	}{
		"chatty":                {chatty, 0.05, report.TuneBest, 1},
		"parallel":              {parallel, 0.08, report.TuneBest, 2},
		"cheaper, but too slow": {model{1: {1, 1.2}, 2: {2, 1}}, 0.02, report.TuneBest, 2},
		"a little slower":       {model{1: {1, 1.02}, 2: {2, 1}}, 0.005, report.TuneBest, 1},
		"scales to four":        {model{1: {4, 4}, 2: {4, 2}, 4: {4.2, 1.1}, 8: {7, 1.2}}, 0.02, report.TuneBest, 4},
		"serial":                {model{1: {1, 1}, 2: {1, 1}}, 0.005, report.TuneNoDifference, 1},
		"paced and idle":        {model{1: {0.5, 3}, 2: {1, 3}}, 0.001, report.TuneBest, 1},
		"cut off by a clock":    {model{1: {2.9, 3}, 2: {5.5, 3}}, 0.001, report.TuneBest, 2},
	} {
		t.Run(name, func(t *testing.T) {
			seeded.Run(t, 20, func(t *testing.T, rng *rand.Rand) {
				if r, err := simulate(t, c.model.plan(rng, c.noise)); err != nil || r.Verdict != c.verdict || r.Recommended != c.want {
					t.Errorf("got %+v, %v", r, err)
				}
			})
		})
	}
}

func TestAClearAnswerStopsEarlyAndRoundsAlternate(t *testing.T) {
	plan := parallel.plan(fixedRand(), 0.01)
	var order []int
	plan.Progress = func(_ int, name string) { order = append(order, int(name[len(name)-1]-'0')) }
	r, _ := simulate(t, plan)
	if one := r.Values[0]; !r.Clear || !slices.Equal(order, []int{2, 1, 1, 2, 2, 1}) || one.WallRatio.Low > 2 || one.WallRatio.High < 2 {
		t.Errorf("ran %v, and got %+v", order, r)
	}
}

func TestABriefDisturbanceDoesNotDecide(t *testing.T) {
	plan, disturbed := model{1: {0.5, 0.5}, 2: {0.8, 0.7}}.plan(fixedRand(), 0.01), 0
	undisturbed := plan.Measure
	plan.Measure = func(ctx context.Context, change experiment.Change) (experiment.Sample, error) {
		procs := procsOf(change)
		if procs == 1 && disturbed < experiment.FewestRounds {
			disturbed++
			return experiment.Sample{cpu: 1, wall: 1}, nil
		}
		return undisturbed(ctx, change)
	}
	if r, _ := simulate(t, plan); r.Recommended != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestMaxSlowdownTradesTimeForCPU(t *testing.T) {
	plan := model{1: {1, 1.2}, 2: {2, 1}}.plan(fixedRand(), 0.01)
	plan.MaxSlowdown = 0.5
	if r, _ := simulate(t, plan); r.Recommended != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestAShortBudgetIsOwnedUpTo(t *testing.T) {
	plan := chatty.plan(fixedRand(), 0)
	plan.Budget = 6 * time.Second
	if r, _ := simulate(t, plan); r.Verdict != report.TuneUnsure || r.Clear || r.Recommended != 2 || r.Rounds != 1 {
		t.Errorf("one round: got %+v", r)
	}
	plan.Budget = 3 * time.Second
	if _, err := simulate(t, plan); err == nil || !strings.Contains(err.Error(), "--budget") {
		t.Errorf("no round: got %v", err)
	}
}

func TestHopelessValuesAreNotTried(t *testing.T) {
	r, _ := simulate(t, model{1: {16, 16}, 2: {16, 8}, 4: {16, 4}, 8: {16, 2}, 16: {16, 1}}.plan(fixedRand(), 0.01))
	if r.Recommended != 16 || !r.Clear || r.Values[0].GOMAXPROCS != 4 {
		t.Errorf("got %+v", r)
	}
}

func TestAFailedRunIsAnError(t *testing.T) {
	plan := chatty.plan(nil, 0)
	plan.Measure = func(context.Context, experiment.Change) (experiment.Sample, error) {
		return experiment.Sample{}, errors.New("it failed")
	}
	if _, err := simulate(t, plan); err == nil || err.Error() != "with GOMAXPROCS=2, it failed" {
		t.Errorf("got %v", err)
	}
}

func TestValuesHonourTheQuota(t *testing.T) {
	for _, c := range []struct {
		plan Plan
		want []int
	}{
		{Plan{CPUs: 1}, []int{1}},
		{Plan{CPUs: 12}, []int{1, 2, 4, 8, 12}},
		{Plan{CPUs: 64, Quota: 0.5}, []int{1, 2}},
		{Plan{CPUs: 64, Quota: 3.5}, []int{1, 2, 3, 4}},
		{Plan{CPUs: 4, Quota: 16}, []int{1, 2, 4}},
		{Plan{CPUs: 2, Values: []int{8, 3, 8}}, []int{3, 8}},
	} {
		if got := c.plan.values(); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, want %v", c.plan, got, c.want)
		}
	}
}
