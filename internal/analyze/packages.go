package analyze

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/units"
)

// addPackages says which packages' tests showed each cause. It judges each package
// alone too, since a fault in one can be a small share of the whole module's CPU.
func (a *analysis) addPackages() {
	said := slices.Concat(a.Findings, a.Leads, a.Accepted)
	for _, name := range a.subject.Program.Packages {
		alone := a.alone(name)
		for _, list := range [][]report.Finding{a.Findings, a.Leads, a.Accepted} {
			for i, f := range list {
				if alone.shows(f) {
					list[i].Packages = append(f.Packages, name)
				}
			}
		}
		for _, f := range alone.Findings {
			if !slices.ContainsFunc(said, func(g report.Finding) bool { return sameCause(f, g) }) {
				said = append(said, f)
				a.warn("%s would save %s in the tests of %s, though little of the module's CPU; to see it, run %s",
					f.Name(), units.Percent(f.Saving.Share), name, terminal.Command("schedtax", "test", name))
			}
		}
	}
	for _, list := range [][]report.Finding{a.Findings, a.Leads} {
		for i, f := range list {
			list[i].Try = ""
			if len(f.Packages) > 0 {
				list[i].Try = terminal.Command("schedtax", "try", "--test", f.Packages[0])
				list[i].Notes = append(f.Notes, "the tests of "+strings.Join(f.Packages, ", ")+" showed it")
			}
		}
	}
}

// shows reports whether an analysis has a finding's cause, or at least a cost on its line.
func (a *analysis) shows(f report.Finding) bool {
	isSame := func(g report.Finding) bool { return sameCause(f, g) }
	if slices.ContainsFunc(slices.Concat(a.Findings, a.Leads, a.Accepted), isSame) {
		return true
	}
	isOnItsLine := func(l report.BillLine) bool { return isSame(report.Finding{Location: l.Location}) }
	return f.Line > 0 && a.Tax != nil && slices.ContainsFunc(a.Tax.Lines, isOnItsLine)
}
