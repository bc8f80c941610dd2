package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/experiment/stats"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	confidence = 0.95
	// It takes no more rounds to split values that are this close.
	tie = 0.05
	// Values that seem to differ by more than this are not said to be alike.
	notAlike = 0.10
	// Runs whose wall times all agree this well were ended by a clock.
	pacedSpread = 0.01
	// A program that uses this share of its Ps may be held back by them.
	saturation = 0.8
)

const (
	cpu  = experiment.CPU
	wall = experiment.Wall
)

// A series is the runs at one value.
type series struct {
	experiment.Variant
	procs  int
	change experiment.Change
	// retired is set for a value that is run no more.
	retired bool
}

// typical and ratio need a run.
func (s *series) typical(metric experiment.Metric) report.Estimate {
	return *s.Typical(metric, confidence)
}

func (s *series) ratio(other *series, metric experiment.Metric) report.Estimate {
	return *s.Ratio(&other.Variant, metric, confidence)
}

// wait returns nil if no run has that kind of wait. A wait may be zero, so its mean is not a geometric one.
func (s *series) wait(metric experiment.Metric) *report.Estimate {
	waits := s.Values(metric)
	if len(waits) == 0 {
		return nil
	}
	mean := stats.Mean(waits, confidence)
	mean.Low = max(mean.Low, 0)
	return &mean
}

// A field is the values that are being compared.
type field struct {
	all []*series
	// standard is the default value. It is never retired.
	standard    *series
	maxSlowdown float64
}

// running returns the values that are still in the race.
func (f *field) running() []*series {
	return slices.DeleteFunc(slices.Clone(f.all), func(s *series) bool { return s.retired })
}

func (f *field) rounds() int { return len(f.standard.Samples) }

// judge returns the answer so far, and whether more rounds are unlikely to change it.
func (f *field) judge() (verdict report.TuneVerdict, best *series, settled bool) {
	if f.rounds() < 2 {
		return report.TuneUnsure, f.standard, false
	}
	enough := f.rounds() >= experiment.FewestRounds
	if f.every(func(s *series) bool { return !s.retired && !f.differs(s) }) {
		return f.judgeAlike(enough)
	}
	best = f.cheapest()
	return report.TuneBest, best, enough && f.every(func(s *series) bool { return s == best || f.beats(best, s) })
}

// judgeAlike is for values of which none is shown to differ from the default.
func (f *field) judgeAlike(enough bool) (report.TuneVerdict, *series, bool) {
	both := func(holds func(report.Estimate) bool) bool {
		return f.every(func(s *series) bool {
			return holds(s.ratio(f.standard, cpu)) && holds(s.ratio(f.standard, wall))
		})
	}
	if !enough || !both(func(e report.Estimate) bool { return math.Abs(e.Mean-1) <= notAlike }) {
		return report.TuneUnsure, f.standard, false
	}
	settled := both(func(e report.Estimate) bool { return e.Low >= 1-tie && e.High <= 1+tie })
	return report.TuneNoDifference, f.fewest(), settled
}

// fewest returns the lowest of some values that are alike. A slowdown that may
// be noise does not rule out one that uses less CPU, or the answer would flip
// from run to run.
func (f *field) fewest() *series {
	fit := f.fastEnough()[0]
	for _, s := range f.running() {
		if s.procs < fit.procs && !f.mayDoLessWork(s) && !f.tooSlow(s) && s.ratio(fit, cpu).Mean < 1 {
			return s
		}
	}
	return fit
}

func (f *field) every(holds func(*series) bool) bool {
	return !slices.ContainsFunc(f.all, func(s *series) bool { return !holds(s) })
}

// differs reports whether a value is shown to use another amount of CPU or time than the default.
func (f *field) differs(s *series) bool {
	verdict := experiment.Judge(&s.Variant, &f.standard.Variant, confidence)
	movesCPU := verdict.Outcome == report.Saves || verdict.Outcome == report.Costs
	return movesCPU || verdict.Ratios[wall].Differs(min(experiment.Negligible, f.maxSlowdown))
}

// saves reports whether a value is shown to use less CPU than the default.
func (f *field) saves(s *series) bool {
	return experiment.Judge(&s.Variant, &f.standard.Variant, confidence).Outcome == report.Saves
}

func by(metric experiment.Metric) func(a, b *series) int {
	return func(a, b *series) int { return cmp.Compare(a.typical(metric).Mean, b.typical(metric).Mean) }
}

// fastEnough returns the values within the allowed slowdown of the fastest, lowest first.
func (f *field) fastEnough() []*series {
	fit := slices.DeleteFunc(f.running(), f.mayDoLessWork)
	fastest := slices.MinFunc(fit, by(wall))
	return slices.DeleteFunc(fit, func(s *series) bool { return s.ratio(fastest, wall).Mean > 1+f.maxSlowdown })
}

// cheapest returns the value with the least CPU among those that are fast
// enough. The default keeps its place unless it is shown to be worse.
func (f *field) cheapest() *series {
	fit := f.fastEnough()
	best := slices.MinFunc(fit, by(cpu))
	if slices.Contains(fit, f.standard) && !f.saves(best) {
		return f.standard
	}
	return best
}

// beats reports whether best is certainly fast enough beside other, and other
// certainly no better a choice.
func (f *field) beats(best, other *series) bool {
	if other.retired || f.mayDoLessWork(other) {
		return true
	}
	keepsUp := best.ratio(other, wall).High <= 1+f.maxSlowdown
	return keepsUp && (f.tooSlow(other) || other.ratio(best, cpu).Low >= 1-tie)
}

func (f *field) tooSlow(s *series) bool {
	return slices.ContainsFunc(f.running(), func(other *series) bool {
		return s.ratio(other, wall).Low > 1+f.maxSlowdown
	})
}

// retireSlow spares the later rounds the values that are certainly too slow.
func (f *field) retireSlow() {
	for _, s := range f.running() {
		s.retired = s != f.standard && f.rounds() >= experiment.FewestRounds && f.tooSlow(s)
	}
}

// paced reports whether every run took the same time, whatever its value.
func (f *field) paced() bool {
	var walls []float64
	for _, s := range f.all {
		walls = append(walls, s.Values(wall)...)
	}
	return f.rounds() > 1 && slices.Max(walls) <= (1+pacedSpread)*slices.Min(walls)
}

// mayDoLessWork reports whether a value could be cheap only because it gets
// less done in a fixed time: its Ps are full, and the default uses more than
// they could give.
func (f *field) mayDoLessWork(s *series) bool {
	if s.procs >= f.standard.procs || s.retired || !f.paced() {
		return false
	}
	capacity := float64(s.procs) * s.typical(wall).Mean
	return s.typical(cpu).Mean >= saturation*capacity && f.standard.typical(cpu).Mean > (1+tie)*capacity
}
