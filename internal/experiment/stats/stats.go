// Package stats holds the statistics of try, tune and diff.
//
// try and tune run their variants in rounds, so they compare pairs of runs, by
// Ratio. diff gets runs that were made apart, and compares them by Unpaired.
package stats

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/schedtax/schedtax/internal/report"
)

// RankTestRuns is the fewest runs on each side at which a rank test can reach p < 0.05.
const RankTestRuns = 4

// Mean returns the mean of one or more values, with its t interval. One value has no spread to give an interval.
func Mean(values []float64, confidence float64) report.Estimate {
	if len(values) == 1 {
		return report.Estimate{Mean: values[0], Low: values[0], High: values[0]}
	}
	summary := benchmath.AssumeNormal.Summary(sample(values), confidence)
	return report.Estimate{Mean: summary.Center, Low: summary.Lo, High: summary.Hi}
}

// GeometricMean is like Mean, for positive values. It suits times, which noise multiplies.
func GeometricMean(values []float64, confidence float64) report.Estimate {
	logs := make([]float64, len(values))
	for i, value := range values {
		logs[i] = math.Log(value)
	}
	mean := Mean(logs, confidence)
	return report.Estimate{Mean: math.Exp(mean.Mean), Low: math.Exp(mean.Low), High: math.Exp(mean.High)}
}

// A Pair is two positive measurements that were taken under the same conditions.
type Pair struct{ Before, After float64 }

// Ratio estimates After divided by Before, from one or more pairs. The interval
// rests on these pairs alone: a change may be much noisier than its rivals.
func Ratio(pairs []Pair, confidence float64) report.Estimate {
	ratios := make([]float64, len(pairs))
	for i, pair := range pairs {
		ratios[i] = pair.After / pair.Before
	}
	return GeometricMean(ratios, confidence)
}

// Median returns the middle of one or more values.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// A Test says whether two sets of runs differ.
type Test struct {
	P           float64
	Significant bool
}

// Unpaired tests two sets of runs against each other. It reports false if they show no spread to test against.
func Unpaired(before, after []float64) (Test, bool) {
	fewest := min(len(before), len(after))
	if fewest < 2 || isConstant(before) && isConstant(after) {
		return Test{}, false
	}
	var assumption benchmath.Assumption = benchmath.AssumeNothing
	if fewest < RankTestRuns {
		assumption = benchmath.AssumeNormal
	}
	p := assumption.Compare(sample(before), sample(after)).P
	return Test{P: p, Significant: p < benchmath.DefaultThresholds.CompareAlpha}, true
}

func isConstant(values []float64) bool { return slices.Min(values) == slices.Max(values) }

// sample copies the values, since benchmath sorts them.
func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}
