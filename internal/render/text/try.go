package text

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/units"
)

var outcomeLooks = map[report.Outcome]string{report.Saves: green, report.Breaks: yellow, report.DoesNotBuild: yellow}

// WriteTrial prints the ranked changes, what is known of each, and the best one's patch.
func WriteTrial(w io.Writer, t *report.Trial, style Style) error {
	p := &printer{Style: style}
	p.sentence(bold, "schedtax: ", bold, trialOutcome(t))
	p.sentence("", "  ", faint, trialFacts(t))
	if len(t.Experiments) > 0 {
		p.wideTable(trialTable(t))
	}
	for i, e := range t.Experiments {
		details := experimentDetails(t, e)
		if len(details) == 0 {
			continue
		}
		p.line("")
		p.sentence(cmp.Or(outcomeLooks[e.Outcome], faint), fmt.Sprintf("%d. %s: ", i+1, outcomeWord(e)), bold, e.Change)
		if e.File != "" {
			p.line("  %s %s", p.paint(blue, "-->"), p.paint("", position(e.Location)))
		}
		for _, d := range details {
			first, rest, _ := strings.Cut(d[1], "\n")
			p.sentence(blue, fmt.Sprintf("   = %-13s", d[0]+":"), "", first)
			p.verbatim("       ", rest)
		}
		if &t.Experiments[i] == t.Best() && e.Kind != "patch" && e.Kind != "upgrade" && e.Patch != "" {
			p.line("")
			p.verbatim("", e.Patch)
		}
	}
	p.notes(t.Warnings)
	_, err := io.WriteString(w, p.String())
	return err
}

// verbatim keeps the spaces at the ends of lines, which a patch needs.
func (p *printer) verbatim(indent, text string) {
	for line := range strings.Lines(text) {
		p.WriteString(indent + terminal.Safe(strings.TrimRight(line, "\r\n")) + "\n")
	}
}

var backticks = regexp.MustCompile("`{3,}")

// WriteTrialMarkdown prints what WriteTrial does, with every winner's patch, for a pull request.
func WriteTrialMarkdown(w io.Writer, t *report.Trial) error {
	p := &printer{}
	p.line("### schedtax: %s\n\n%s", escapeMarkdown(trialOutcome(t)), escapeMarkdown(trialFacts(t)))
	p.markdownTable(trialTable(t))
	for i, e := range t.Experiments {
		if details := experimentDetails(t, e); len(details) > 0 {
			p.line("\n**%d. %s: %s**\n", i+1, outcomeWord(e), escapeMarkdown(e.Change))
			for _, d := range details {
				p.line("- %s: %s", d[0], escapeMarkdown(strings.Join(strings.Fields(d[1]), " ")))
			}
		}
		if e.Outcome == report.Saves && e.Patch != "" {
			fence := "```" + strings.Join(backticks.FindAllString(e.Patch, -1), "") // longer than any in the patch
			p.line("\n%sdiff", fence)
			p.verbatim("", e.Patch+fence)
		}
	}
	p.markdownNotes(t.Warnings)
	_, err := io.WriteString(w, p.String())
	return err
}

func trialOutcome(t *report.Trial) string {
	switch best := t.Best(); {
	case best != nil && best.Slower:
		return fmt.Sprintf("saves %s of CPU, but takes %s longer: %s", measuredSaving(*best), units.Percent(best.WallRatio.Mean-1), best.Change)
	case best != nil && best.Delays:
		return fmt.Sprintf("saves %s of CPU, but %s: %s", measuredSaving(*best), delayChange(t, *best), best.Change)
	case best != nil:
		return fmt.Sprintf("saves %s of CPU: %s", measuredSaving(*best), best.Change)
	case len(t.Experiments) == 0:
		return "no change was measured"
	case promising(t.Experiments[0]):
		return "too few rounds to be sure, so raise --budget; the likeliest saving is from: " + t.Experiments[0].Change
	case len(t.Experiments) > 1:
		return fmt.Sprintf("none of %d changes is shown to save CPU", len(t.Experiments))
	}
	e := t.Experiments[0]
	if e.Outcome == report.Costs {
		return fmt.Sprintf("costs %s more CPU: %s", units.Percent(-e.Saving.Share), e.Change)
	}
	return map[report.Outcome]string{report.NoChange: "no change in CPU beyond noise: ", report.Breaks: "breaks the program: ", report.DoesNotBuild: "does not build: "}[e.Outcome] + e.Change
}

// promising reports whether a saving looks too large to call no change, though its rounds were too few to show it.
func promising(e report.Experiment) bool {
	return e.Outcome == report.NoChange && !e.Clear && e.Saving.Share > 0.25
}

func outcomeWord(e report.Experiment) string {
	if promising(e) {
		return "unclear"
	}
	return string(e.Outcome)
}

func trialFacts(t *report.Trial) string {
	facts := fmt.Sprintf("%s takes %s of CPU in %s; savings are measured, with 99%% intervals", t.Program, seconds(t.CPUSeconds), seconds(t.WallSeconds))
	if t.DelayP99Seconds != nil {
		facts += "; its requests' p99 delay is " + seconds(*t.DelayP99Seconds)
	}
	if t.Interrupted {
		facts += "; interrupted"
	}
	return facts
}

func delayChange(t *report.Trial, e report.Experiment) string {
	return fmt.Sprintf("its requests' p99 delay goes from %s to %s", seconds(*t.DelayP99Seconds), seconds(*e.DelayP99Seconds))
}

func measuredSaving(e report.Experiment) string {
	interval := fmt.Sprintf("%.0f%% to %.0f%%", 100*e.Saving.Low, 100*e.Saving.High)
	if e.Rounds < 2 {
		interval = "one round"
	} else if e.Saving.Low < -1 && e.Saving.High > 0 {
		interval = "too noisy"
	}
	return strings.ReplaceAll(fmt.Sprintf("%.0f%% (%s)", 100*e.Saving.Share, interval), "-0%", "0%")
}

func trialTable(t *report.Trial) [][]string {
	const delayColumn = 5
	rows := [][]string{{"", "outcome", "CPU saved", "predicted", "wall time", "p99 delay", "rounds", "change"}}
	for i, e := range t.Experiments {
		saved, predicted, wall, delay := "", "", "", ""
		if e.Saving != nil {
			saved, wall = measuredSaving(e), signedPercent(e.WallRatio.Mean-1)
		}
		if e.Slower {
			wall += " (slower)"
		}
		if e.DelayP99Seconds != nil {
			delay = seconds(*e.DelayP99Seconds) + map[bool]string{true: " (longer)"}[e.Delays]
		}
		if e.Predicted != nil {
			predicted = units.Percent(e.Predicted.Share)
		}
		rows = append(rows, []string{strconv.Itoa(i + 1), outcomeWord(e), saved, predicted, wall, delay, strconv.Itoa(e.Rounds), e.Change})
	}
	for i := 0; t.DelayP99Seconds == nil && i < len(rows); i++ {
		rows[i] = slices.Delete(rows[i], delayColumn, delayColumn+1)
	}
	return rows
}

// experimentDetails returns labelled sentences. A derived change that merely does not help has none.
func experimentDetails(t *report.Trial, e report.Experiment) (details [][2]string) {
	add := func(label string, sentences ...string) {
		if text := strings.Join(sentences, "; "); text != "" {
			details = append(details, [2]string{label, text})
		}
	}
	add("reason", e.Reason)
	if e.Outcome != report.Saves && len(t.Experiments) > 1 {
		return details
	}
	add("checked", e.Checked...)
	add("not checked", e.Unchecked...)
	if e.Outcome != report.Saves {
		return details
	}
	if e.Slower {
		add("trade", "the saving is bought with wall time: "+ratioChange(*e.WallRatio))
	}
	if e.Delays {
		add("trade", "the saving is bought with time: "+delayChange(t, e))
	}
	add("caution", e.Cautions...)
	add("use", e.Commands...)
	if e.PatchFile != "" {
		add("patch", e.PatchFile+", for git apply in "+t.PatchDir)
	} else if e.Patch != "" && e.Kind != "patch" && e.Kind != "upgrade" {
		add("patch", "--out DIR writes it")
	}
	return details
}
