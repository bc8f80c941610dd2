package runner

import (
	"context"
	"fmt"
	"math"

	"github.com/schedtax/schedtax/accuracy/internal/cases"
	"github.com/schedtax/schedtax/accuracy/internal/stats"
)

// Measure returns the case with its figures measured on this machine: medians
// over pairs of runs, the faulty version and then the fixed one.
func (r Runner) Measure(ctx context.Context, c cases.Case, pairs int) (cases.Case, error) {
	binary, err := r.Build(ctx, c.Dir, c.Name)
	if err != nil {
		return c, err
	}
	fixes := [][]string{{binary, "-fixed"}}
	if c.FixedModfile != "" {
		later, err := r.Build(ctx, c.Dir, c.Name+"-fixed", "-modfile", c.FixedModfile)
		if err != nil {
			return c, err
		}
		fixes[0] = []string{later}
	}
	if c.Second != nil {
		fixes = append(fixes, []string{binary, "-fixed-second"})
	}
	cpuSeconds, savings, err := interleave(pairs, []string{binary}, fixes, func(command []string) (outcome, error) {
		return run(ctx, c.Dir, append(command, c.Args()...)...)
	})
	if err != nil {
		return c, err
	}
	c.CPUSeconds, c.Saving = cpuSeconds, savings[0]
	if c.Second != nil {
		c.Second = &cases.Second{Rules: c.Second.Rules, Saving: savings[1]}
	}
	return c, nil
}

// interleave compares each fix with the faulty run of the same round, since a
// shared machine's speed drifts between rounds.
func interleave(rounds int, faulty []string, fixes [][]string, execute func([]string) (outcome, error)) (cpuSeconds float64, savings []float64, err error) {
	var seconds []float64
	saved := make([][]float64, len(fixes))
	for range rounds {
		before, err := execute(faulty)
		if err != nil {
			return 0, nil, err
		}
		seconds = append(seconds, before.cpuSeconds)
		for i, fix := range fixes {
			after, err := execute(fix)
			if err != nil {
				return 0, nil, err
			}
			if after.stdout != before.stdout {
				return 0, nil, fmt.Errorf("the fix changes the output from %q to %q", before.stdout, after.stdout)
			}
			saved[i] = append(saved[i], 1-after.cpuSeconds/before.cpuSeconds)
		}
	}
	for _, shares := range saved {
		savings = append(savings, hundredths(stats.Median(shares)))
	}
	return hundredths(stats.Median(seconds)), savings, nil
}

// hundredths rounds through an integer, which has no negative zero.
func hundredths(x float64) float64 { return float64(int(math.Round(100*x))) / 100 }
