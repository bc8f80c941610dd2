package report

import (
	"fmt"

	"github.com/schedtax/schedtax/internal/units"
)

// Headline returns the answer in one sentence. It gives the all-clear only if there is nothing at all to look at.
func (r *Report) Headline() string {
	held := r.Latency.Findings
	if len(held) == 0 && r.Latency.unexplained() && r.Verdict == Healthy && len(r.Leads) == 0 {
		return "no CPU to save; requests are held up, but no one cause stands out"
	} else if len(held) == 0 {
		return r.cpuHeadline()
	}
	delay := fmt.Sprintf("requests are held up for as long as %s by %s", seconds(held[0].Delay.MaxSeconds), held[0].Name())
	if len(held) > 1 {
		delay += fmt.Sprintf(" (and %s of delay)", units.Plural(len(held)-1, "more cause"))
	}
	if r.Verdict == Taxed {
		return r.cpuHeadline() + "; " + delay
	}
	return delay
}

func (r *Report) cpuHeadline() string {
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
