package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// The intervals are looked at after every round, so at 95% one would too often exclude zero by chance.
	confidence = 0.99
	// fewestRounds are enough to drop a change, or to put it in a combination.
	fewestRounds = 3
	// A change is clear after this many rounds, once its interval is this narrow.
	minRounds = 4
	narrow    = 0.12
	// marginal is how near to zero an interval may end and still be chance.
	marginal = 0.05
	// slower is how much more wall time makes a saving a trade.
	slower = 0.05
)

var outcomeOrder = []report.Outcome{report.Saves, report.NoChange, report.Costs, report.Breaks, report.DoesNotBuild}

func timeLimit(original time.Duration) time.Duration { return 4*original + 3*time.Second }

// measure runs a change once, and rejects it if it misbehaves.
func (t *trial) measure(ctx context.Context, c *change) (experiment.Sample, error) {
	program := t.Program
	program.Binary, program.Env = c.binary, c.env
	limit := t.limit
	if c == t.original {
		limit *= 4 // the machine may have grown busy, and then the changes get longer too
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	began := time.Now()
	sample, err := program.Run(limited, t.logs)
	if c == t.original {
		t.limit = max(t.limit, timeLimit(time.Since(began)))
	}
	// A machine that has grown busy would pass for a deadlock, so the original must show that it has not.
	if limited.Err() != nil && c != t.original {
		if _, err := t.measure(ctx, t.original); err != nil {
			return sample, err
		} else if t.limit > limit*3/2 {
			return t.measure(ctx, c)
		}
	}
	switch {
	case ctx.Err() != nil:
		return sample, ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("it did not end within %s, where the original took %s", units.Duration(limit), units.Duration(t.first.Wall))
	case sample.Exit != t.first.Exit:
		err = fmt.Errorf("it ended with %s%s", cmp.Or(sample.Exit, "success, unlike the original"), t.logs.Tail("stderr"))
	}
	switch {
	case err == nil && !t.Test:
		c.outputs = append(c.outputs, readOutput(t.logs))
	case err != nil && c == t.original:
		return sample, fmt.Errorf("the original must behave the same in every run, but in a later one %w", err)
	case err != nil:
		c.reject(report.Breaks, err)
	}
	return sample, nil
}

// judge brings each change's outcome up to date, and may retire those that need no more rounds.
func (t *trial) judge(retire bool) {
	for _, c := range t.changes {
		if c.Rounds = len(c.variant.Runs); c.Rounds == 0 || c.rejected() && !c.differs {
			continue
		}
		// The original's later runs may yet show that it varies too.
		err := t.difference(c)
		if c.differs = err != nil; c.differs {
			c.reject(report.Breaks, err)
			continue
		}
		cpu, wall := t.ratio(c, experiment.CPU, confidence), t.ratio(c, experiment.Wall, confidence)
		c.Reason, c.Outcome, c.WallRatio = "", outcome(cpu, c.Rounds), &wall
		c.Saving = &report.Saving{Share: 1 - cpu.Mean, Low: 1 - cpu.High, High: 1 - cpu.Low}
		if c.Rounds == 1 {
			c.Saving.Low, c.Saving.High = min(c.Saving.Share, -1), 1 // one round shows no spread
		}
		c.Slower = c.Outcome == report.Saves && (wall.Differs(slower) && wall.Mean > 1 || wall.Mean > 1+3*slower)
		// A lucky streak can lift an interval just clear of zero, so such a result must last for longer.
		wanted := narrow
		if c.Outcome != report.NoChange && cpu.High > 1-marginal && cpu.Low < 1+marginal {
			wanted /= 2
		}
		c.Clear = c.Rounds >= minRounds && (cpu.High-cpu.Low <= wanted || cpu.Low > 1+narrow)
		// The budget goes to the derived changes that may still win.
		outdone := slices.ContainsFunc(t.changes, func(other *change) bool {
			if other == c || other.Outcome != report.Saves || other.Traded() {
				return false
			} else if c.Kind == "combined" {
				return c.Rounds >= minRounds && other.Saving.Share > c.Saving.Share
			}
			mayAddToIt := c.Outcome != report.Saves && c.finding != nil && c.finding != other.finding
			return !mayAddToIt && other.Saving.Low > c.Saving.High
		})
		hopeless := (c.Rule != "" || c.Kind == "combined") && c.Rounds >= fewestRounds && (cpu.Mean > 1 || outdone)
		c.variant.Retired = c.variant.Retired || retire && (c.Clear || hopeless)
	}
}

func (t *trial) ratio(c *change, read experiment.Reading, confidence float64) report.Estimate {
	return c.variant.RatioAmong(variants(t.changes), &t.original.variant, read, confidence)
}

// difference returns what a change's runs do that the original's never did, or nil.
func (t *trial) difference(c *change) error {
	if _, same := compareOutputs(t.original.outputs, c.outputs); !same {
		return errors.New("its output differs from the original's" + example(t.original.outputs, c.outputs))
	}
	// A server may race with the signal that stops it, so one odd ending proves nothing.
	odd := slices.DeleteFunc(slices.Clone(c.variant.Runs), func(run experiment.Sample) bool {
		return slices.ContainsFunc(t.original.variant.Runs, func(usual experiment.Sample) bool { return usual.Shutdown == run.Shutdown })
	})
	if 2*len(odd) > len(c.variant.Runs) && odd[0].Shutdown != "" && t.first.Shutdown != "" && odd[0].Shutdown != t.first.Shutdown {
		return fmt.Errorf("asked to stop, it ended with %s, and the original with %s", odd[0].Shutdown, t.first.Shutdown)
	}
	return nil
}

func outcome(cpu report.Estimate, rounds int) report.Outcome {
	switch {
	case rounds < 2 || !cpu.Differs(experiment.Negligible):
		return report.NoChange
	case cpu.Mean < 1:
		return report.Saves
	}
	return report.Costs
}

// ranked returns the changes that have an outcome, best first.
func (t *trial) ranked() []*change {
	ranked := slices.DeleteFunc(slices.Clone(t.changes), func(c *change) bool { return c.Outcome == "" })
	slices.SortStableFunc(ranked, func(a, b *change) int {
		return cmp.Or(slices.Index(outcomeOrder, a.Outcome)-slices.Index(outcomeOrder, b.Outcome), bySaving(a, b))
	})
	return ranked
}

// bySaving puts the larger saving first.
func bySaving(a, b *change) int {
	return cmp.Compare(cmp.Or(b.Saving, &report.Saving{}).Share, cmp.Or(a.Saving, &report.Saving{}).Share)
}

func (t *trial) result(interrupted bool) *report.Trial {
	r := &report.Trial{
		Schema: report.Schema, Program: t.Name, PatchDir: t.root, Interrupted: interrupted,
		CPUSeconds: t.first.CPU.Seconds(), WallSeconds: t.first.Wall.Seconds(), Experiments: []report.Experiment{},
		DelayP99Seconds: t.original.delay(),
	}
	if v := &t.original.variant; len(v.Runs) > 0 {
		r.CPUSeconds, r.WallSeconds = v.Typical(experiment.CPU, confidence).Mean, v.Typical(experiment.Wall, confidence).Mean
	}
	for _, c := range t.ranked() {
		r.Experiments = append(r.Experiments, t.describe(c))
	}
	ended := map[bool]string{true: "the interrupt came", false: "the budget ended"}[interrupted]
	var unclear []string
	for i, c := range t.ranked() {
		if c.Outcome == report.NoChange && !c.Clear && !c.variant.Retired {
			unclear = append(unclear, strconv.Itoa(i+1))
		}
	}
	if len(unclear) > 0 {
		t.warn("%s too soon to tell whether these rows save or cost: %s", ended, strings.Join(unclear, ", "))
	}
	for _, c := range t.changes {
		if c.Outcome == "" {
			t.warn("%s before this was measured: %s", ended, c.Change)
		}
	}
	r.Warnings = append([]string{}, t.warnings...)
	return r
}

// describe adds what was and was not checked.
func (t *trial) describe(c *change) report.Experiment {
	e := c.Experiment
	e.Cautions, e.Commands = append([]string{}, e.Cautions...), append([]string{}, e.Commands...)
	if e.Checked, e.Unchecked = []string{}, []string{}; c.rejected() {
		e.Saving, e.WallRatio, e.Slower, e.Clear = nil, nil, false, true
		return e
	}
	if e.DelayP99Seconds = c.delay(); e.DelayP99Seconds == nil && t.original.delay() != nil {
		e.Unchecked = append(e.Unchecked, "the delay of requests")
	}
	e.Checked = append(e.Checked, "the time limit", "the exit code")
	if t.Program.Load.Command != "" {
		e.Checked = append(e.Checked, "the load's exit code")
	}
	if checked, _ := compareOutputs(t.original.outputs, c.outputs); checked != "" && len(t.original.outputs[0].lines) > 0 {
		e.Checked = append(e.Checked, checked)
	} else if !t.Test {
		e.Unchecked = append(e.Unchecked, "the output: the original has none that repeats, so the same work is assumed")
	}
	if !c.tested {
		e.Unchecked = append(e.Unchecked, "tests and races")
	}
	e.Checked, e.Unchecked = append(e.Checked, c.Checked...), append(e.Unchecked, c.Unchecked...)
	return e
}
