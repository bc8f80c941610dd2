package text

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

var statusLooks = map[report.DiffStatus]string{report.DiffFixed: green, report.DiffNew: yellow, report.DiffChanged: yellow, report.DiffUnclear: blue}

// WriteDiff prints a comparison: the outcome, the measures, and the findings.
func WriteDiff(w io.Writer, r *report.Diff, style Style) error {
	p := &printer{Style: style}
	p.sentence(bold, "schedtax: ", bold, diffOutcome(r))
	p.sentence("", "  ", faint, diffSides(r))
	if rows := diffMeasures(r); len(rows) > 1 {
		p.table(rows)
	}
	for _, f := range r.Findings {
		p.line("")
		p.sentence(cmp.Or(statusLooks[f.Status], faint), fmt.Sprintf("%s[%s]: ", f.Status, f.Rule), bold, f.Headline)
		if f.File != "" {
			p.line("  %s %s", p.paint(blue, "-->"), p.paint("", diffPosition(f)))
		}
		p.sentence(blue, "   = saving: ", "", diffSavings(f))
		if f.Note != "" {
			p.sentence(blue, "   = note:   ", "", f.Note)
		}
	}
	p.notes(r.Warnings)
	_, err := io.WriteString(w, p.String())
	return err
}

var basisWords = map[report.Basis]string{report.ByTotal: "CPU", report.ByRate: "CPU per second", report.ByOperation: "CPU per operation"}

// diffOutcome sets the measured saving beside the predicted one, and counts the findings.
func diffOutcome(r *report.Diff) string {
	var outcome string
	switch s := r.Saving; {
	case s == nil:
		outcome = "CPU cannot be compared"
	case !s.Significant:
		outcome = "no change in " + basisWords[r.Basis] + " beyond noise"
	case s.Share > 0:
		outcome = basisWords[r.Basis] + " fell by " + units.Percent(s.Share)
	default:
		outcome = basisWords[r.Basis] + " rose by " + units.Percent(-s.Share)
	}
	if r.Predicted != nil {
		outcome += "; the predicted saving was " + interval(r.Predicted)
	}
	var counts []string
	for _, status := range []report.DiffStatus{report.DiffFixed, report.DiffNew, report.DiffChanged, report.DiffUnclear} {
		n := 0
		for _, f := range r.Findings {
			if f.Status == status {
				n++
			}
		}
		if n > 0 {
			counts = append(counts, plural(n, "finding")+" "+string(status))
		}
	}
	if len(counts) > 0 {
		outcome += "; " + strings.Join(counts, ", ")
	}
	return outcome
}

func diffSides(r *report.Diff) string {
	return fmt.Sprintf("%s (%s) against %s (%s)", r.Before.Name, plural(r.Before.Runs, "run"), r.After.Name, plural(r.After.Runs, "run"))
}

// diffMeasures returns a table, heading first.
func diffMeasures(r *report.Diff) [][]string {
	rows := [][]string{{"", "before", "after", "change"}}
	add := func(label string, c *report.DiffChange, value func(float64) string, change func(report.DiffChange) string) {
		if c == nil {
			return
		}
		outcome := "within noise"
		if c.Significant {
			outcome = change(*c)
		}
		if c.P != nil {
			outcome += fmt.Sprintf(" (p=%.3f)", *c.P)
		}
		rows = append(rows, []string{label, value(c.Before), value(c.After), outcome})
	}
	growth := func(c report.DiffChange) string { return signedPercent(c.Growth()) }
	add("CPU", r.CPUSeconds, units.Seconds, growth)
	add("wall time", r.WallSeconds, units.Seconds, growth)
	if r.Basis == report.ByRate {
		add(basisWords[report.ByRate], r.CPURate, units.Seconds, growth)
	}
	add(basisWords[report.ByOperation], r.CPUPerOp, nanoseconds, growth)
	add("scheduler tax", r.Tax, units.Percent, func(c report.DiffChange) string { return fmt.Sprintf("%+.0f points", 100*c.Delta()) })
	return rows
}

func diffPosition(f report.DiffFinding) string {
	if f.MovedFrom == nil || f.MovedFrom.File == "" {
		return position(f.Location)
	}
	return fmt.Sprintf("%s (was %s)", position(f.Location), position(*f.MovedFrom))
}

func diffSavings(f report.DiffFinding) string {
	if f.Before == nil || f.After == nil {
		return "predicted " + interval(cmp.Or(f.Before, f.After))
	}
	return fmt.Sprintf("predicted %s of CPU before, and now %s", units.Percent(f.Before.Share), interval(f.After))
}

func nanoseconds(ns float64) string {
	if ns < 100 {
		return units.Number(ns) + " ns" // a Duration would lose the fraction
	}
	return units.Duration(time.Duration(ns))
}

func signedPercent(share float64) string { return fmt.Sprintf("%+d%%", int(math.Round(100*share))) }
