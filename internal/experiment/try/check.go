package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/experiment/output"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	// maxUnclearChecked bounds the time that is spent on checking changes which may well save nothing.
	maxUnclearChecked = 2
	// checkLimit is how long the user's check may take.
	checkLimit = 15 * time.Minute
)

// check runs the checks that are too slow for every round, on the candidates that could be recommended.
// The user's own change gets them whatever it saves, since its author needs to know if it breaks.
func (t *trial) check(ctx context.Context) error {
	unclear := 0
	for _, c := range t.ranked() {
		if c.rejected() || ctx.Err() != nil {
			continue
		}
		if !c.brought && c.outcome() != report.Saves {
			if !t.mayWin(c) || unclear == maxUnclearChecked {
				continue
			}
			unclear++
		}
		if c.PassedChecks {
			continue
		}
		if err := t.checkOne(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// mayWin reports whether a candidate is undecided, and could still be the one to use.
func (t *trial) mayWin(c *candidate) bool {
	least := -experiment.Negligible
	if c.isTradeOff() {
		least = report.FindingThreshold
	}
	return c.outcome() == report.Unclear && c.saving() > least && !t.loses(c)
}

// loses reports whether an alternative to a candidate has passed its checks as a plain win, and saves more.
func (t *trial) loses(c *candidate) bool {
	return slices.ContainsFunc(t.candidates, func(other *candidate) bool {
		wins := other.PassedChecks && other.isPlainWin()
		return wins && other.saving() > c.saving() && (other.finding == c.finding || c.isTradeOff())
	})
}

// checkOne runs the checks from the quickest to the slowest, and stops at the first that fails.
func (t *trial) checkOne(ctx context.Context, c *candidate) error {
	type check func(context.Context, *candidate) error
	checks := []check{t.checkOutput, t.checkCommand, t.checkWork, t.checkRaces, t.checkTests, t.checkBurst}
	if t.Test {
		// The tests of a package are the evidence for its benchmarks, so they come first.
		checks = []check{t.checkCommand, t.checkRaces, t.checkTests, t.checkWork}
	}
	for _, check := range checks {
		if err := cmp.Or(check(ctx, c), ctx.Err()); err != nil {
			// A check that was cut short proves nothing.
			c.Outcome = ""
			c.Reason = ""
			return err
		}
		if c.rejected() {
			return nil
		}
	}
	c.PassedChecks = true
	if c.saving() > 0 {
		t.buildSettingsIn(ctx, c)
	}
	// A recording takes a build with the probe, which is worth it only for a change that may be used.
	if c.saving() > 0 && (t.isServer() || t.tool != nil && c.outcome() == report.Saves) {
		t.recordDelay(ctx, c)
	}
	return nil
}

// checkOutput settles whether a candidate writes what the original does, with more runs if the rounds were too few.
func (t *trial) checkOutput(ctx context.Context, c *candidate) error {
	originals, changes := t.runsToProve()
	runs := t.compareRuns(c)
	for !c.rejected() && (runs.runs == 0 || runs.inResult != "" || runs.suspect()) {
		next := c
		if runs.runs >= changes && runs.originals >= originals {
			break
		} else if runs.runs >= changes || runs.runs > 0 && runs.originals < 2*runs.runs {
			next = t.original
		}
		t.Status("comparing the output once more: " + next.Change)
		if _, err := t.measure(ctx, next); err != nil {
			return err
		}
		runs = t.compareRuns(c)
	}
	switch {
	case c.rejected():
	case t.proves(runs):
		c.reject(report.Breaks, runs.difference)
	case runs.inResult != "":
		c.doubt = fmt.Sprintf("in %d of its %d runs, %s", runs.differing, runs.runs, runs.inResult)
	case !t.isServer() && t.reordersOutput(c):
		c.Cautions = append(c.Cautions, "in some runs it prints the same lines in another order; "+
			"the program leaves that order to timing, so the original could do so too")
	}
	return nil
}

func (t *trial) checkCommand(ctx context.Context, c *candidate) error {
	if t.Check == "" {
		return nil
	}
	err := t.runCheck(ctx, c)
	switch {
	case errors.Is(err, experiment.ErrPrepare):
		return err
	case err != nil:
		c.reject(report.Breaks, "the --check command failed: "+err.Error())
	default:
		c.Checked = append(c.Checked, "your --check command")
		c.vouchedFor = true
	}
	return nil
}

// runCheck runs a candidate, and then the user's check, while a server is still up and before any file is put back.
func (t *trial) runCheck(ctx context.Context, c *candidate) error {
	if t.Check == "" {
		return nil
	}
	t.Status("running your check: " + c.Change)
	env := []string{"SCHEDTAX_BINARY=" + c.change.Binary, "SCHEDTAX_STDOUT=" + t.runner.Path(experiment.Stdout)}
	if t.tool != nil {
		tool, err := t.toolFor(ctx, c.change)
		if err != nil {
			return err
		}
		// With these flags, a go command in the check sees the changed source.
		flags := []string{tool.GOFLAGS}
		for _, flag := range tool.Flags {
			flags = append(flags, quoteForGOFLAGS(flag))
		}
		env = append(env, "GOFLAGS="+strings.TrimSpace(strings.Join(flags, " ")))
	}
	return t.runner.RunAndCheck(ctx, c.change, t.limit+checkLimit, t.Check, env)
}

func quoteForGOFLAGS(flag string) string {
	switch {
	case strings.Contains(flag, "'"):
		return `"` + flag + `"`
	case strings.Contains(flag, " "):
		return "'" + flag + "'"
	}
	return flag
}

// checkWork decides whether anything shows that a candidate does the original's work.
func (t *trial) checkWork(ctx context.Context, c *candidate) error {
	e := evidence{
		server:   t.isServer(),
		settings: t.onlyTunesRuntime(c),
		derived:  !c.brought && t.changesSource(c),
		retimes:  len(c.knownCosts) > 0 || c.followsLoad,
	}
	e.output, _ = t.outputEvidence()
	if c.vouchedFor {
		e.output = output.Substantial
	}
	// Counting takes a build, which a setting can do without if its output already speaks for it.
	if !e.settings || e.output < output.Substantial {
		if err := t.compareCounts(ctx, c, &e); err != nil {
			return err
		}
	}
	finding := e.weigh()
	switch {
	case finding.breaks != "":
		c.reject(report.Breaks, finding.breaks)
	case finding.caution != "":
		c.Cautions = append(c.Cautions, finding.caution)
	}
	c.doubt = cmp.Or(c.doubt, finding.doubt)
	if e.counts != nil && e.counts.Agreeing > 0 && finding == (workFinding{}) {
		c.Checked = append(c.Checked, fmt.Sprintf("how often unchanged code ran (%d of %d steady counts agree)",
			e.counts.Agreeing, e.counts.Agreeing+e.counts.Differing))
	}
	return nil
}
