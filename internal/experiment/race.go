package experiment

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/experiment/stats"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	// MaxRounds is where the intervals hardly narrow any more.
	MaxRounds = 40
	// ShortRun is a length at which start-up is much of what is measured.
	ShortRun = 200 * time.Millisecond
	// A busy neighbour can sway a few short rounds alike, so a variant is not
	// settled before it has raced for this many rounds, or for this long.
	steadyRounds = 10
	steadyTime   = 15 * time.Second
)

// A Variant is one way to run the program, and its samples so far.
type Variant struct {
	Name string
	// Measure runs it once, and returns soon after ctx ends. It returns no sample for a run that must not count.
	Measure func(ctx context.Context) (Sample, error)
	// Samples holds its samples by the number of their round.
	Samples map[int]Sample
	// Took is how long its last run took, with all that goes before and after.
	Took time.Duration
	// raced is the length of all its rounds.
	raced time.Duration
}

// Steady reports whether the variant has raced for long enough that a brief disturbance cannot decide.
func (v *Variant) Steady() bool { return len(v.Samples) >= steadyRounds || v.raced >= steadyTime }

// Values returns the values of a metric, in the order of the rounds.
func (v *Variant) Values(metric Metric) []float64 {
	var values []float64
	for _, round := range slices.Sorted(maps.Keys(v.Samples)) {
		if value, measured := v.Samples[round][metric]; measured {
			values = append(values, value)
		}
	}
	return values
}

// Typical returns the geometric mean of a metric, or nil if no run measured it.
func (v *Variant) Typical(metric Metric, confidence float64) *report.Estimate {
	values := v.Values(metric)
	if len(values) == 0 {
		return nil
	}
	return new(stats.GeometricMean(values, confidence))
}

// Ratio divides a metric of v by that of base, round by round. It returns nil if no round measured it in both.
func (v *Variant) Ratio(base *Variant, metric Metric, confidence float64) *report.Estimate {
	pairs := v.pairs(base, metric)
	if len(pairs) == 0 {
		return nil
	}
	return new(stats.Ratio(pairs, confidence))
}

func (v *Variant) pairs(base *Variant, metric Metric) []stats.Pair {
	var pairs []stats.Pair
	for _, round := range slices.Sorted(maps.Keys(v.Samples)) {
		pair := stats.Pair{Before: base.Samples[round][metric], After: v.Samples[round][metric]}
		if pair.Before > 0 && pair.After > 0 {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// A Race runs variants in rounds, within a budget.
type Race struct {
	// Left is the part of the budget that has not been spent.
	Left   time.Duration
	Rounds int
	// Progress, if set, is called before each run.
	Progress func(round int, name string)
}

// Affords returns how many more rounds of these variants are likely to fit in the budget.
func (r *Race) Affords(variants []*Variant) int {
	needed := time.Nanosecond
	for _, v := range variants {
		needed += v.Took
	}
	return int(min(r.Left/needed, MaxRounds))
}

// Round runs each variant once. It reports false if ctx or the budget ends first, and then keeps no sample.
// Every other round goes backwards, so that no variant always runs first.
func (r *Race) Round(ctx context.Context, variants []*Variant) (finished bool, err error) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, r.Left)
	defer cancel()
	defer func() { r.Left -= time.Since(began) }()

	order := slices.Clone(variants)
	if r.Rounds%2 == 0 {
		slices.Reverse(order)
	}
	samples := map[*Variant]Sample{}
	for _, v := range order {
		if r.Progress != nil {
			r.Progress(r.Rounds+1, v.Name)
		}
		runBegan := time.Now()
		sample, err := v.Measure(ctx)
		if ctx.Err() != nil {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		v.Took = time.Since(runBegan)
		if sample != nil {
			samples[v] = sample
		}
	}
	for v, sample := range samples {
		if v.Samples == nil {
			v.Samples = map[int]Sample{}
		}
		v.Samples[r.Rounds] = sample
		v.raced += time.Since(began)
	}
	r.Rounds++
	return true, nil
}
