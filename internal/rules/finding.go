package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/report"
)

// conclude records a finding, if its remedy saves enough, and claims its cause.
func (l *ledger) conclude(f *Finding, g group, p *prediction) {
	if p.mid < report.FindingThreshold {
		return
	}
	f.Saving, f.Cost = p.saving(), &report.Cost{}
	f.Borderline = p.mid-math.Hypot(1.5*l.samplingError(p.mid), math.Sqrt(p.below)) < report.FindingThreshold
	for _, c := range l.Charges {
		if c.Category != report.Scheduler || p.taken[c] == 0 && !slices.Contains(g, c.Entry) {
			continue
		}
		f.Charges = append(f.Charges, c)
		if c.Evidence == report.Measured {
			f.Cost.Measured += l.left(c)
		} else {
			f.Cost.Estimated += l.left(c)
		}
	}
	if side := p.sideCosts(); side != "" {
		f.Estimated = append(f.Estimated, side)
	}
	l.addOthers(f, g)
	for c, taken := range p.taken {
		l.taken[c] += taken
	}
	l.claim(g)
	l.findings = append(l.findings, f)
}

// claim keeps later rules from a group.
func (l *ledger) claim(g group) {
	for _, e := range g {
		l.claimed[e] = true
	}
}

// addOthers lists the group's other lines that matter, dearest first.
func (l *ledger) addOthers(f *Finding, g group) {
	const maxOthers = 6
	total := l.cost(g...)
	for _, e := range l.entries {
		known := func(o Other) bool { return o.Frame == e.User }
		if !slices.Contains(g, e) || e.User.IsZero() || e.User == f.Site.User || slices.ContainsFunc(f.Others, known) {
			continue
		}
		if len(f.Others) < maxOthers && (l.cost(e) >= total/50 || len(e.Wakes) > 0 && 10*l.links[e].events >= g.waits().Count) {
			f.Others = append(f.Others, Other{e.User, e.Op.String()})
		}
	}
}

func newFinding(rule string, site bill.Site, headline string) *Finding {
	return &Finding{Site: site, Finding: report.Finding{Rule: rule, Headline: headline}}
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
