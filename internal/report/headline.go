package report

import (
	"fmt"

	"github.com/schedtax/schedtax/internal/units"
)

// Headline returns the answer in one sentence. It gives the all-clear only if there is nothing at all to look at.
func (r *Report) Headline() string {
	var saving float64
	for _, f := range r.Findings {
		saving += f.Saving.Share
	}
	switch {
	case r.Verdict == Taxed:
		return fmt.Sprintf("%s could save about %s of this program's CPU", units.Plural(len(r.Findings), "change"), units.Percent(saving))
	case r.Verdict != Healthy:
		return "not enough evidence to tell"
	case len(r.Leads) > 0:
		return "no sure saving, but a small or uncertain one may be worth a try"
	}
	return "nothing worth changing"
}
