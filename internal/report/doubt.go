package report

import (
	"fmt"
	"slices"

	"github.com/schedtax/schedtax/internal/units"
)

const (
	// SamplesForHealthy is how many CPU samples it takes to rule out a finding:
	// 100 samples would all miss a 5% cost less than once in a hundred runs.
	SamplesForHealthy = 100
	// maxUnexplained is how much unexplained tax could still hide a finding.
	maxUnexplained = 0.25
	maxUnsampled   = 0.5
)

// Doubt returns why the report may have missed a finding, or "" if its evidence
// is enough. A report with findings can be in doubt too.
func (r *Report) Doubt() string {
	switch {
	case r.Program.Failure != "":
		return "the program failed with " + r.Program.Failure
	case r.lostDoubt() != "":
		return r.lostDoubt()
	case r.Thin() == "" && r.Verdict == InsufficientEvidence: // an older report does not say why
		return "there is too little evidence for a verdict"
	}
	return r.Thin()
}

// Thin returns why the evidence cannot show that a program is healthy, or "" if it can.
func (r *Report) Thin() string {
	switch {
	case r.Tax == nil || r.Profile == nil:
		return "there are no CPU samples, so nothing can be said of what the scheduler costs"
	case r.Profile.Samples < SamplesForHealthy:
		return fmt.Sprintf("it takes %d CPU samples to rule out a cost of %s, and this has only %d", SamplesForHealthy,
			units.Percent(FindingThreshold), r.Profile.Samples)
	}
	exceeds := func(share, limit float64) bool { return share >= FindingThreshold/2 && r.alone(share) >= limit }
	switch t := r.Tax; {
	case r.Trace == nil && !r.Profile.Recorded && !r.Profile.Watched && exceeds(t.Unattributed, FindingThreshold):
		return fmt.Sprintf("%s of CPU is in the scheduler, and without a trace it cannot be tied to a line",
			units.Percent(t.Unattributed))
	case r.Profile.Unsampled >= maxUnsampled:
		return fmt.Sprintf("%s of CPU is in the kernel and was not sampled, "+
			"which may hide the cost of switching threads", units.Percent(r.Profile.Unsampled))
	case t.Unattributed >= FindingThreshold && exceeds(t.Unattributed, maxUnexplained):
		return fmt.Sprintf("%s of CPU is in the scheduler, and its cause was not seen", units.Percent(t.Unattributed))
	case t.Unexplained >= FindingThreshold && exceeds(t.Unexplained, maxUnexplained):
		return fmt.Sprintf("%s of CPU is scheduler tax of no known kind; the table shows the lines that it comes from",
			units.Percent(t.Unexplained))
	}
	return ""
}

// alone returns the share that some waste would have if the program had no other.
// Judged by its plain share, one waste would look smaller for each that is added.
func (r *Report) alone(share float64) float64 {
	needed := 1.0
	if r.Tax != nil {
		needed -= max(r.Tax.Unexplained, r.Tax.Unattributed)
	}
	for _, f := range slices.Concat(r.Findings, r.Leads, r.Accepted) {
		if f.Saving != nil && !f.TradeOff {
			needed -= f.Saving.Share
		}
	}
	return share / (share + max(needed, 0.01))
}
