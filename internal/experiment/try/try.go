// Package try measures what changes to a program save: those that its findings
// suggest, or one that the user brings. A change counts only if the program still behaves.
package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// The default budget is this many runs of the original, within these limits.
const (
	budgetRuns  = 30
	leastBudget = 90 * time.Second
	mostBudget  = 15 * time.Minute
)

// A Plan says what to try, and on what.
type Plan struct {
	Name   string
	Target launch.Target
	// Program says how to run each variant. Its Binary is not used.
	Program experiment.Program
	// Test runs the package's benchmarks. Program's Args are then the flags of go test.
	Test bool
	// Patch, Env and Against are the user's own change. With none, changes are derived.
	Patch, Against string
	Env            []string
	// Budget bounds the time spent running, but not building or testing. Zero chooses one.
	Budget time.Duration
	// Status is told of each step between rounds, and Progress of each run.
	Status   func(step string)
	Progress func(round int, name string)
}

// A trial is one result in the making.
type trial struct {
	Plan
	*workspace
	race     experiment.Race
	logs     experiment.Logs
	packages []goPackage
	// goArgs are Program's Args, as go test spells them if they are its flags.
	goArgs   []string
	original *change
	changes  []*change
	// first is the original's first run, which sets what the others must do, and limit is how soon.
	first               experiment.Sample
	limit, budget, left time.Duration
	noRace              bool
	warnings            []string
	// knownFailures holds the original's failing tests, by the folders that were tested.
	knownFailures map[string][]string
}

// Run tries the changes until their outcomes are clear, the budget is spent or ctx ends.
func Run(ctx context.Context, plan Plan) (*report.Trial, error) {
	temp, err := os.MkdirTemp("", "schedtax-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that you may write to", err)
	}
	defer os.RemoveAll(temp)
	t := &trial{Plan: plan, logs: experiment.Logs(temp), race: experiment.Race{Progress: plan.Progress}, original: new(change), knownFailures: map[string][]string{}}
	t.original.Change, t.Program.KeepStdout = "the original", true
	if t.workspace, err = openWorkspace(ctx, plan.Target, temp); err == nil {
		err = t.prepare(ctx)
	}
	if ctx.Err() != nil {
		return nil, errors.New("interrupted before any change was measured")
	}
	if err == nil {
		err = t.compete(ctx)
	}
	if err != nil {
		return nil, err
	}
	return t.result(ctx.Err() != nil), nil
}

// prepare builds the original and the changes.
func (t *trial) prepare(ctx context.Context) (err error) {
	var brought *change
	if t.Patch != "" || t.Against != "" || len(t.Env) > 0 {
		if brought, err = t.bring(ctx); err != nil {
			return err
		}
	}
	if t.packages, err = t.ownPackages(ctx, t.original.files); err != nil {
		return err
	}
	if named := slices.DeleteFunc(slices.Clone(t.packages), func(p goPackage) bool { return p.DepOnly }); len(named) != 1 {
		return fmt.Errorf("%s matches %d packages; name exactly one", t.Name, len(named))
	}
	if path := t.packages[len(t.packages)-1].ImportPath; path != "command-line-arguments" && t.Name == "." {
		t.Name = path
	}
	if !t.build(ctx, t.original) {
		return fmt.Errorf("%s does not build as it is%s:\n%s", t.Name, map[bool]string{true: " at " + t.Against}[t.Against != ""], t.original.Reason)
	}
	if t.goArgs = t.Program.Args; t.Test {
		t.goArgs, t.Program.Args = testArgs(t.goArgs)
		t.Program.Dir = t.packages[len(t.packages)-1].Dir
	}
	if err := t.runFirst(ctx); err != nil {
		return err
	}
	if brought != nil {
		t.add(ctx, brought)
		t.test(ctx, brought) // whatever it saves, its author needs to know that it breaks
		return nil
	}
	t.Status("diagnosing")
	diagnosis, err := t.diagnose(ctx, t.original)
	if err == nil {
		t.derive(ctx, diagnosis)
	}
	return err
}

// runFirst learns how the original ends, what it prints and how long it takes. It also warms the caches.
func (t *trial) runFirst(ctx context.Context) (err error) {
	t.Status("running the original")
	patience, began := cmp.Or(t.Budget, mostBudget)/3, time.Now()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	program := t.Program
	program.Binary = t.original.binary
	t.first, err = program.Run(ctx, t.logs)
	took := time.Since(began)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("one run took over %s, a third of the budget; give the program less work or raise --budget, and for a server name a --load command", units.Duration(patience))
	case err != nil:
		return err
	case t.first.Exit != "" && (t.Test || took < experiment.ShortRun || t.Program.Load.Command != ""):
		return fmt.Errorf("the program fails as it is (%s)%s", t.first.Exit, cmp.Or(t.logs.Tail("stderr"), t.logs.Tail("stdout")))
	case t.first.Exit != "":
		t.warn("the original ends with %s, so each change must do the same", t.first.Exit)
	case took < experiment.ShortRun:
		t.warn("a run takes only %s, so start-up is much of what was measured; give it a second or more of work", units.Duration(took))
	}
	t.original.outputs = []output{readOutput(t.logs)}
	t.budget = cmp.Or(t.Budget, min(max(budgetRuns*took, leastBudget), mostBudget))
	t.limit, t.left = timeLimit(took), t.budget-took
	t.Status(fmt.Sprintf("one run takes %s; the rest will take at most %s, and the time to build and test", units.Duration(took), t.left.Round(time.Second)))
	if t.Test {
		return t.pinIterations()
	}
	return nil
}

// build makes a change ready to be measured, and reports whether it is.
func (t *trial) build(ctx context.Context, c *change) bool {
	c.variant.Name = c.Change
	c.variant.Measure = func(ctx context.Context) (experiment.Sample, error) { return t.measure(ctx, c) }
	if c.Kind == "env" {
		c.binary = t.original.binary
	}
	if c.binary == "" && !c.rejected() {
		t.Status("building: " + c.Change)
		var err error
		if c.binary, err = t.workspace.build(ctx, c.files, t.Test); err != nil {
			c.reject(report.DoesNotBuild, err)
		}
	}
	return !c.rejected()
}

// compete measures the changes alone, then the winners together, and spends what is left on those still unclear.
func (t *trial) compete(ctx context.Context) error {
	// A slow program gets its first rounds, even if that leaves nothing for what follows.
	share := func(part float64, runs int) time.Duration {
		return min(t.left, max(time.Duration(part*float64(t.left)), time.Duration(runs)*t.first.Wall*11/10))
	}
	// Winners may show late, so the chance to combine them comes again as long as rounds fit.
	var all *change
	for done := -1; all == nil && done < t.race.Rounds && t.race.Rounds < experiment.MaxRounds; all = t.combine(ctx) {
		done = t.race.Rounds
		if err := t.rounds(ctx, t.changes, share(0.45, (fewestRounds-done)*(1+len(t.changes)))); err != nil || ctx.Err() != nil {
			return err
		}
	}
	if all != nil {
		// As many others as there is time for share the original's runs with it.
		room := int(t.left/(minRounds*max(t.first.Wall, time.Millisecond))) - 2
		others := slices.DeleteFunc(t.unsettled(), func(c *change) bool { return c == all })
		racing := append(others[:max(min(room, len(others)), 0)], all)
		if err := t.rounds(ctx, racing, share(0.7, minRounds*(1+len(racing)))); err != nil {
			return err
		}
	}
	// What is too little for a round of them all may still settle the best.
	for n := len(t.unsettled()); n > 0 && ctx.Err() == nil; n-- {
		best := t.unsettled()
		if err := t.rounds(ctx, best[:min(n, len(best))], t.left); err != nil {
			return err
		}
	}
	return nil
}

// unsettled returns the changes that need more rounds, best first.
func (t *trial) unsettled() []*change {
	open := slices.DeleteFunc(slices.Clone(t.changes), func(c *change) bool { return c.variant.Retired })
	slices.SortStableFunc(open, bySaving)
	return open
}

func variants(changes []*change) (all []*experiment.Variant) {
	for _, c := range changes {
		all = append(all, &c.variant)
	}
	return all
}

// rounds races some changes against the original, and then tests those that save.
func (t *trial) rounds(ctx context.Context, changes []*change, budget time.Duration) error {
	if len(t.original.delays) > 0 && t.race.Rounds >= fewestRounds {
		budget = min(budget, t.left-2*t.first.Wall) // the winners' delay is still to be recorded
	}
	began := time.Now()
	timed, cancel := context.WithTimeout(ctx, t.left)
	defer cancel()
	err := t.race.Run(timed, variants(append([]*change{t.original}, changes...)), budget, func() bool {
		t.judge(true)
		return false // the race ends when every change has retired
	})
	t.left -= time.Since(began)
	t.judge(false)
	for _, c := range t.changes {
		if c.Outcome == report.Saves {
			t.test(ctx, c)
		}
		if c.Outcome == report.Saves || c.brought {
			t.measureDelay(ctx, c)
		}
	}
	return err
}

func (t *trial) warn(format string, args ...any) {
	t.warnings = append(t.warnings, fmt.Sprintf(format, args...))
}
