package text

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/units"
)

// trialOutcome returns the headline: a plain win, or else the change that comes nearest to one.
func trialOutcome(t *report.Trial) string {
	if best := t.Best(); best != nil {
		return fmt.Sprintf("saves %s of CPU: %s", measuredSaving(best), best.Change)
	}
	if len(t.Experiments) == 0 {
		return "no change was measured"
	}
	e := &t.Experiments[0]
	// A trade-off gives way even to a plain win that is not yet sure, unless it saves several times as much.
	const several = 4
	if i := slices.IndexFunc(t.Experiments, isLikelyWin); i >= 0 && e.TradeOff {
		if likely := &t.Experiments[i]; several*likely.Saving.Share > e.Saving.Share {
			e = likely
		}
	}
	switch {
	case e.Outcome == report.Saves:
		return fmt.Sprintf("a trade-off: %s saves %s of CPU, but %s", e.Change, measuredSaving(e), e.Costs[0])
	case e.Outcome == report.Unverified:
		return fmt.Sprintf("uses %s less CPU, but is not shown to do the same work: %s", measuredSaving(e), e.Change)
	case isLikelyWin(*e):
		return fmt.Sprintf("may save %s of CPU, but it takes a larger --budget to be sure: %s",
			measuredSaving(e), e.Change)
	case e.Outcome == report.Unclear && e.TradeOff && e.Saving.Share >= report.FindingThreshold:
		return fmt.Sprintf("a trade-off: %s may save %s of CPU, but %s", e.Change, measuredSaving(e), e.Costs[0])
	case len(t.Experiments) > 1:
		return fmt.Sprintf("none of %d changes is shown to save CPU", len(t.Experiments))
	case e.Outcome == report.Unclear:
		return "too few rounds, or too much noise, to tell what this does to CPU: " + e.Change
	case e.Outcome == report.Costs:
		return fmt.Sprintf("costs %s more CPU: %s", units.Percent(-e.Saving.Share), e.Change)
	case e.Outcome == report.Breaks:
		return "breaks the program: " + e.Change
	case e.Outcome == report.DoesNotBuild:
		return "does not build: " + e.Change
	}
	return "no change in CPU beyond noise: " + e.Change
}

// isLikelyWin reports whether a change that is still unclear looks like a plain win.
func isLikelyWin(e report.Experiment) bool {
	return e.Outcome == report.Unclear && !e.TradeOff && e.Saving.Share >= report.FindingThreshold
}

func outcomeWord(e *report.Experiment) string {
	if e.Outcome == report.Saves && e.TradeOff {
		return "trade-off"
	}
	return string(e.Outcome)
}

func trialFacts(t *report.Trial) string {
	facts := fmt.Sprintf("%s takes %s of CPU in %s", t.Program, units.Seconds(t.CPUSeconds), units.Seconds(t.WallSeconds))
	if t.MemoryBytes > 0 {
		facts += ", and " + units.Bytes(t.MemoryBytes) + " of memory"
	}
	switch t.P99Source {
	case report.P99FromLoad:
		facts += "; its load prints a p99 of " + units.Seconds(*t.DelayP99Seconds)
	case report.P99FromRecording:
		facts += "; its requests' p99 delay is " + units.Seconds(*t.DelayP99Seconds)
	}
	facts += "; savings are measured, with 99% intervals"
	if t.Interrupted {
		facts += "; interrupted"
	}
	return facts
}

func measuredSaving(e *report.Experiment) string {
	interval := fmt.Sprintf("%.0f%% to %.0f%%", 100*e.Saving.Low, 100*e.Saving.High)
	if e.Rounds < 3 {
		interval = "only " + units.Plural(e.Rounds, "round")
	} else if e.Saving.Low < -1 && e.Saving.High > 0 {
		interval = "too noisy"
	}
	return strings.ReplaceAll(fmt.Sprintf("%.0f%% (%s)", 100*e.Saving.Share, interval), "-0%", "0%")
}

// A trialColumn is one column of the table of changes.
type trialColumn struct {
	heading string
	cell    func(*report.Experiment) string
}

var trialColumns = []trialColumn{
	{"outcome", outcomeWord},
	{"CPU saved", func(e *report.Experiment) string {
		if e.Saving == nil {
			return ""
		}
		return measuredSaving(e)
	}},
	{"predicted", func(e *report.Experiment) string {
		if e.Predicted == nil {
			return ""
		}
		return units.Percent(e.Predicted.Share)
	}},
	{"wall", func(e *report.Experiment) string { return ratioCell(e.WallRatio) }},
	{"memory", func(e *report.Experiment) string { return ratioCell(e.MemoryRatio) }},
	{"p99", func(e *report.Experiment) string {
		if e.DelayP99Seconds == nil {
			return ""
		}
		return units.Seconds(*e.DelayP99Seconds)
	}},
	{"rounds", func(e *report.Experiment) string { return strconv.Itoa(e.Rounds) }},
	{"change", func(e *report.Experiment) string { return e.Change }},
}

func ratioCell(ratio *report.Estimate) string {
	if ratio == nil {
		return ""
	}
	return signedPercent(ratio.Mean - 1)
}

// trialTable leaves out a column that is empty in every row.
func trialTable(t *report.Trial) [][]string {
	rows := [][]string{{""}}
	for i := range t.Experiments {
		rows = append(rows, []string{strconv.Itoa(i + 1)})
	}
	for _, column := range trialColumns {
		if !slices.ContainsFunc(t.Experiments, func(e report.Experiment) bool { return column.cell(&e) != "" }) {
			continue
		}
		rows[0] = append(rows[0], column.heading)
		for i := range t.Experiments {
			rows[i+1] = append(rows[i+1], column.cell(&t.Experiments[i]))
		}
	}
	return rows
}

// An experimentDetail is a labelled sentence about a change.
type experimentDetail struct{ label, text string }

// experimentDetails returns nothing for a derived change that merely does not help.
func experimentDetails(t *report.Trial, e *report.Experiment) []experimentDetail {
	var details []experimentDetail
	add := func(label string, sentences ...string) {
		if text := strings.Join(sentences, "; "); text != "" {
			details = append(details, experimentDetail{label, text})
		}
	}
	add("reason", e.Reason)
	mayBeUsed := e.WorthKeeping() || e.Outcome == report.Unverified
	if !mayBeUsed && len(t.Experiments) > 1 {
		return details
	}
	add("costs", e.Costs...)
	add("checked", e.Checked...)
	add("not checked", e.Unchecked...)
	add("caution", e.Cautions...)
	if !mayBeUsed {
		return details
	}
	switch {
	case e.Outcome == report.Unverified && !t.Interrupted:
		add("to verify", "give --check a command that fails if the result is wrong, "+
			"or make the program or its load print a checksum of the result")
	case e.Outcome == report.Unclear && e.Rule != "":
		add("to decide", "raise --budget, and give all of it to this change with "+terminal.Command("--only", e.Change))
	case e.Outcome == report.Unclear:
		add("to decide", "raise --budget, or use a quieter machine")
	}
	if e.Outcome == report.Saves {
		add("use", e.Commands...)
	}
	add("patch", patchSentence(t, e))
	return details
}

func patchSentence(t *report.Trial, e *report.Experiment) string {
	sentence := ""
	switch {
	case e.PatchFile != "":
		sentence = e.PatchFile + ", for git apply in " + t.PatchDir
	case hasOwnPatch(e):
		sentence = "--out DIR writes it"
	}
	if e.PatchHasSettings {
		sentence += "; it builds the setting in, so that no variable is needed"
	}
	return sentence
}

func untriedSentence(u report.Untried) string {
	name := report.Finding{Rule: u.Rule, Location: u.Location}.Name()
	return name + ": " + cmp.Or(u.Reason, "no change fits it")
}

// trialNotes returns the warnings, after the next step for a trial that has found nothing to try.
func trialNotes(t *report.Trial) []string {
	if len(t.Untried) == 0 || t.Best() != nil || t.Untried[0].Remedy == "" {
		return t.Warnings
	}
	first := t.Untried[0]
	advice := fmt.Sprintf("to measure a change of your own, give --patch or --against. The advice for %s is: %s",
		first.Rule, first.Remedy)
	return append([]string{advice}, t.Warnings...)
}
