package try

import (
	"cmp"

	"github.com/schedtax/schedtax/internal/experiment/counts"
	"github.com/schedtax/schedtax/internal/experiment/output"
)

// An evidence is what is known of the work of a candidate whose output matches the original's.
type evidence struct {
	// output is how much that match shows.
	output output.Weight
	// counts is nil if the statements were not counted.
	counts *counts.Comparison

	server bool
	// settings is set for a change that only tunes the runtime, and derived for one of schedtax's own edits.
	// Neither alters what the code means, so they need less evidence than a patch that could do anything.
	settings, derived bool
	// retimes is set for a change whose purpose is to alter timing or limits, and so how often some code runs.
	retimes bool
}

// A workFinding is the result of weighing evidence. It is empty if the work is shown to be the same.
type workFinding struct {
	// breaks says that the program does something else, doubt that it may, and caution that its result is right anyway.
	breaks, doubt, caution string
}

// weigh decides what the evidence shows. Doing less is the aim of an optimisation, so
// counts that differ condemn a change only when no result shows that it is right.
func (e evidence) weigh() workFinding {
	c := cmp.Or(e.counts, &counts.Comparison{})
	differs := e.difference(c)
	diverted := e.diversion(c)
	// A load's small numbers are mostly its own arguments, which it prints whatever the server answers.
	slight := e.output == output.Slight && (!e.server || e.settings)
	switch {
	case e.output == output.Substantial && cmp.Or(diverted, differs) != "":
		return workFinding{caution: "its results are the same, but " + cmp.Or(diverted, differs)}
	case e.output == output.Substantial:
		return workFinding{}
	case diverted != "" && c.Differing > 0 && !slight:
		return workFinding{breaks: "it takes another path through code that did not change: " + diverted +
			"; if that is intended, give a --check command that tests the result"}
	case diverted != "":
		return workFinding{doubt: "it takes another path through code that did not change: " + diverted}
	case slight && e.derived:
		return workFinding{}
	case differs != "":
		return workFinding{doubt: "it may do less work: " + differs}
	case slight || c.Agreeing > 0:
		return workFinding{}
	case e.server:
		return workFinding{doubt: "nothing shows that it answers as the original does"}
	}
	return workFinding{doubt: "the original prints and writes no result that could be compared"}
}

// difference says how the counts differ by more than the kind of change explains, or returns "".
func (e evidence) difference(c *counts.Comparison) string {
	explained := false
	switch {
	case e.derived && e.retimes:
		explained = c.Agreeing > 0
	case e.derived || e.settings:
		explained = c.Agreeing >= c.Differing
	}
	if c.Differing > 0 && !explained {
		return c.Difference
	}
	if c.LessBulk && !e.derived {
		return "far fewer of its statements ran, as happens when a clock ends the work"
	}
	return ""
}

// diversion is like difference, for another path through a function. Code may take one for a setting, or when
// timing changes, but then it goes on to do the same work, and the steady counts show that.
func (e evidence) diversion(c *counts.Comparison) string {
	timingExplains := c.Agreeing > 0 && c.Differing == 0
	if e.settings || e.derived && e.retimes {
		timingExplains = c.Agreeing > 0 && c.Agreeing >= c.Differing
	}
	if timingExplains && (e.settings || e.derived) {
		return ""
	}
	return c.Diversion
}
