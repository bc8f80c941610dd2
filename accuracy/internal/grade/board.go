package grade

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/accuracy/internal/stats"
)

// Scoreboard lays the scores out in Markdown: totals for each batch, then every
// program.
func Scoreboard(scores []Score) string {
	var b strings.Builder
	header(&b, "Batch", "Line and rule", "Line", "Rule", "False alarms", "Median error", "Worst error",
		"In interval", "Saved half", "Widest interval", "Surplus findings")
	var names []string
	batches := map[string][]Score{}
	for _, s := range scores {
		if batches[s.Case.Batch] == nil {
			names = append(names, s.Case.Batch)
		}
		batches[s.Case.Batch] = append(batches[s.Case.Batch], s)
	}
	for _, name := range names {
		totals(&b, name, batches[name])
	}
	if len(names) > 1 {
		totals(&b, "all", scores)
	}
	b.WriteString("\nErrors and intervals are in percentage points of the program's CPU.\n\n")
	header(&b, "Program", "Fault", "Result", "schedtax said", "Real saving", "Predicted", "In interval")
	for _, s := range scores {
		detail(&b, s)
	}
	return b.String()
}

func totals(b *strings.Builder, batch string, scores []Score) {
	faulty := slices.DeleteFunc(slices.Clone(scores), func(s Score) bool { return s.Case.Healthy() })
	healthy := slices.DeleteFunc(slices.Clone(scores), func(s Score) bool { return !s.Case.Healthy() })
	var misses []float64
	var worst, widest float64
	surplus := 0
	for _, s := range faulty {
		misses = append(misses, s.ErrorPoints())
		worst = max(worst, s.ErrorPoints())
		widest = max(widest, 100*(s.Predicted.High-s.Predicted.Low))
		surplus += s.Surplus
	}
	row(b, batch,
		fraction(faulty, Score.Right),
		fraction(faulty, func(s Score) bool { return s.LineRight }),
		fraction(faulty, func(s Score) bool { return s.RuleRight }),
		fraction(healthy, func(s Score) bool { return s.FalseAlarm }),
		fmt.Sprintf("%.1f", stats.Median(misses)),
		fmt.Sprintf("%.0f", worst),
		fraction(faulty, func(s Score) bool { return s.InInterval }),
		fraction(faulty, func(s Score) bool { return s.Predicted.Share > 0 && s.Case.Saving >= s.Predicted.Share/2 }),
		fmt.Sprintf("%.0f", widest),
		fmt.Sprint(surplus))
}

func fraction(scores []Score, holds func(Score) bool) string {
	n := 0
	for _, s := range scores {
		if holds(s) {
			n++
		}
	}
	return fmt.Sprintf("%d/%d", n, len(scores))
}

func detail(b *strings.Builder, s Score) {
	fault, predicted, inInterval := "none", "", ""
	if !s.Case.Healthy() {
		var faults []string
		for _, f := range s.Case.Faults {
			faults = append(faults, strings.Join(f.Rules, " or "))
		}
		fault, inInterval = strings.Join(faults, " + "), "no"
	}
	if p := s.Predicted; p != (Saving{}) {
		predicted = fmt.Sprintf("%.0f%% (%.0f-%.0f)", 100*p.Share, 100*p.Low, 100*p.High)
	}
	if s.InInterval {
		inInterval = "yes"
	}
	row(b, s.Case.Name, fault, s.Result(), s.Said(), fmt.Sprintf("%.0f%%", 100*s.Case.Saving), predicted, inInterval)
}

// Result says in a few words how the diagnosis fared.
func (s Score) Result() string {
	switch {
	case s.Right():
		return "ok"
	case s.Failure != nil:
		return "MISS: no report"
	case s.FalseAlarm:
		return "MISS: false alarm"
	case len(s.Report.Findings) < len(s.Case.Faults):
		return "MISS: not found"
	case s.RuleRight:
		return "MISS: line"
	case s.LineRight:
		return "MISS: rule"
	}
	return "MISS: line and rule"
}

// Said lists the report's findings, or gives its verdict if it has none.
func (s Score) Said() string {
	if s.Failure != nil {
		reason, _, _ := strings.Cut(s.Failure.Error(), "\n")
		return reason
	}
	if len(s.Report.Findings) == 0 {
		return s.Report.Verdict
	}
	var said []string
	for _, f := range s.Report.Findings {
		place := ""
		if f.File != "" {
			place = fmt.Sprintf(" %s:%d", path.Base(withSlashes(f.File)), f.Line)
		}
		said = append(said, fmt.Sprintf("%s%s %.0f%%", f.Rule, place, 100*f.Saving.Share))
	}
	return strings.Join(said, ", ")
}

func header(b *strings.Builder, titles ...string) {
	row(b, titles...)
	b.WriteString(strings.Repeat("|---", len(titles)) + "|\n")
}

func row(b *strings.Builder, cells ...string) {
	for _, cell := range cells {
		b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	b.WriteString("|\n")
}
