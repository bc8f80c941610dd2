package analyze

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/delay"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/source"
)

// A suspect is a finding with no CPU samples behind it. It rests on counts alone, so it needs this many events.
const suspectEvents = 1000

// An owner is the finding that a charge belongs to.
type owner struct {
	id, rule string
}

func (a *analysis) addFindings() {
	if a.subject.Samples < samplesForFinding {
		a.addSuspects()
		return
	}
	found := rules.Diagnose(a.subject, rules.All())
	a.Tax.Unexplained = rules.Unexplained(a.subject, found)
	for i, f := range a.locate(found) {
		f.Try = a.tryCommand()
		if f.Uncertain == "" && a.isMostlyLost() {
			f.Uncertain = "schedtax lost too many of the program's records to be sure"
			f.Sure = 0
		}
		own := owner{id: f.ID, rule: f.Rule}
		switch reason, accepted := a.acceptance(found[i]); {
		case accepted:
			f.Reason = reason
			f.Try = ""
			a.Accepted = append(a.Accepted, f)
		case f.Uncertain != "":
			a.Leads = append(a.Leads, f)
		default:
			a.Findings = append(a.Findings, f)
		}
		for _, c := range found[i].Charges {
			a.owners[c] = own
		}
	}
}

// isMostlyLost reports whether most of the CPU time is in segments whose counts cannot be trusted.
func (a *analysis) isMostlyLost() bool {
	var lossy, all float64
	for _, s := range a.segments {
		all += s.CPU().Seconds()
		if s.IsLossy() {
			lossy += s.CPU().Seconds()
		}
	}
	return 2*lossy > all
}

// addSuspects runs the rules on the counts of events alone, and keeps only what was counted.
func (a *analysis) addSuspects() {
	if a.Trace == nil {
		return
	}
	subject := &rules.Subject{Bill: attribute.FromEvents(a.segments, a.places.finder), Program: a.subject.Program}
	found := rules.Diagnose(subject, rules.All())
	for i, f := range a.locate(found) {
		if _, accepted := a.acceptance(found[i]); accepted || found[i].Events() < suspectEvents {
			continue
		}
		f.Saving = nil
		f.Cost = nil
		f.Uncertain = ""
		f.Estimated = []string{}
		f.WontHelp = []string{}
		a.Suspects = append(a.Suspects, f)
	}
}

func (a *analysis) addLatency() {
	latency, found := delay.Diagnose(delay.Subject{Subject: a.subject, Locate: a.places.location})
	// newRank follows each finding to its place among those that are not accepted. It is zero for the others.
	newRank := make([]int, len(found)+1)
	for i, f := range a.locate(found) {
		if reason, accepted := a.acceptance(found[i]); accepted {
			f.Reason = reason
			latency.Accepted = append(latency.Accepted, f)
			continue
		}
		latency.Findings = append(latency.Findings, f)
		newRank[i+1] = len(latency.Findings)
	}
	for i := range latency.Series {
		latency.Series[i].Finding = newRank[latency.Series[i].Finding]
	}
	for i := range latency.Episodes {
		latency.Episodes[i].Finding = newRank[latency.Episodes[i].Finding]
	}
	latency.Episodes = slices.DeleteFunc(latency.Episodes, func(e report.Episode) bool { return e.Finding == 0 })
	a.Latency = latency
}

// locate turns the findings' frames into places, and gives each its ID.
func (a *analysis) locate(found []*rules.Finding) (located []report.Finding) {
	for _, cause := range found {
		f := cause.Finding
		f.ID = idOf(cause, found)
		f.Location = a.places.location(cause.Site.Line())
		f.Context = a.places.context(cause.Site.Line())
		f.Origin = a.places.optional(cause.Site.Origin)
		f.Related = []report.Related{}
		for _, other := range cause.Others {
			f.Related = append(f.Related, report.Related{Location: a.places.location(other.Frame), What: other.What})
		}
		// The JSON form has no null lists.
		for _, list := range []*[]string{&f.Measured, &f.Estimated, &f.Notes, &f.WontHelp} {
			*list = append([]string{}, *list...)
		}
		located = append(located, f)
	}
	return located
}

// idOf names a finding by its rule and its function, which survive an edit that
// moves its line. Findings that share both are numbered in the order of their lines.
func idOf(f *rules.Finding, all []*rules.Finding) string {
	name := func(f *rules.Finding) string {
		return fmt.Sprint(f.Rule, " ", callstack.Enclosing(f.Site.Line().Func), " ", f.Delay != nil)
	}
	id := fmt.Sprintf("%s-%.4x", f.Rule, sha256.Sum256([]byte(name(f))))
	earlier := 0
	for i, other := range all {
		line, otherLine := f.Site.Line().Line, other.Site.Line().Line
		if name(other) == name(f) && (otherLine < line || otherLine == line && i < slices.Index(all, f)) {
			earlier++
		}
	}
	if earlier > 0 {
		id += fmt.Sprint("-", earlier+1)
	}
	return id
}

// tryCommand is empty unless schedtax built the program.
func (a *analysis) tryCommand() string {
	switch program := a.subject.Program; {
	case len(program.Modules) == 0 || program.Prebuilt:
	case program.Origin == capture.FromRun:
		return "schedtax try " + a.programWords()
	case program.Origin == capture.FromTest:
		return "schedtax try --test " + a.programWords()
	}
	return ""
}

// acceptance looks for an accepting comment on or just above any line of a cause.
func (a *analysis) acceptance(f *rules.Finding) (reason string, ok bool) {
	lines := []callstack.Frame{f.Site.User}
	for _, other := range f.Others {
		lines = append(lines, other.Frame)
	}
	for _, line := range lines {
		if reason, ok := source.Accepts(a.places.text(line), f.Rule); ok {
			return reason, true
		}
		// A comment at the end of the line above belongs to that line.
		if above, _ := a.places.finder.Line(line, line.Line-1); strings.HasPrefix(strings.TrimSpace(above), "//") {
			if reason, ok := source.Accepts(above, f.Rule); ok {
				return reason, true
			}
		}
	}
	return "", false
}
