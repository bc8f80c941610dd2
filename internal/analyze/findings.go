package analyze

import (
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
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
	subject := &rules.Subject{Bill: a.bill, Source: a.places.finder}
	causes := rules.Diagnose(subject, rules.All())
	a.Tax.Unexplained = rules.Unexplained(subject, causes)
	for _, cause := range causes {
		f := a.finding(cause)
		if reason, ok := a.acceptance(cause); ok {
			f.Reason, f.Try = reason, ""
			a.Accepted = append(a.Accepted, f)
		} else if f.Uncertain != "" {
			a.Leads = append(a.Leads, f)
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
	subject := &rules.Subject{Bill: attribute.FromTraces(a.evidence, a.places.owners), Source: a.places.finder}
	for _, cause := range rules.Diagnose(subject, rules.All()) {
		if _, accepted := a.acceptance(cause); !accepted && cause.Events() >= suspectEvents {
			f := a.finding(cause)
			f.Saving, f.Cost, f.Uncertain, f.Try, f.Estimated, f.WontHelp = nil, nil, "", "", []string{}, []string{}
			a.Suspects = append(a.Suspects, f)
		}
	}
}

func (a *analysis) finding(cause *rules.Finding) report.Finding {
	f := cause.Finding
	f.Location, f.Context = a.places.location(cause.Site.Line()), a.places.context(cause.Site.Line())
	f.Origin, f.Try = a.places.optional(cause.Site.Origin), a.tryCommand()
	f.Related = []report.Related{}
	for _, other := range cause.Others {
		f.Related = append(f.Related, report.Related{Location: a.places.location(other.Frame), What: other.What})
	}
	for _, list := range []*[]string{&f.Measured, &f.Estimated, &f.Notes, &f.WontHelp} {
		*list = append([]string{}, *list...)
	}
	return f
}

// tryCommand is empty unless schedtax built the program.
func (a *analysis) tryCommand() string {
	switch program := a.evidence.Program; {
	case len(program.Modules) == 0 || program.Prebuilt:
	case program.Origin == capture.FromRun:
		return "schedtax try " + a.programWords()
	case program.Origin == capture.FromTest:
		return "schedtax try --test " + a.programWords()
	}
	return ""
}

// acceptance looks for an accepting comment on or just above any line of a cause.
func (a *analysis) acceptance(cause *rules.Finding) (reason string, ok bool) {
	lines := []callstack.Frame{cause.Site.User}
	for _, other := range cause.Others {
		lines = append(lines, other.Frame)
	}
	return a.accepts(cause.Rule, lines)
}

func (a *analysis) accepts(rule string, lines []callstack.Frame) (reason string, ok bool) {
	for _, line := range lines {
		if reason, ok := source.Accepts(a.places.text(line), rule); ok {
			return reason, true
		}
		// A comment at the end of the line above belongs to that line.
		if above, _ := a.places.finder.Line(line, line.Line-1); strings.HasPrefix(strings.TrimSpace(above), "//") {
			if reason, ok := source.Accepts(above, rule); ok {
				return reason, true
			}
		}
	}
	return "", false
}
