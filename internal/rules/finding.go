package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gomodule "golang.org/x/mod/module"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/source"
	"github.com/schedtax/schedtax/internal/units"
)

// A Finding is one cause of waste. Its words are final; its places are still frames.
type Finding struct {
	report.Finding
	// Site is the line to change. It is zero for a cause in the whole process.
	Site attribute.Site
	// Others are the cause's other lines.
	Others []Other
	// Charges are the scheduler time that is the cause's.
	Charges attribute.Charges

	// forCaller is what to do in place of Remedy when the operation is inside a library.
	forCaller string
	plan      *saving.Plan
	estimate  saving.Estimate
	cause     *attribute.Cause
	general   bool
}

// Other is a line that is part of a cause, and its part in it.
type Other struct {
	Frame callstack.Frame
	What  string
}

func (s *Subject) finding(site attribute.Site, headline string) *Finding {
	return &Finding{Site: site, Finding: report.Finding{Headline: headline}, plan: saving.For(s.Bill)}
}

// Events counts the operations behind a finding.
func (f *Finding) Events() (events int64) {
	if f.cause != nil {
		for _, e := range f.cause.Entries {
			events = max(events, e.Events())
		}
	}
	return events
}

func (f *Finding) measured(format string, args ...any) {
	f.Measured = append(f.Measured, fmt.Sprintf(format, args...))
}

func (f *Finding) estimated(format string, args ...any) {
	f.Estimated = append(f.Estimated, fmt.Sprintf(format, args...))
}

func (f *Finding) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

// complete adds what every finding has: its saving, its cost, its other lines, and advice that fits its owner.
func (f *Finding) complete(s *Subject) {
	f.Saving, f.Cost = &f.estimate.Saving, new(report.Cost)
	if f.Uncertain == "" {
		f.Sure = f.estimate.Sure
	}
	if f.estimate.Sure < report.FindingThreshold {
		f.Uncertain = cmp.Or(f.Uncertain, fmt.Sprintf("the saving may be under %s", units.Percent(report.FindingThreshold)))
	}
	hidden := map[report.Category]float64{}
	for _, c := range s.Charges {
		switch part := f.estimate.Taken[c]; {
		case part == 0:
		case c.Category != report.Scheduler:
			hidden[c.Category] += part * c.Share
		case c.Evidence == report.Measured:
			f.Charges, f.Cost.Measured = append(f.Charges, c), f.Cost.Measured+c.Share
		default:
			f.Charges, f.Cost.Estimated = append(f.Charges, c), f.Cost.Estimated+c.Share
		}
	}
	if gc, work := hidden[report.GC], hidden[report.Work]; gc+work >= 0.02 {
		f.estimated("the fix also removes about %s of CPU that counts as work or garbage collection", units.Percent(gc+work))
	}
	if f.cause != nil {
		f.addOthers()
	}
	f.fitOwner(s)
}

// addOthers lists the cause's other lines that matter, dearest first.
func (f *Finding) addOthers() {
	const maxOthers = 6
	add := func(line callstack.Frame, what string) {
		same := func(other callstack.Frame) bool { return other.File == line.File && other.Line == line.Line }
		if !line.IsZero() && !same(f.Site.User) && !slices.ContainsFunc(f.Others, func(o Other) bool { return same(o.Frame) }) {
			f.Others = append(f.Others, Other{line, what})
		}
	}
	lines, total, events := map[callstack.Frame]bool{}, f.cause.Share(), f.cause.Entries[0].Events()
	for _, e := range f.cause.Entries {
		lines[e.User] = true
		cured := e.Charges.Where(func(c *attribute.Charge) bool { return f.estimate.Taken[c] > 0 }).Share()
		if len(f.Others) < maxOthers && (cured >= total/50 || f.Lever == "" && len(e.Wakes) > 0 && 10*e.Events() >= events) {
			add(e.User, e.Op.String())
		}
	}
	for _, made := range f.cause.Made[:min(len(f.cause.Made), 2)] {
		add(made, "makes the channel")
	}
	if len(lines) > 3*maxOthers {
		f.note("%s lines share this cause; only the dearest are listed", units.Count(int64(len(lines))))
	}
}

// fitOwner leads with what the reader can change. Nobody can follow advice to edit a library's insides.
func (f *Finding) fitOwner(s *Subject) {
	owner := s.Owners.Of(f.Site.Origin)
	library, upgrade := "the standard library", ""
	switch module, version, _ := strings.Cut(owner.Module, "@"); {
	case f.Site.Line().IsZero():
		f.Owner = report.OwnerProcess
		return
	case owner.Module == "":
		f.Owner = report.OwnerModule
		return
	case owner.Module == source.Std:
		f.Owner = report.OwnerStandardLibrary
	default:
		f.Owner, library = report.OwnerDependency, owner.Module
		// A module that is replaced by a folder is required at a version that was never released.
		if version != "v0.0.0" && !gomodule.IsZeroPseudoVersion(version) {
			upgrade = fmt.Sprintf("a newer release may do better: go get %s@latest", module)
		}
	}
	f.note("the operation is inside %s, at %s:%d", library, owner.Rel, f.Site.Origin.Line)
	if f.Site.User.IsZero() {
		f.note("no line of yours is on these stacks, and the evidence does not show who started their goroutines")
	}
	if f.forCaller != "" {
		f.note("the library's author could: %s", f.Remedy)
		f.Remedy, f.WontHelp = f.forCaller, nil
		if upgrade != "" {
			f.Remedy += "; or " + upgrade
		}
	} else if upgrade != "" {
		f.note("%s", upgrade)
	}
}
