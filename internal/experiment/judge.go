package experiment

import (
	"math"

	"github.com/schedtax/schedtax/internal/report"
)

const (
	// Negligible is a change too small to act on, however certain it is.
	Negligible = 0.03
	// FewestRounds is the fewest that can show anything. Two runs can agree by luck.
	FewestRounds = 3
	// noChangeWithin is how close to zero the whole interval must lie to rule out a change that matters.
	noChangeWithin = 0.08

	// A variant may stop early after settledRounds, if its interval is narrow, or small beside its effect.
	settledRounds = 4
	narrow        = 0.12
	// Stopping at the first interval that excludes zero would favour lucky streaks, so stopping takes this confidence.
	stopConfidence = 0.9998

	// A saving is a trade-off if it probably costs more than one of these. A cost needs less
	// proof than a saving, because overlooking one does more harm than naming one in error.
	costConfidence = 0.9
	slowerBy       = 0.05
	p99LongerBy    = 0.25
	memoryMoreBy   = 0.25
	// FreeMemory is how much more memory nobody minds, whatever the ratio. freeP99 is the same for p99, in seconds.
	FreeMemory = 32 << 20
	freeP99    = 0.0002
)

// A Verdict compares a variant with a base, over the rounds in which both ran.
type Verdict struct {
	Rounds int
	// Outcome is Saves, Costs, NoChange or Unclear, and is about CPU.
	Outcome report.Outcome
	// Settled is set when more rounds are unlikely to change the outcome.
	Settled bool
	// Ratios has the ratio to the base of each metric that was measured.
	Ratios map[Metric]*report.Estimate
	// Worse has the other metrics in which the variant loses by enough to matter.
	Worse map[Metric]bool
}

// LosesElsewhere reports whether the variant is worse in any metric but CPU.
func (v Verdict) LosesElsewhere() bool { return v.Worse[Wall] || v.Worse[Memory] || v.Worse[P99] }

// Judge compares a variant with a base, with intervals of the given confidence. They must share a round.
func Judge(v, base *Variant, confidence float64) Verdict {
	verdict := Verdict{
		Rounds: len(v.pairs(base, CPU)),
		Ratios: map[Metric]*report.Estimate{},
		Worse: map[Metric]bool{
			Wall:   losesOn(Wall, v, base, slowerBy, 0),
			Memory: losesOn(Memory, v, base, memoryMoreBy, FreeMemory),
			P99:    losesOn(P99, v, base, p99LongerBy, freeP99),
		},
	}
	for _, metric := range []Metric{CPU, Wall, Memory, P99} {
		verdict.Ratios[metric] = v.Ratio(base, metric, confidence)
	}
	cpu := *verdict.Ratios[CPU]
	verdict.Outcome = outcome(cpu, verdict.Rounds)
	if verdict.Rounds < settledRounds || !v.Steady() {
		return verdict
	}
	switch verdict.Outcome {
	case report.NoChange:
		verdict.Settled = cpu.High-cpu.Low <= narrow
	case report.Saves, report.Costs:
		precise := cpu.High-cpu.Low <= max(narrow, math.Abs(cpu.Mean-1)/2)
		verdict.Settled = precise && v.Ratio(base, CPU, stopConfidence).Differs(Negligible)
	}
	return verdict
}

func outcome(cpu report.Estimate, rounds int) report.Outcome {
	switch {
	case rounds < FewestRounds:
		return report.Unclear
	case cpu.Differs(Negligible) && cpu.Mean < 1:
		return report.Saves
	case cpu.Differs(Negligible):
		return report.Costs
	case cpu.Low >= 1-noChangeWithin && cpu.High <= 1+noChangeWithin:
		return report.NoChange
	}
	return report.Unclear
}

// losesOn reports whether a metric probably grows by more than a share, and by more than an amount that is free.
func losesOn(metric Metric, v, base *Variant, share, free float64) bool {
	ratio := v.Ratio(base, metric, costConfidence)
	if ratio == nil {
		return false
	}
	growth := (ratio.Mean - 1) * base.Typical(metric, costConfidence).Mean
	// A loss of several times the limit is named even if the runs are too noisy to prove it.
	const glaring = 3
	probable := len(v.pairs(base, metric)) > 1 && ratio.Low > 1
	return growth > free && (probable && ratio.Mean > 1+share || ratio.Mean > 1+glaring*share)
}
