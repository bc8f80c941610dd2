package tune

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	confidence = 0.95
	// minRounds is the fewest rounds that can make an answer clear.
	minRounds = 3
	// It takes no more rounds to split values that are this close.
	tie = 0.05
	// Values that seem to differ by more than this are not said to be alike.
	notAlike = 0.10
	// Runs whose wall times all agree this well were ended by a clock.
	pacedSpread = 0.01
	// A program that uses this share of its Ps may be held back by them.
	saturation = 0.8
)

var cpu, wall experiment.Reading = experiment.CPU, experiment.Wall

// A series is the runs at one value.
type series struct {
	experiment.Variant
	procs int
}

func (s *series) typical(read experiment.Reading) report.Estimate { return s.Typical(read, confidence) }

func (s *series) ratio(other *series, read experiment.Reading) report.Estimate {
	return s.Ratio(&other.Variant, read, confidence)
}

// wait returns nil if no run has that kind of wait.
func (s *series) wait(read func(experiment.Sample) *time.Duration) *report.Estimate {
	var waits []float64
	for _, run := range s.Runs {
		if d := read(run); d != nil {
			waits = append(waits, d.Seconds())
		}
	}
	if len(waits) == 0 {
		return nil
	}
	return new(experiment.Mean(waits, confidence, func(x float64) float64 { return max(x, 0) }))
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
	return slices.DeleteFunc(slices.Clone(f.all), func(s *series) bool { return s.Retired })
}

func (f *field) rounds() int { return len(f.standard.Runs) }

// judge returns the answer so far, and whether more rounds are unlikely to change it.
func (f *field) judge() (verdict report.TuneVerdict, best *series, settled bool) {
	if f.rounds() < 2 {
		return report.TuneUnsure, f.standard, false
	}
	enough := f.rounds() >= minRounds
	if f.every(func(s *series) bool { return !s.Retired && !f.differs(s) }) {
		return f.judgeAlike(enough)
	}
	best = f.cheapest()
	return report.TuneBest, best, enough && f.every(func(s *series) bool { return s == best || f.beats(best, s) })
}

// judgeAlike is for values of which none is shown to differ from the default.
func (f *field) judgeAlike(enough bool) (report.TuneVerdict, *series, bool) {
	both := func(holds func(report.Estimate) bool) bool {
		return f.every(func(s *series) bool { return holds(s.ratio(f.standard, cpu)) && holds(s.ratio(f.standard, wall)) })
	}
	if !enough || !both(func(e report.Estimate) bool { return math.Abs(e.Mean-1) <= notAlike }) {
		return report.TuneUnsure, f.standard, false
	}
	return report.TuneNoDifference, f.fewest(), both(func(e report.Estimate) bool { return e.Low >= 1-tie && e.High <= 1+tie })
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

func (f *field) differs(s *series) bool {
	return s.ratio(f.standard, cpu).Differs(experiment.Negligible) || s.ratio(f.standard, wall).Differs(min(experiment.Negligible, f.maxSlowdown))
}

func by(read experiment.Reading) func(a, b *series) int {
	return func(a, b *series) int { return cmp.Compare(a.typical(read).Mean, b.typical(read).Mean) }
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
	if slices.Contains(fit, f.standard) && !best.ratio(f.standard, cpu).Differs(experiment.Negligible) {
		return f.standard
	}
	return best
}

// beats reports whether best is certainly fast enough beside other, and other
// certainly no better a choice.
func (f *field) beats(best, other *series) bool {
	if other.Retired || f.mayDoLessWork(other) {
		return true
	}
	keepsUp := best.ratio(other, wall).High <= 1+f.maxSlowdown
	return keepsUp && (f.tooSlow(other) || other.ratio(best, cpu).Low >= 1-tie)
}

func (f *field) tooSlow(s *series) bool {
	return slices.ContainsFunc(f.running(), func(other *series) bool { return s.ratio(other, wall).Low > 1+f.maxSlowdown })
}

// retireSlow spares the later rounds the values that are certainly too slow.
func (f *field) retireSlow() {
	for _, s := range f.running() {
		s.Retired = s != f.standard && f.rounds() >= minRounds && f.tooSlow(s)
	}
}

// paced reports whether every run took the same time, whatever its value.
func (f *field) paced() bool {
	var walls []time.Duration
	for _, s := range f.all {
		for _, run := range s.Runs {
			walls = append(walls, run.Wall)
		}
	}
	return f.rounds() > 1 && slices.Max(walls).Seconds() <= (1+pacedSpread)*slices.Min(walls).Seconds()
}

// mayDoLessWork reports whether a value could be cheap only because it gets
// less done in a fixed time: its Ps are full, and the default uses more than
// they could give.
func (f *field) mayDoLessWork(s *series) bool {
	if s.procs >= f.standard.procs || s.Retired || !f.paced() {
		return false
	}
	capacity := float64(s.procs) * s.typical(wall).Mean
	return s.typical(cpu).Mean >= saturation*capacity && f.standard.typical(cpu).Mean > (1+tie)*capacity
}
