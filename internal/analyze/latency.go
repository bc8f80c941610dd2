package analyze

import (
	"github.com/schedtax/schedtax/internal/delay"
)

func (a *analysis) addLatency() {
	latency, findings := delay.Diagnose(delay.Subject{Evidence: a.evidence, Owners: a.places.owners, Source: a.places.finder, Locate: a.places.location})
	for i, found := range findings {
		f := found.Finding
		f.Context = a.places.context(found.Line)
		for _, list := range []*[]string{&f.Measured, &f.Estimated, &f.Notes, &f.WontHelp} {
			*list = append([]string{}, *list...)
		}
		var accepted bool
		if f.Reason, accepted = a.accepts(f.Rule, append(found.Others, found.Line)); !accepted {
			latency.Findings = append(latency.Findings, f)
			continue
		}
		if latency.Accepted = append(latency.Accepted, f); i == 0 {
			latency.Worst = nil
		}
	}
	a.Latency = latency
}
