package diff

import (
	"math"

	"github.com/schedtax/schedtax/internal/experiment/stats"
	"github.com/schedtax/schedtax/internal/report"
)

const (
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
	c := &report.DiffChange{Before: stats.Median(before), After: stats.Median(after)}
	test, tested := stats.Unpaired(before, after)
	if !tested {
		c.Significant = math.Abs(c.Delta()) > lone(c.Before, c.After)
		return c
	}
	c.P = &test.P
	c.Significant = test.Significant
	return c
}
