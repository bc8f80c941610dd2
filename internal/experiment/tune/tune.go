// Package tune finds the cheapest GOMAXPROCS. Each value is a change, and they all race as try's changes do.
package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// Below a value that is this many times slower than it may be, none is tried.
const hopeless = 2.5

var errOverridden = errors.New("the program sets GOMAXPROCS")

// A Plan says what to try, and for how long.
type Plan struct {
	Name string
	// Values are the GOMAXPROCS to try; if there are none, CPUs and Quota decide.
	Values []int
	// CPUs counts those that the program may run on, and Quota is its cgroup's limit, if any.
	CPUs        int
	Quota       float64
	MaxSlowdown float64
	Budget      time.Duration
	// Measure runs the program once. It returns soon after ctx ends.
	Measure func(ctx context.Context, change experiment.Change) (experiment.Sample, error)
	// Progress, if set, is called before each run.
	Progress func(round int, name string)
}

// usable returns the GOMAXPROCS that Go 1.25 and later choose.
func (p Plan) usable() int {
	if p.Quota > 0 {
		return min(p.CPUs, max(int(math.Ceil(p.Quota)), 2))
	}
	return p.CPUs
}

// values returns what to try, in rising order.
func (p Plan) values() []int {
	values := slices.Clone(p.Values)
	if len(values) == 0 {
		for procs := 1; procs < p.usable(); procs *= 2 {
			values = append(values, procs)
		}
		// Rounding a quota down avoids being throttled.
		if whole := int(p.Quota); whole > 0 && whole < p.usable() {
			values = append(values, whole)
		}
		values = append(values, p.usable())
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// A tuning is one result in the making.
type tuning struct {
	Plan
	field
	result *report.Tuning
	// firstWall is that of the default's first run.
	firstWall time.Duration
}

// Run measures the values until the answer is clear, the budget is spent or ctx ends.
func Run(ctx context.Context, plan Plan) (*report.Tuning, error) {
	t := newTuning(plan)
	if len(t.all) == 1 {
		t.result.Verdict = report.TuneNoDifference
		t.result.Recommended = t.standard.procs
		t.warn("only one CPU can be used here, so nothing was run; name values with --procs to try them anyway")
		return t.result, nil
	}
	err := t.compete(ctx)
	switch {
	case errors.Is(err, errOverridden):
		return t.result, nil
	case err != nil:
		return nil, err
	case t.rounds() > 0:
		return t.conclude(ctx.Err() != nil), nil
	case ctx.Err() != nil:
		return nil, errors.New("interrupted before the first round ended")
	}
	return nil, fmt.Errorf("the first round did not end within the budget of %s; give the program less work "+
		"or raise --budget, and for a server name a --load command", plan.Budget)
}

func newTuning(plan Plan) *tuning {
	t := &tuning{Plan: plan, field: field{maxSlowdown: plan.MaxSlowdown}}
	for _, procs := range plan.values() {
		s := &series{procs: procs}
		s.Name = fmt.Sprintf("GOMAXPROCS=%d", procs)
		s.change.Env = []string{s.Name}
		s.Measure = func(ctx context.Context) (experiment.Sample, error) { return t.measure(ctx, s) }
		t.all = append(t.all, s)
		if t.standard == nil || procs <= plan.usable() {
			t.standard = s
		}
	}
	t.result = &report.Tuning{
		Schema:      report.Schema,
		Program:     plan.Name,
		Default:     t.standard.procs,
		CPUs:        plan.CPUs,
		Quota:       plan.Quota,
		MaxSlowdown: plan.MaxSlowdown,
		Clear:       true,
		Values:      []report.TuneValue{},
		Warnings:    []string{},
	}
	return t
}

// compete runs rounds until the answer is settled, or the budget or ctx ends.
func (t *tuning) compete(ctx context.Context) error {
	race := experiment.Race{Left: t.Budget, Progress: t.Progress}
	for race.Rounds < experiment.MaxRounds {
		var variants []*experiment.Variant
		for _, s := range t.running() {
			variants = append(variants, &s.Variant)
		}
		if len(variants) < 2 || race.Affords(variants) == 0 {
			return nil
		}
		finished, err := race.Round(ctx, variants)
		if !finished {
			return err
		}
		if !t.standard.Steady() {
			continue
		}
		if _, _, settled := t.judge(); settled {
			return nil
		}
		t.retireSlow()
	}
	return nil
}

func (t *tuning) measure(ctx context.Context, s *series) (experiment.Sample, error) {
	if s.retired {
		return nil, nil
	}
	sample, err := t.Measure(ctx, s.change)
	if err != nil {
		return nil, fmt.Errorf("with %s, %w", s.Name, err)
	}
	if actual := int(sample[actualProcs]); actual != 0 && actual != s.procs {
		t.result.Verdict = report.TuneOverridden
		t.result.OverriddenTo = actual
		t.warn("it was started with %s; remove its call of runtime.GOMAXPROCS, "+
			"or skip the call when that variable is set, and tune again", s.Name)
		return nil, errOverridden
	}
	if t.rounds() == 0 {
		t.skipHopeless(s, sample.Duration(wall))
	}
	return sample, nil
}

// skipHopeless is for the first round, which starts from the highest value. It keeps
// a parallel program on a large machine from spending the whole budget on one P.
func (t *tuning) skipHopeless(s *series, took time.Duration) {
	if s == t.standard {
		t.firstWall = took
		return
	}
	lower := t.all[:slices.Index(t.all, s)]
	farTooSlow := took.Seconds() > hopeless*(1+t.MaxSlowdown)*t.firstWall.Seconds()
	if len(lower) == 0 || t.firstWall < experiment.ShortRun || !farTooSlow {
		return
	}
	for _, s := range lower {
		s.retired = true
	}
	t.warn("values below %d were not tried, since that one is already far too slow", s.procs)
}

func (t *tuning) warn(format string, args ...any) {
	t.result.Warnings = append(t.result.Warnings, fmt.Sprintf(format, args...))
}

func (t *tuning) conclude(interrupted bool) *report.Tuning {
	r := t.result
	verdict, best, settled := t.judge()
	r.Verdict = verdict
	r.Recommended = best.procs
	r.Clear = settled
	r.Rounds = t.rounds()
	for _, s := range t.all {
		if len(s.Samples) > 0 {
			r.Values = append(r.Values, t.describe(s))
		}
	}
	switch {
	case settled:
	case interrupted:
		t.warn("interrupted before the answer was clear")
	case r.Rounds == experiment.MaxRounds:
		t.warn("the answer was not clear after %d rounds; use a quieter machine, or a longer run", r.Rounds)
	default:
		t.warn("the budget ended before the answer was clear; raise --budget, or use a quieter machine")
	}
	t.warnOfRuns()
	return r
}

func (t *tuning) describe(s *series) report.TuneValue {
	verdict := experiment.Judge(&s.Variant, &t.standard.Variant, confidence)
	return report.TuneValue{
		GOMAXPROCS:            s.procs,
		Runs:                  len(s.Samples),
		CPUSeconds:            s.typical(cpu),
		WallSeconds:           s.typical(wall),
		CPURatio:              *verdict.Ratios[cpu],
		WallRatio:             *verdict.Ratios[wall],
		MemoryRatio:           verdict.Ratios[experiment.Memory],
		P99Ratio:              verdict.Ratios[experiment.P99],
		TradeOff:              verdict.Outcome == report.Saves && verdict.LosesElsewhere(),
		QueueWaitP99Seconds:   s.wait(experiment.QueueWaitP99),
		QueueWaitTotalSeconds: s.wait(experiment.QueueWaitTotal),
	}
}

func (t *tuning) warnOfRuns() {
	length := time.Duration(t.standard.typical(wall).Mean * float64(time.Second))
	if length < experiment.ShortRun {
		t.warn("a run takes only %s, so start-up is much of what was measured; give it a second or more of work",
			units.Duration(length))
	}
	if t.paced() {
		t.warn("every run took the same time, so wall time cannot show a slowdown; " +
			"if a clock ends the run, check its throughput and latency, or give it a fixed amount of work")
	}
	for _, v := range t.result.Values {
		if v.GOMAXPROCS == t.result.Recommended && v.TradeOff && v.P99Ratio != nil && v.P99Ratio.Mean > 1 {
			t.warn("GOMAXPROCS=%d is a trade-off: the load's p99 is %s longer",
				v.GOMAXPROCS, units.Percent(v.P99Ratio.Mean-1))
		}
	}
	for _, s := range t.all {
		if t.mayDoLessWork(s) {
			t.warn("GOMAXPROCS=%d was passed over: its Ps were full, "+
				"so it may be cheaper only because it got less done", s.procs)
		}
	}
	if t.Quota > 0 && t.usable() < t.CPUs {
		t.warn("the cgroup allows %s of the %d CPUs; Go before 1.25 ignores that, "+
			"so set GOMAXPROCS there even to get the default", units.Number(t.Quota), t.CPUs)
	}
}
