package report

import "fmt"

const (
	// SamplesForHealthy is how many CPU samples it takes to rule out a finding.
	SamplesForHealthy = 100
	// MaxUnattributed is how much unattributed tax could still hide a finding, with traces.
	MaxUnattributed = 0.25
)

// Doubt returns why the report may have missed a finding, or "" if its evidence
// is enough. A report with findings can be in doubt too.
func (r *Report) Doubt() string {
	switch {
	case r.Program.Failure != "":
		return "the program failed with " + r.Program.Failure
	case r.Tax == nil || r.Profile == nil:
		return "there are no CPU samples"
	case r.Profile.Samples < SamplesForHealthy:
		return fmt.Sprintf("there are only %d CPU samples, and it takes %d", r.Profile.Samples, SamplesForHealthy)
	case r.Tax.Unattributed >= MaxUnattributed || r.Trace == nil && r.Tax.Unattributed >= FindingThreshold:
		return "too much of the tax cannot be tied to a line"
	case r.Verdict == InsufficientEvidence:
		return "there is too little evidence for a verdict"
	}
	return ""
}
