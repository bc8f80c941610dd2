// Package tune finds the cheapest GOMAXPROCS by running a program at each value.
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
	Measure func(ctx context.Context, procs int) (experiment.Sample, error)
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
	t := &tuning{Plan: plan, field: field{maxSlowdown: plan.MaxSlowdown}}
	var variants []*experiment.Variant
	for _, procs := range plan.values() {
		s := &series{procs: procs}
		s.Name = fmt.Sprintf("GOMAXPROCS=%d", procs)
		s.Measure = func(ctx context.Context) (experiment.Sample, error) { return t.measure(ctx, s) }
		t.all, variants = append(t.all, s), append(variants, &s.Variant)
		if t.standard == nil || procs <= plan.usable() {
			t.standard = s
		}
	}
	t.result = &report.Tuning{
		Schema: report.Schema, Program: plan.Name, Default: t.standard.procs, CPUs: plan.CPUs, Quota: plan.Quota,
		MaxSlowdown: plan.MaxSlowdown, Clear: true, Values: []report.TuneValue{}, Warnings: []string{},
	}
	if len(t.all) == 1 {
		t.result.Verdict, t.result.Recommended = report.TuneNoDifference, t.standard.procs
		t.warn("only one CPU can be used here, so nothing was run; name values with --procs to try them anyway")
		return t.result, nil
	}
	race := experiment.Race{Progress: plan.Progress}
	timed, cancel := context.WithTimeout(ctx, plan.Budget)
	defer cancel()
	err := race.Run(timed, variants, plan.Budget, func() bool {
		_, _, settled := t.judge()
		if !settled {
			t.retireSlow()
		}
		return settled
	})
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
	return nil, fmt.Errorf("the first round did not end within the budget of %s; give the program less work or raise --budget, and for a server name a --load command", plan.Budget)
}

func (t *tuning) measure(ctx context.Context, s *series) (experiment.Sample, error) {
	sample, err := t.Measure(ctx, s.procs)
	switch lower := t.all[:slices.Index(t.all, s)]; {
	case err != nil:
		return sample, fmt.Errorf("with %s, %w", s.Name, err)
	case sample.Procs != 0 && sample.Procs != s.procs:
		t.result.Verdict, t.result.OverriddenTo = report.TuneOverridden, sample.Procs
		t.warn("it was started with %s; remove its call of runtime.GOMAXPROCS, or skip the call when that variable is set, and tune again", s.Name)
		return sample, errOverridden
	case t.rounds() > 0:
	case s == t.standard:
		t.firstWall = sample.Wall
	// The first round starts from the top, so that a parallel program on a large machine does not spend the budget on one P.
	case len(lower) > 0 && t.firstWall >= experiment.ShortRun && sample.Wall.Seconds() > hopeless*(1+t.MaxSlowdown)*t.firstWall.Seconds():
		for _, s := range lower {
			s.Retired = true
		}
		t.warn("values below %d were not tried, since that one is already far too slow", s.procs)
	}
	return sample, nil
}

func (t *tuning) warn(format string, args ...any) {
	t.result.Warnings = append(t.result.Warnings, fmt.Sprintf(format, args...))
}

func (t *tuning) conclude(interrupted bool) *report.Tuning {
	r := t.result
	verdict, best, settled := t.judge()
	r.Verdict, r.Recommended, r.Clear, r.Rounds = verdict, best.procs, settled, t.rounds()
	for _, s := range t.all {
		if len(s.Runs) > 0 {
			r.Values = append(r.Values, report.TuneValue{
				GOMAXPROCS: s.procs, Runs: len(s.Runs), CPUSeconds: s.typical(cpu), WallSeconds: s.typical(wall),
				CPURatio: s.ratio(t.standard, cpu), WallRatio: s.ratio(t.standard, wall),
				QueueWaitP99Seconds:   s.wait(func(run experiment.Sample) *time.Duration { return run.WaitP99 }),
				QueueWaitTotalSeconds: s.wait(func(run experiment.Sample) *time.Duration { return run.WaitTotal }),
			})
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

func (t *tuning) warnOfRuns() {
	if length := time.Duration(t.standard.typical(wall).Mean * float64(time.Second)); length < experiment.ShortRun {
		t.warn("a run takes only %s, so start-up is much of what was measured; give it a second or more of work", units.Duration(length))
	}
	if t.paced() {
		t.warn("every run took the same time, so wall time cannot show a slowdown; if a clock ends the run, check its throughput and latency, or give it a fixed amount of work")
	}
	for _, s := range t.all {
		if t.mayDoLessWork(s) {
			t.warn("GOMAXPROCS=%d was passed over: its Ps were full, so it may be cheaper only because it got less done", s.procs)
		}
	}
	if t.Quota > 0 && t.usable() < t.CPUs {
		t.warn("the cgroup allows %s of the %d CPUs; Go before 1.25 ignores that, so set GOMAXPROCS there even to get the default", units.Number(t.Quota), t.CPUs)
	}
}
