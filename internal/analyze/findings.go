package analyze

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/schedtax/schedtax/internal/accept"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/source"
)

// A suspect rests on counts alone, so it needs this many events behind it.
const suspectEvents = 1000

func (a *analysis) addFindings() {
	if a.bill.Samples < samplesForFinding {
		a.addSuspects()
		return
	}
	for _, cause := range rules.Diagnose(a.bill, a.places.text) {
		f := a.finding(cause)
		if reason, ok := a.acceptance(cause); ok {
			f.Reason = reason
			a.Accepted = append(a.Accepted, f)
		} else if cause.Borderline {
			a.borderline = append(a.borderline, f)
		} else {
			a.Findings, a.causes = append(a.Findings, f), append(a.causes, cause)
		}
	}
}

// addSuspects runs the rules on the traces alone, and keeps only what was counted.
func (a *analysis) addSuspects() {
	if len(a.evidence.Traces) == 0 {
		return
	}
	for _, cause := range rules.Diagnose(a.bill.Nominal(), a.places.text) {
		var events int64
		for _, c := range cause.Charges {
			if c.Flow != nil {
				events += c.Flow.Count
			}
		}
		if _, accepted := a.acceptance(cause); !accepted && events >= suspectEvents {
			f := a.finding(cause)
			f.Saving, f.Cost, f.Estimated, f.WontHelp = nil, nil, []string{}, []string{}
			a.Suspects = append(a.Suspects, f)
		}
	}
}

func (a *analysis) finding(cause *rules.Finding) report.Finding {
	f := cause.Finding
	line := cmp.Or(cause.Site.User, cause.Site.Origin)
	f.Location, f.Context = a.places.location(line), a.places.context(line)
	f.Origin = a.places.optional(cause.Site.Origin)
	f.Related = []report.Related{}
	for _, other := range cause.Others {
		f.Related = append(f.Related, report.Related{Location: a.places.location(other.Frame), What: other.What})
	}
	if origin := f.Origin; origin != nil {
		owner := "the standard library"
		if origin.Module != source.Std {
			owner = origin.Module
		}
		f.Notes = append(f.Notes, fmt.Sprintf("the operation is inside %s, at %s:%d", owner, a.places.owners.Of(cause.Site.Origin).Rel, origin.Line))
		if cause.Site.User.IsZero() {
			f.Notes = append(f.Notes, "no line of yours is on these stacks, and no trace saw their goroutines start")
		}
	}
	for _, list := range []*[]string{&f.Measured, &f.Estimated, &f.Notes, &f.WontHelp} {
		*list = append([]string{}, *list...)
	}
	return f
}

// acceptance looks for an accepting comment on or just above any line of a cause.
func (a *analysis) acceptance(cause *rules.Finding) (reason string, ok bool) {
	lines := []callstack.Frame{cause.Site.User}
	for _, other := range cause.Others {
		lines = append(lines, other.Frame)
	}
	for _, line := range lines {
		if reason, ok := accept.Match(a.places.text(line), cause.Rule); ok {
			return reason, true
		}
		// A comment at the end of the line above belongs to that line.
		if above, _ := a.places.finder.Line(line, line.Line-1); strings.HasPrefix(strings.TrimSpace(above), "//") {
			if reason, ok := accept.Match(above, cause.Rule); ok {
				return reason, true
			}
		}
	}
	return "", false
}
