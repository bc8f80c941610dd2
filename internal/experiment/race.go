// Package experiment measures variants of a program against each other, for
// try and tune. It runs them in interleaved rounds, and compares the runs of
// one round, which cancels a machine's slow drift.
package experiment

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"

	"github.com/schedtax/schedtax/internal/report"
)

const (
	// MaxRounds is where the intervals hardly narrow any more.
	MaxRounds = 40
	// Negligible is a change too small to act on, however certain it is.
	Negligible = 0.03
	// ShortRun is a length at which start-up is much of what is measured.
	ShortRun = 200 * time.Millisecond
	// A busy neighbour can sway a few short rounds alike, so nothing is decided
	// before this many rounds or this much time.
	steadyRounds = 10
	steadyTime   = 15 * time.Second
)

// A Variant is one way to run the program, and its runs so far.
type Variant struct {
	Name string
	// Measure runs it once, and returns soon after ctx ends.
	Measure func(ctx context.Context) (Sample, error)
	Runs    []Sample
	// A Retired variant is run no more. If Measure retires it, that run is not kept.
	Retired bool
	// took is the length of its last run, and raced that of all its rounds.
	took, raced time.Duration
}

// A Race runs variants in rounds. It may be run again with others, against the same original.
type Race struct {
	// Progress, if set, is called before each run.
	Progress func(round int, name string)
	Rounds   int
}

// Run calls settled after each round, once the runs are enough to go by. It
// ends when that is true, one variant is left, the next round is likely to pass the
// budget, or ctx ends. An unfinished round is left out.
func (r *Race) Run(ctx context.Context, variants []*Variant, budget time.Duration, settled func() bool) error {
	began := time.Now()
	for range MaxRounds {
		running := slices.DeleteFunc(slices.Clone(variants), func(v *Variant) bool { return v.Retired })
		needed := time.Since(began)
		for _, v := range running {
			needed += v.took
		}
		if len(running) < 2 || needed > budget {
			break
		}
		if err := r.round(ctx, running); ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		young := func(v *Variant) bool { return !v.Retired && len(v.Runs) < steadyRounds && v.raced < steadyTime }
		if !slices.ContainsFunc(running, young) && settled() {
			break
		}
	}
	return nil
}

// round turns the order round each time, so that no variant always runs first.
func (r *Race) round(ctx context.Context, order []*Variant) error {
	if r.Rounds%2 == 0 {
		slices.Reverse(order)
	}
	samples, start := map[*Variant]Sample{}, time.Now()
	for _, v := range order {
		if v.Retired {
			continue
		}
		if r.Progress != nil {
			r.Progress(r.Rounds+1, v.Name)
		}
		began := time.Now()
		sample, err := v.Measure(ctx)
		if err != nil {
			return err
		}
		if sample.Round, v.took = r.Rounds, time.Since(began); !v.Retired {
			samples[v] = sample
		}
	}
	for v, sample := range samples {
		v.Runs, v.raced = append(v.Runs, sample), v.raced+time.Since(start)
	}
	r.Rounds++
	return nil
}

// A Reading takes one time from a sample.
type Reading func(Sample) time.Duration

// CPU is a Reading.
func CPU(s Sample) time.Duration { return s.CPU }

// Wall is a Reading.
func Wall(s Sample) time.Duration { return s.Wall }

// log allows for an OS that counts a short run's CPU as zero.
func (read Reading) log(s Sample) float64 { return math.Log(max(read(s), time.Microsecond).Seconds()) }

// Typical returns the geometric mean in seconds, since noise multiplies times. It needs a run.
func (v *Variant) Typical(read Reading, confidence float64) report.Estimate {
	var logs []float64
	for _, run := range v.Runs {
		logs = append(logs, read.log(run))
	}
	return Mean(logs, confidence, math.Exp)
}

// Ratio compares v with other over the rounds that both ran, of which it needs one.
func (v *Variant) Ratio(other *Variant, read Reading, confidence float64) report.Estimate {
	return Mean(v.logRatios(other, read), confidence, math.Exp)
}

// RatioAmong is Ratio for one of several rivals. A few rounds say little of the
// machine's noise, so the rivals' spread counts towards it, as a few more rounds would.
func (v *Variant) RatioAmong(rivals []*Variant, other *Variant, read Reading, confidence float64) report.Estimate {
	const mostBorrowed = 4
	var squares, freedom float64
	for _, rival := range rivals {
		if logs := rival.logRatios(other, read); rival != v && len(logs) > 1 {
			squares, freedom = squares+stats.Variance(logs)*float64(len(logs)-1), freedom+float64(len(logs)-1)
		}
	}
	logs := v.logRatios(other, read)
	if freedom == 0 || len(logs) < 2 {
		return Mean(logs, confidence, math.Exp)
	}
	// All ratios share the other's runs, so the rivals' count for half.
	own, borrowed := float64(len(logs)-1), min(freedom/2, mostBorrowed)
	variance := (own*stats.Variance(logs) + borrowed*squares/freedom) / (own + borrowed)
	mean, margin := stats.Mean(logs), stats.InvCDF(stats.TDist{V: own + borrowed})((1+confidence)/2)*math.Sqrt(variance/float64(len(logs)))
	return report.Estimate{Mean: math.Exp(mean), Low: math.Exp(mean - margin), High: math.Exp(mean + margin)}
}

func (v *Variant) logRatios(other *Variant, read Reading) (logs []float64) {
	for _, run := range v.Runs {
		if i := slices.IndexFunc(other.Runs, func(s Sample) bool { return s.Round == run.Round }); i >= 0 {
			logs = append(logs, read.log(run)-read.log(other.Runs[i]))
		}
	}
	return logs
}

// Mean returns the mean of values and its t interval, each passed through scale.
func Mean(values []float64, confidence float64, scale func(float64) float64) report.Estimate {
	s := benchmath.Summary{Center: values[0], Lo: values[0], Hi: values[0]}
	if len(values) > 1 {
		s = benchmath.AssumeNormal.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), confidence)
	}
	return report.Estimate{Mean: scale(s.Center), Low: scale(s.Lo), High: scale(s.Hi)}
}
