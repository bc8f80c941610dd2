package try

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

var outcomeOrder = []report.Outcome{
	report.Saves, report.Unverified, report.Unclear, report.NoChange, report.Costs, report.Breaks, report.DoesNotBuild,
}

// outcome is the verdict on CPU, unless a check overrules it. It is empty for a candidate that has not run.
func (c *candidate) outcome() report.Outcome {
	if c.rejected() {
		return c.Outcome
	}
	return c.verdict.Outcome
}

// ranked returns the candidates that have an outcome, best first. A plain win comes before any trade-off.
func (t *trial) ranked() []*candidate {
	// The user's own change is checked even if the budget allowed it no round.
	unmeasured := func(c *candidate) bool { return c.outcome() == "" && !c.brought }
	ranked := slices.DeleteFunc(slices.Clone(t.candidates), unmeasured)
	slices.SortStableFunc(ranked, func(a, b *candidate) int {
		byRank := rank(a.outcome(), a.isTradeOff()) - rank(b.outcome(), b.isTradeOff())
		return cmp.Or(byRank, cmp.Compare(b.saving(), a.saving()))
	})
	return ranked
}

func rank(outcome report.Outcome, tradeOff bool) int {
	position := 2 * slices.Index(outcomeOrder, outcome)
	if tradeOff {
		position++
	}
	return position
}

func (t *trial) result(interrupted bool) *report.Trial {
	r := &report.Trial{
		Schema:      report.Schema,
		Program:     t.name,
		PatchDir:    t.root,
		Interrupted: interrupted,
		CPUSeconds:  t.typical(experiment.CPU),
		WallSeconds: t.typical(experiment.Wall),
		MemoryBytes: int64(t.typical(experiment.Memory)),
		Experiments: []report.Experiment{},
		Untried:     append([]report.Untried{}, t.untried...),
	}
	if t.loadPrintsP99() {
		r.P99Source = report.P99FromLoad
		r.DelayP99Seconds = new(t.typical(experiment.P99))
	} else if len(t.original.delays) > 0 {
		r.P99Source = report.P99FromRecording
		r.DelayP99Seconds = new(slices.Min(t.original.delays))
	}
	drift, serious := t.drift()
	if drift != "" {
		t.warn("%s; %s", drift, resetAdvice)
	}
	ended := "the budget ended"
	if interrupted {
		ended = "the interrupt came"
	}
	for _, c := range t.ranked() {
		if serious {
			c.doubt = drift + ", so they do not all do the same work"
		}
		if c.outcome() != "" {
			r.Experiments = append(r.Experiments, t.describe(c, r))
		}
	}
	slices.SortStableFunc(r.Experiments, func(a, b report.Experiment) int {
		return rank(a.Outcome, a.TradeOff) - rank(b.Outcome, b.TradeOff)
	})
	putSimplestWinFirst(r.Experiments)
	for _, c := range t.candidates {
		if c.outcome() == "" {
			t.warn("%s before this was measured: %s", ended, c.Change)
		}
	}
	r.Warnings = append([]string{}, t.warnings...)
	return r
}

// putSimplestWinFirst moves the change to recommend to the front of a ranked list. It passes over a combination
// that does little better than one part, and a change with a caution that does little better than one without.
func putSimplestWinFirst(ranked []report.Experiment) {
	for i, e := range ranked {
		if !e.IsPlainWin() {
			return
		}
		first := ranked[0]
		simpler := first.Kind == report.KindCombined || len(first.Cautions) > 0 && len(e.Cautions) == 0
		if simpler && e.Saving.Share > first.Saving.Share-report.FindingThreshold {
			copy(ranked[1:], ranked[:i])
			ranked[0] = e
		}
	}
}

// typical returns a metric of the original, from its first run if no round was finished.
func (t *trial) typical(metric experiment.Metric) float64 {
	if typical := t.original.variant.Typical(metric, confidence); typical != nil {
		return typical.Mean
	}
	return t.first.Sample[metric]
}

// describe returns all that is known of a candidate.
func (t *trial) describe(c *candidate, r *report.Trial) report.Experiment {
	e := c.Experiment
	e.Rounds = c.verdict.Rounds
	e.Clear = c.rejected() || c.verdict.Settled
	// JSON gets an empty list, and not null.
	e.Cautions = append([]string{}, e.Cautions...)
	e.Commands = append([]string{}, e.Commands...)
	e.Checked = []string{}
	e.Unchecked = []string{}
	e.Costs = []string{}
	if c.rejected() {
		return e
	}
	cpu := c.verdict.Ratios[experiment.CPU]
	e.Saving = &report.Saving{Share: 1 - cpu.Mean, Low: 1 - cpu.High, High: 1 - cpu.Low}
	if e.Rounds == 1 {
		// One round shows no spread.
		e.Saving.Low = min(e.Saving.Share, -1)
		e.Saving.High = 1
	}
	e.WallRatio = c.verdict.Ratios[experiment.Wall]
	e.MemoryRatio = c.verdict.Ratios[experiment.Memory]
	e.P99Ratio = c.verdict.Ratios[experiment.P99]
	if e.P99Ratio != nil && r.P99Source == report.P99FromLoad {
		e.DelayP99Seconds = new(*r.DelayP99Seconds * e.P99Ratio.Mean)
	} else if len(c.delays) > 0 && r.DelayP99Seconds != nil {
		e.DelayP99Seconds = new(slices.Min(c.delays))
	}
	e.Outcome = c.verdict.Outcome
	t.addCosts(c, &e, r)
	t.addChecks(c, &e, r)
	return e
}

func (t *trial) addCosts(c *candidate, e *report.Experiment, r *report.Trial) {
	e.Slower = c.verdict.Worse[experiment.Wall]
	if e.Slower {
		e.Costs = append(e.Costs, fmt.Sprintf("it takes %s longer", units.Percent(e.WallRatio.Mean-1)))
	}
	if c.verdict.Worse[experiment.Memory] {
		after := int64(float64(r.MemoryBytes) * e.MemoryRatio.Mean)
		e.Costs = append(e.Costs, fmt.Sprintf("its peak memory goes from %s to %s",
			units.Bytes(r.MemoryBytes), units.Bytes(after)))
	}
	e.Delays = e.DelayP99Seconds != nil && (c.verdict.Worse[experiment.P99] || t.delayRose(c))
	if e.Delays {
		e.Costs = append(e.Costs, fmt.Sprintf("its requests' p99 goes from %s to %s",
			units.Seconds(*r.DelayP99Seconds), units.Seconds(*e.DelayP99Seconds)))
	}
	e.Costs = append(e.Costs, c.knownCosts...)
	// A change that saves nothing has nothing to trade, but its costs are still worth knowing.
	e.TradeOff = len(e.Costs) > 0 && (e.Outcome == report.Saves || e.Outcome == report.Unclear)
}

// addChecks says what was and was not checked, and turns a saving into Unverified unless the checks show equal work.
func (t *trial) addChecks(c *candidate, e *report.Experiment, r *report.Trial) {
	e.Checked = append(e.Checked, "the exit code")
	if t.isServer() {
		e.Checked = append(e.Checked, "the load's exit code")
	}
	doubt := c.doubt
	if runs := t.compareRuns(c); runs.suspect() {
		doubt = cmp.Or(doubt, "in its few runs, "+runs.difference)
	} else {
		_, compared := t.outputEvidence()
		e.Checked = append(e.Checked, compared...)
	}
	e.Checked = append(e.Checked, c.Checked...)
	e.Unchecked = append(e.Unchecked, c.Unchecked...)
	switch before, after := r.DelayP99Seconds, e.DelayP99Seconds; {
	case before == nil:
	case after == nil:
		e.Unchecked = append(e.Unchecked, "the delay of requests")
	case r.P99Source == report.P99FromRecording && !e.Delays && *after > delayFactor*(*before):
		e.Unchecked = append(e.Unchecked, "whether its higher p99 is more than noise, which one recording cannot tell; "+
			"a load that prints its p99 is measured in every round")
	}
	if !c.PassedChecks && r.Interrupted {
		doubt = cmp.Or(doubt, "the interrupt came before its checks were done")
	} else if !c.PassedChecks {
		e.Unchecked = append(e.Unchecked, "equal work, races and tests, since it is not a likely winner")
	}
	if doubt != "" && e.Outcome == report.Saves {
		e.Outcome = report.Unverified
		e.Reason = doubt
	} else if doubt != "" {
		e.Unchecked = append(e.Unchecked, "equal work: "+doubt)
	}
}
