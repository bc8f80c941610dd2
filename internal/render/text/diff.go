package text

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/experiment/diff"
	"github.com/schedtax/schedtax/internal/units"
)

var statusLooks = map[diff.Status]string{diff.Fixed: green, diff.New: yellow, diff.Changed: yellow, diff.Unclear: blue}

// WriteDiff prints a comparison: the outcome, the measures, and the findings.
func WriteDiff(w io.Writer, r *diff.Result, style Style) error {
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

var basisWords = map[diff.Basis]string{diff.Total: "CPU", diff.Rate: "CPU per second", diff.PerOperation: "CPU per operation"}

// diffOutcome sets the measured saving beside the predicted one, and counts the findings.
func diffOutcome(r *diff.Result) string {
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
	for _, status := range []diff.Status{diff.Fixed, diff.New, diff.Changed, diff.Unclear} {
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

func diffSides(r *diff.Result) string {
	return fmt.Sprintf("%s (%s) against %s (%s)", r.Before.Name, plural(r.Before.Runs, "run"), r.After.Name, plural(r.After.Runs, "run"))
}

// diffMeasures returns a table, heading first.
func diffMeasures(r *diff.Result) [][]string {
	rows := [][]string{{"", "before", "after", "change"}}
	add := func(label string, c *diff.Change, value func(float64) string, change func(diff.Change) string) {
		if c == nil {
			return
		}
		outcome := "no change"
		if c.Significant {
			outcome = change(*c)
		}
		if c.P != nil {
			outcome += fmt.Sprintf(" (p=%.3f)", *c.P)
		}
		rows = append(rows, []string{label, value(c.Before), value(c.After), outcome})
	}
	growth := func(c diff.Change) string { return signedPercent(c.Growth()) }
	add("CPU", r.CPUSeconds, seconds, growth)
	add("wall time", r.WallSeconds, seconds, growth)
	if r.Basis == diff.Rate {
		add(basisWords[diff.Rate], r.CPURate, seconds, growth)
	}
	add(basisWords[diff.PerOperation], r.CPUPerOp, nanoseconds, growth)
	add("scheduler tax", r.Tax, units.Percent, func(c diff.Change) string { return fmt.Sprintf("%+.0f points", 100*c.Delta()) })
	return rows
}

func diffPosition(f diff.Finding) string {
	if f.MovedFrom == nil || f.MovedFrom.File == "" {
		return position(f.Location)
	}
	return fmt.Sprintf("%s (was %s)", position(f.Location), position(*f.MovedFrom))
}

func diffSavings(f diff.Finding) string {
	if f.Before == nil || f.After == nil {
		return "predicted " + interval(cmp.Or(f.Before, f.After))
	}
	return fmt.Sprintf("predicted %s of CPU before, and now %s", units.Percent(f.Before.Share), interval(f.After))
}

func seconds(s float64) string { return units.Duration(time.Duration(s * float64(time.Second))) }

func nanoseconds(ns float64) string {
	if ns < 100 {
		return units.Number(ns) + " ns" // a Duration would lose the fraction
	}
	return units.Duration(time.Duration(ns))
}

func signedPercent(share float64) string { return fmt.Sprintf("%+d%%", int(math.Round(100*share))) }
