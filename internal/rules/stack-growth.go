package rules

import (
	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
)

var stackGrowth = Rule{
	Name: "stack-growth", Summary: "fresh goroutines growing their stacks again and again",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		growth, j := s.own(cause.Only(goruntime.StackGrowth)), s.jobsOf(cause)
		if len(growth) == 0 || j.areTiny() && !j.overlapWaits() && !growthDominates(cause) {
			return nil // having fewer goroutines removes both costs
		}
		if j.created > 0 && j.created < often {
			return nil // these are long-lived workers already
		}
		f := s.finding(lead(growth).Site, "goroutines started here outgrow their stacks, and each stack is copied again and again")
		if j.created > 0 {
			f.measured("%s, each with a small new stack", s.seen(j.created, "starts"))
		} else {
			f.Headline = "fresh goroutines outgrow their stacks in this call, and each stack is copied again and again"
			// With no go statement to gather them under, a stack overflows at many lines.
			growth = s.Entries.Only(goruntime.StackGrowth)
		}
		f.Remedy = "run the jobs on long-lived workers, whose stacks stay grown, with enough of them for the jobs that wait at once; or make the deep calls shallower and their frames smaller"
		if j.created > 0 && !runnerPackage.MatchString(f.Site.Origin.Package()) {
			f.forCaller = "look for an option that reuses goroutines or sets a number of workers, or call it less often with more in each call"
			s.doubtForNetwork(f, lead(growth))
		}
		// Workers pay for a hand-off where these paid for a start.
		f.plan.Remove(saving.NearlyAll, growth.Charges()).Remove(saving.Some, j.starts.Charges()).RemoveCacheMisses(cause.Entries)
		return f
	},
}
