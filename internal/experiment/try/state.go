package try

import (
	"slices"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/experiment/output"
	"github.com/schedtax/schedtax/internal/units"
)

const resetAdvice = "if it consumes its input or accumulates state, give a --reset command that restores them"

// noteFiles tells the user what happens to the files that the original's first run changed.
func (t *trial) noteFiles() {
	var changed, deleted []string
	for _, effect := range t.runner.Effects() {
		changed = append(changed, effect.Path)
		if !effect.Exists {
			deleted = append(deleted, effect.Path)
		}
	}
	const elsewhere = "for state that is not in files, give --reset"
	switch why := t.runner.Unprotected(); {
	case why != nil:
		t.warn("not every file that the program writes is compared, or put back between runs: %v; %s", why, resetAdvice)
	case t.Workload.Reset != "":
	case len(deleted) > 0:
		t.warn("the program consumes its input (%s), so try put that back before each run, "+
			"and leaves it as one complete run does; %s", describeFiles(deleted), elsewhere)
	case len(changed) > 0:
		t.warn("the program writes %s; try undid that after each run, and leaves what one complete run "+
			"of the original wrote; %s", describeFiles(changed), elsewhere)
	}
}

// drift says how the original's runs differ in a way that suggests state which outlives a run, or returns "".
// Serious is set if the later runs cannot be doing the work that the first one did.
func (t *trial) drift() (description string, serious bool) {
	const (
		// Noise and cold caches do not change a run's CPU by this factor.
		jump = 3
		// Noise seldom makes this many runs grow one after another, and by this factor in all.
		trendRuns = 5
		trend     = 1.3
	)
	cpu := t.original.variant.Values(experiment.CPU)
	if t.Test || len(cpu) == 0 {
		return "", false
	}
	first := t.first.Sample[experiment.CPU]
	last := cpu[len(cpu)-1]
	long := max(first, last) >= experiment.ShortRun.Seconds()
	change := "from " + units.Number(first) + " s of CPU to " + units.Number(last) + " s"
	switch {
	case long && (last*jump < first || slices.Min(cpu) > first*jump):
		return "the original's runs went " + change, true
	case long && len(cpu) >= trendRuns && slices.IsSorted(cpu) && last > trend*first:
		return "each run of the original took more than the last, " + change, false
	}
	const laterRuns = 3
	for _, stream := range streams {
		baseline := t.streamBaseline(stream)
		if len(baseline) <= laterRuns || !baseline[1:].Repeats() {
			continue
		}
		leeway := output.Leeway{AnyOrder: true, Wall: t.first.Sample.Duration(experiment.Wall)}
		if difference := baseline[1:].Difference(baseline[0], leeway); difference != "" {
			return "only in the original's first run, " + streamNames[stream] + " " + difference, false
		}
	}
	return "", false
}
