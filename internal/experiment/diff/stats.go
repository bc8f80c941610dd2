package diff

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/schedtax/schedtax/internal/report"
)

const (
	// rankTestRuns is the fewest runs a side at which a rank test can reach p < 0.05.
	rankTestRuns = 4
	// A lone run says nothing of its own spread, so these stand in for a test:
	// the least change of a time, of the tax, and of a finding's saving.
	loneTimeNoise   = 0.10
	loneTaxNoise    = 0.03
	loneSavingNoise = 0.05
)

// A noise returns the largest difference between two lone runs that means nothing.
type noise func(before, after float64) float64

func timeNoise(before, after float64) float64 { return loneTimeNoise * max(before, after) }

// shareNoise is the sampling error of two shares at 95%, and at least floor.
func shareNoise(before, after Runs, floor float64) noise {
	return func(a, b float64) float64 {
		return max(floor, 1.96*math.Sqrt(a*(1-a)/before.samples()+b*(1-b)/after.samples()))
	}
}

// compare returns nil if a side has no values.
func compare(before, after []float64, lone noise) *report.DiffChange {
	if len(before) == 0 || len(after) == 0 {
		return nil
	}
	c := &report.DiffChange{Before: median(before), After: median(after)}
	fewest := min(len(before), len(after))
	// Runs with no spread, too, give a test nothing to go on.
	if fewest == 1 || constant(before) && constant(after) {
		c.Significant = math.Abs(c.Delta()) > lone(c.Before, c.After)
		return c
	}
	var test benchmath.Assumption = benchmath.AssumeNothing
	if fewest < rankTestRuns {
		test = benchmath.AssumeNormal
	}
	c.P = new(test.Compare(sample(before), sample(after)).P)
	c.Significant = *c.P < benchmath.DefaultThresholds.CompareAlpha
	return c
}

func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

func constant(values []float64) bool { return slices.Min(values) == slices.Max(values) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
