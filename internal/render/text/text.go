// Package text prints a report for a terminal or a log. It computes nothing.
package text

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// Write prints the verdict, the findings, the bill, and what is missing.
func Write(w io.Writer, r *report.Report, style Style) error {
	p := &printer{Style: style}
	p.verdict(r)
	for _, f := range r.Findings {
		f.Try = cmp.Or(r.Try, f.Try)
		p.finding("warning", yellow, f)
	}
	for _, f := range r.Latency.Findings {
		p.finding("delay", yellow, f)
	}
	for _, f := range r.Leads {
		f.Try = cmp.Or(r.Try, f.Try)
		p.finding("lead", blue, f)
	}
	for _, f := range r.Suspects {
		p.finding("suspect", blue, f)
	}
	p.accepted(slices.Concat(r.Accepted, r.Latency.Accepted))
	p.bill(r)
	p.story(r)
	p.schedTrace(r.SchedTrace)
	p.caveats(r)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *printer) verdict(r *report.Report) {
	look := blue
	if r.Verdict == report.Taxed || len(r.Latency.Findings) > 0 {
		look = yellow
	} else if r.Verdict == report.Healthy && len(r.Leads) == 0 {
		look = green
	}
	p.sentence(bold, "schedtax: ", look, r.Headline())
	p.sentence("", "  ", faint, strings.Join(facts(r), ", "))
	if hasBill(r) {
		p.sentence("", "  CPU: ", "", r.Overhead.Split())
	}
	if r.Latency.WatchedSeconds > 0 {
		p.sentence("", "  delay: ", "", r.Latency.Summary())
	}
}

// facts lists what was captured.
func facts(r *report.Report) []string {
	facts := []string{r.Program.Name}
	add := func(known bool, fact string) {
		if known {
			facts = append(facts, fact)
		}
	}
	answered := slices.DeleteFunc(slices.Clone(r.Replicas), func(replica report.Replica) bool { return replica.Failure != "" })
	if len(answered) > 1 {
		facts[0] += " and " + plural(len(answered)-1, "more replica")
	}
	if r.CPUSeconds != nil {
		cpu := units.Number(*r.CPUSeconds) + " CPU-s"
		if span := r.CPUSpan(); span > 0 {
			cpu += " in " + units.Number(span) + " s"
		}
		if r.CPUSpan() != r.Program.WallSeconds {
			cpu += " of profiling"
		}
		facts = append(facts, cpu)
	}
	if r.Profile != nil {
		facts = append(facts, plural(int(r.Profile.Samples), "sample"))
	} else if t := r.Trace; t != nil {
		facts = append(facts, fmt.Sprintf("%s events, %s goroutines and %s blocks in %s s", units.Count(t.Events), units.Count(t.Goroutines), units.Count(t.Blocks), units.Number(t.Seconds)))
	}
	if c := r.Program.Covers; c != nil {
		facts = append(facts, "without the first "+units.Number(c.FromSeconds)+" s")
	}
	add(r.Program.Origin == "watch", r.Program.Period())
	add(r.Program.GoVersion != "", r.Program.GoVersion)
	add(r.Program.GOMAXPROCS > 0, fmt.Sprintf("GOMAXPROCS %d", r.Program.GOMAXPROCS))
	add(r.Program.Failure != "", "failed with "+r.Program.Failure)
	return facts
}

func (p *printer) caveats(r *report.Report) {
	allClear := r.AllClear()
	if allClear != "" || len(r.Warnings)+len(r.Next) > 0 {
		p.line("")
	}
	if allClear != "" {
		p.sentence(bold, "note: ", "", allClear)
	}
	for _, warning := range r.Warnings {
		p.sentence(bold, "note: ", "", warning)
	}
	for _, step := range r.Next {
		if step.Command == "" {
			p.sentence(bold, "next: ", "", step.Why)
			continue
		}
		p.sentence(bold, "next: ", "", step.Why+":")
		p.line("      %s", p.paint(bold, step.Command))
	}
}

func plural(n int, noun string) string { return units.Plural(n, noun) }

func position(l report.Location) string {
	if l.Display == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", l.Display, l.Line)
}
