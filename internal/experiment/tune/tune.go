package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/units"
)

const (
	// Past this many rounds, the intervals hardly narrow.
	maxRounds = 40
	// A busy neighbour can sway a few short rounds alike, so nothing is decided
	// before this many rounds or this much time.
	steadyRounds = 10
	steadyTime   = 15 * time.Second
	// Below a value that is this many times slower than it may be, none is tried.
	hopeless = 2.5
	// In a shorter run, start-up is much of what is measured.
	shortRun = 200 * time.Millisecond
)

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
	Measure func(ctx context.Context, procs int) (Sample, error)
	// Progress, if set, is called before each run.
	Progress func(round, procs int)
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

// A tuning is one Result in the making.
type tuning struct {
	Plan
	field
	result *Result
}

// Run measures the values in interleaved rounds until the answer is clear, the
// budget is spent or ctx ends. An unfinished round is left out.
func Run(ctx context.Context, plan Plan) (*Result, error) {
	t := newTuning(plan)
	if len(t.all) == 1 {
		t.result.Verdict, t.result.Recommended, t.result.Clear = NoDifference, t.standard.procs, true
		t.warn("only one CPU can be used here, so nothing was run; name values with --procs to try them anyway")
		return t.result, nil
	}
	start := time.Now()
	deadline := start.Add(plan.Budget)
	timed, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for took := time.Duration(0); t.rounds() < maxRounds && took < time.Until(deadline); {
		began := time.Now()
		if err := t.round(timed); timed.Err() != nil {
			break
		} else if err != nil {
			return nil, err
		}
		if t.result.Verdict == Overridden {
			return t.result, nil
		}
		took = time.Since(began)
		if t.rounds() < steadyRounds && time.Since(start) < steadyTime {
			continue
		}
		if _, _, settled := t.judge(); settled {
			break
		}
		t.retireSlow()
	}
	switch {
	case t.rounds() > 0:
		return t.conclude(ctx.Err() != nil), nil
	case ctx.Err() != nil:
		return nil, errors.New("interrupted before the first round ended")
	}
	return nil, fmt.Errorf("the first round did not end within the budget of %s; give the program less work or raise --budget, and for a server name a --load command", plan.Budget)
}

func newTuning(plan Plan) *tuning {
	t := &tuning{Plan: plan, field: field{maxSlowdown: plan.MaxSlowdown}}
	for _, procs := range plan.values() {
		s := &series{procs: procs}
		t.all = append(t.all, s)
		if t.standard == nil || procs <= plan.usable() {
			t.standard = s
		}
	}
	t.result = &Result{
		Schema: Schema, Program: plan.Name, Default: t.standard.procs, CPUs: plan.CPUs, Quota: plan.Quota,
		MaxSlowdown: plan.MaxSlowdown, Values: []Value{}, Warnings: []string{},
	}
	return t
}

// round runs each value once. The order turns round each time, so that none
// always runs first; the first round starts from the top.
func (t *tuning) round(ctx context.Context) error {
	order := t.running()
	if t.rounds()%2 == 0 {
		slices.Reverse(order)
	}
	samples := map[*series]Sample{}
	for i, s := range order {
		if t.Progress != nil {
			t.Progress(t.rounds()+1, s.procs)
		}
		sample, err := t.Measure(ctx, s.procs)
		if err != nil {
			return fmt.Errorf("with GOMAXPROCS=%d, %w", s.procs, err)
		}
		if sample.Procs != 0 && sample.Procs != s.procs {
			t.result.Verdict, t.result.OverriddenTo, t.result.Clear = Overridden, sample.Procs, true
			t.warn("it was started with GOMAXPROCS=%d; remove its call of runtime.GOMAXPROCS, or skip the call when that variable is set, and tune again", s.procs)
			return nil
		}
		samples[s] = sample
		if base, ok := samples[t.standard]; ok && t.rounds() == 0 && t.isHopeless(sample, base) {
			t.skip(order[i+1:], s)
			break
		}
	}
	for s, sample := range samples {
		s.runs = append(s.runs, sample)
	}
	return nil
}

func (t *tuning) isHopeless(sample, base Sample) bool {
	return base.Wall >= shortRun && sample.Wall.Seconds() > hopeless*(1+t.MaxSlowdown)*base.Wall.Seconds()
}

// skip keeps a parallel program on a large machine from spending the budget on one P.
func (t *tuning) skip(lower []*series, slow *series) {
	for _, s := range lower {
		s.retired = true
	}
	if len(lower) > 0 {
		t.warn("values below %d were not tried, since that one is already far too slow", slow.procs)
	}
}

func (t *tuning) warn(format string, args ...any) {
	t.result.Warnings = append(t.result.Warnings, fmt.Sprintf(format, args...))
}

func (t *tuning) conclude(interrupted bool) *Result {
	r := t.result
	verdict, best, settled := t.judge()
	r.Verdict, r.Recommended, r.Clear, r.Rounds = verdict, best.procs, settled, t.rounds()
	for _, s := range t.all {
		if len(s.runs) == 0 {
			continue
		}
		r.Values = append(r.Values, Value{
			GOMAXPROCS: s.procs, Runs: len(s.runs),
			CPUSeconds: s.typical(cpu), WallSeconds: s.typical(wall),
			CPURatio: s.ratio(t.standard, cpu), WallRatio: s.ratio(t.standard, wall),
			QueueWaitP99Seconds:   s.wait(func(run Sample) *time.Duration { return run.WaitP99 }),
			QueueWaitTotalSeconds: s.wait(func(run Sample) *time.Duration { return run.WaitTotal }),
		})
	}
	switch {
	case settled:
	case interrupted:
		t.warn("interrupted before the answer was clear")
	case r.Rounds == maxRounds:
		t.warn("the answer was not clear after %d rounds; use a quieter machine, or a longer run", maxRounds)
	default:
		t.warn("the budget ended before the answer was clear; raise --budget, or use a quieter machine")
	}
	t.warnOfRuns()
	return r
}

func (t *tuning) warnOfRuns() {
	if length := time.Duration(t.standard.typical(wall).Mean * float64(time.Second)); length < shortRun {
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
