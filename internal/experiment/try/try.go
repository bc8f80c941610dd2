// Package try measures what changes to a program save: those that its findings suggest,
// or one that the user brings. A change counts only if it is shown to do the same work.
//
// A trial has four steps:
//
//   - propose turns a diagnosis, or the user's flags, into candidates;
//   - build makes an executable of each;
//   - compete races them against the original, and compares what each run writes;
//   - check runs the slower checks on those that could be recommended.
package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/experiment/counts"
	"github.com/schedtax/schedtax/internal/experiment/output"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/rewrite"
	"github.com/schedtax/schedtax/internal/units"
)

// The default budget is a number of runs of the original, within limits. A server
// gets more, because its runs are noisier and its savings smaller.
const (
	budgetRuns       = 20
	serverBudgetRuns = 36
	leastBudget      = time.Minute
	mostBudget       = 15 * time.Minute
)

// A Plan says what to try, and on what.
type Plan struct {
	Target   launch.Target
	Workload experiment.Workload
	// Test runs the package's benchmarks. The workload's Args are then the flags of go test.
	Test bool
	// Brought is the user's own change. If it is empty, changes are derived from a diagnosis.
	Brought Brought
	// Only, if set, keeps the derived changes whose rule or description contains it.
	Only string
	// NoUpgrade forbids downloading and running later releases of dependencies.
	NoUpgrade bool
	// Check is a line for the shell that succeeds if the program works.
	Check string
	// IgnoreOutput matches text that may differ between the original's output and a change's.
	IgnoreOutput []*regexp.Regexp
	// Budget bounds the time of the timed runs. Zero chooses one.
	Budget time.Duration
	// Status is told of each step between rounds, and Progress of each run.
	Status   func(step string)
	Progress func(round int, name string)
}

// A candidate is one variant of the program, and what is known of it so far.
type candidate struct {
	report.Experiment
	change  experiment.Change
	variant experiment.Variant
	verdict experiment.Verdict

	// brought is set for the user's own change.
	brought bool
	// finding tells alternatives, which cure the same finding, from changes that add up.
	finding *report.Finding
	// rewrites made the change's files, and upgrades has the "module@version" of each upgrade that did.
	rewrites []rewrite.Change
	upgrades []string
	// followsLoad is set if it adds package procs.
	followsLoad bool
	// knownCosts are the trade-offs that it makes by design, whatever is measured.
	knownCosts []string

	// observations has what each of its runs wrote, and counts how often its statements ran in the counted runs.
	observations []observation
	counts       []counts.Counts
	counted      *countedBuild
	// delays has the p99 delay of each recorded run that served requests.
	delays   []float64
	recorded int
	// vouchedFor is set once the user's own check has shown that it works.
	vouchedFor bool
	// doubt, if set, says why it cannot be called a saving, although no check has proved it broken.
	doubt string
}

// reject gives the candidate an outcome that no measurement changes.
func (c *candidate) reject(outcome report.Outcome, reason string) {
	const maxLines = 12
	lines := strings.Split(reason, "\n")
	c.Outcome = outcome
	c.Reason = strings.Join(lines[:min(len(lines), maxLines)], "\n")
}

func (c *candidate) rejected() bool {
	return c.Outcome == report.Breaks || c.Outcome == report.DoesNotBuild
}

// A trial is one result in the making.
type trial struct {
	Plan
	*project
	runner *experiment.Runner
	race   experiment.Race
	reader output.Reader

	original   *candidate
	candidates []*candidate
	// combined is set once the likely winners have been joined in one candidate.
	combined bool
	// extended is set once the default budget has been raised.
	extended bool
	// loweredGOGC is set once a second, lower GOGC has been entered.
	loweredGOGC bool
	source      *rewrite.Source
	untried     []report.Untried
	// lastUntried is the finding that the last entry of untried is about.
	lastUntried *report.Finding
	warnings    []string

	// first is the original's first run, which sets how the others must end, and limit is how soon they must.
	first experiment.Run
	limit time.Duration
	// goTestArgs are the workload's Args as go test spells them, in a trial of benchmarks.
	goTestArgs []string

	instrumenter counts.Instrumenter
	races        raceBaseline
	// knownFailures holds the original's failing tests, by the packages that were tested.
	knownFailures map[string][]string
}

var errInterrupted = errors.New("interrupted before any change was measured")

// Run tries the changes until their outcomes are clear, the budget is spent or ctx ends.
// However it ends, the files that the program writes are left as a complete run of the original leaves them.
func Run(ctx context.Context, plan Plan) (result *report.Trial, err error) {
	t := &trial{Plan: plan, original: new(candidate), knownFailures: map[string][]string{}}
	t.original.Change = "the original"
	t.race.Progress = plan.Progress
	t.reader.Ignore = plan.IgnoreOutput
	t.project, err = openProject(ctx, plan.Target, plan.Test)
	if err != nil {
		return nil, orInterrupted(ctx, err)
	}
	defer t.close()
	t.runner, err = experiment.NewRunner(plan.Workload, t.sharedFolders()...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.runner.Close(t.Status)) }()

	if err := orInterrupted(ctx, t.prepare(ctx)); err != nil {
		return nil, err
	}
	if err := t.decide(ctx); err != nil && ctx.Err() == nil {
		return nil, err
	}
	return t.result(ctx.Err() != nil), nil
}

// decide races and checks the candidates. If a winner fails a check, those that it had outdone race again.
func (t *trial) decide(ctx context.Context) error {
	for {
		rounds := t.race.Rounds
		if err := t.compete(ctx); err != nil {
			return err
		}
		if err := t.check(ctx); err != nil || t.race.Rounds == rounds {
			return err
		}
	}
}

func orInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// prepare builds and runs the original, and builds the candidates.
func (t *trial) prepare(ctx context.Context) error {
	brought, err := t.bring(ctx)
	if err != nil {
		return err
	}
	t.build(ctx, t.original)
	if t.original.rejected() {
		when := ""
		if t.Brought.Against != "" {
			when = " at " + t.Brought.Against
		}
		return fmt.Errorf("%s does not build as it is%s:\n%s", t.name, when, t.original.Reason)
	}
	if t.Test {
		t.goTestArgs, t.runner.Args = testArgs(t.runner.Args)
		t.runner.Dir = t.main.Dir
	}
	if err := t.runFirst(ctx); err != nil {
		return err
	}
	if err := t.runCheck(ctx, t.original); err != nil {
		return fmt.Errorf("the --check command must pass without any change, but it failed: %w", err)
	}
	if brought != nil {
		t.enter(ctx, brought)
		return nil
	}
	return t.propose(ctx)
}

// runFirst learns how the original ends, what it writes and how long it takes. It also warms the caches.
func (t *trial) runFirst(ctx context.Context) error {
	t.Status("running the original")
	patience := cmp.Or(t.Budget, mostBudget) / 2
	began := time.Now()
	var err error
	t.first, err = t.runner.Run(ctx, t.original.change, patience)
	took := time.Since(began)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("one run took over %s, half of the budget; give the program less work or raise --budget, "+
			"and for a server name a --load command", units.Duration(patience))
	case err != nil:
		return err
	}
	t.limit = timeLimit(took)
	t.runner.Keep(t.original.change, took)
	switch exit := t.first.Exit; {
	case exit != "" && (t.Test || took < experiment.ShortRun || t.isServer()):
		said := cmp.Or(t.runner.Tail(experiment.Stderr), t.runner.Tail(experiment.Stdout))
		return fmt.Errorf("the program fails as it is (%s)%s", exit, said)
	case exit != "":
		t.warn("the original ends with %s, so each change must do the same", exit)
	case took < experiment.ShortRun:
		t.warn("a run takes only %s, so start-up is much of what was measured; give it a second or more of work",
			units.Duration(took))
	}
	t.noteFiles()
	t.original.variant.Took = took
	t.race.Left = t.budgetFor(took) - took
	t.Status(fmt.Sprintf("one run takes %s; the timed runs will take at most %s, and builds and checks come on top",
		units.Duration(took), t.race.Left.Round(time.Second)))
	if t.Test {
		return t.pinIterations()
	}
	return t.observe(t.original, t.first)
}

func (t *trial) budgetFor(run time.Duration) time.Duration {
	if t.Budget > 0 {
		return t.Budget
	}
	runs := time.Duration(budgetRuns)
	if t.isServer() {
		runs = serverBudgetRuns
	}
	return min(max(runs*run, leastBudget), mostBudget)
}

func (t *trial) isServer() bool { return t.Workload.Load.Command != "" }

func (t *trial) warn(format string, args ...any) {
	t.warnings = append(t.warnings, fmt.Sprintf(format, args...))
}
