// Package diff compares the reports of a program before and after a change.
//
// The JSON form of Result is a public format: fields may be added, but never
// changed or removed. Shares are fractions of the program's CPU.
package diff

import "github.com/schedtax/schedtax/internal/report"

// Schema is the version of the JSON form.
const Schema = 1

// A Basis is the measure of CPU that two sides can fairly be compared by.
type Basis string

// The bases.
const (
	Total        Basis = "total"
	Rate         Basis = "rate"
	PerOperation Basis = "per-operation"
	// SharesOnly is for sides with no CPU figure in common.
	SharesOnly Basis = "none"
)

// A Status says what became of a finding.
type Status string

// The statuses, in the order in which findings are listed.
const (
	New      Status = "new"
	Fixed    Status = "fixed"
	Changed  Status = "changed"
	Unclear  Status = "unclear"
	Same     Status = "unchanged"
	Accepted Status = "accepted"
)

// A Result is the comparison of two sides. A measure that either lacks is absent.
type Result struct {
	Schema int   `json:"schema"`
	Before Side  `json:"before"`
	After  Side  `json:"after"`
	Basis  Basis `json:"basis"`

	CPUSeconds  *Change `json:"cpu_seconds,omitempty"`
	WallSeconds *Change `json:"wall_seconds,omitempty"`
	// CPURate is in CPU-seconds a second.
	CPURate *Change `json:"cpu_rate,omitempty"`
	// CPUPerOp is in nanoseconds, and is estimated: the time of an operation,
	// times the CPU rate of the whole run.
	CPUPerOp *Change `json:"cpu_ns_per_op,omitempty"`
	Tax      *Change `json:"tax,omitempty"`

	// Saving is the share of CPU that went away, on Basis; it is negative for a loss.
	Saving *Saving `json:"saving,omitempty"`
	// Predicted sums the savings that were predicted for the fixed findings or,
	// if there are none, for those that shrank.
	Predicted *report.Saving `json:"predicted_saving,omitempty"`

	Findings []Finding `json:"findings"`
	Warnings []string  `json:"warnings"`
}

// A Side describes the runs before, or those after.
type Side struct {
	Name string `json:"name"`
	Runs int    `json:"runs"`
	// Doubt says why the runs cannot show that a finding is absent, if they cannot.
	Doubt string `json:"doubt,omitempty"`
}

// A Change is one measure on both sides, each the median of its runs.
type Change struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Significant is false for a difference that may be noise.
	Significant bool `json:"significant"`
	// P is the p-value, when each side has several runs.
	P *float64 `json:"p,omitempty"`
}

// Delta returns how much the measure grew.
func (c Change) Delta() float64 { return c.After - c.Before }

// Growth returns Delta as a share of the value before.
func (c Change) Growth() float64 { return c.After/c.Before - 1 }

// A Saving is a measured share of CPU.
type Saving struct {
	Share       float64 `json:"share"`
	Significant bool    `json:"significant"`
}

// A Finding is one cause, followed from one side to the other. Its Location is
// the latest that is known.
type Finding struct {
	Status Status `json:"status"`
	Rule   string `json:"rule"`
	report.Location
	Headline string `json:"headline"`
	// MovedFrom is where the finding was before, if that is another line.
	MovedFrom *report.Location `json:"moved_from,omitempty"`
	// Before and After are the predicted savings on the sides that have the finding.
	Before *report.Saving `json:"before,omitempty"`
	After  *report.Saving `json:"after,omitempty"`
	// Note says why a finding is unclear, accepted, or new only as a share.
	Note string `json:"note,omitempty"`

	// taxGrowth is how much the finding's part of the tax grew.
	taxGrowth float64
}

// AcceptedGrowth returns the part of the tax's growth that accepted findings account for.
func (r *Result) AcceptedGrowth() (share float64) {
	for _, f := range r.Findings {
		if f.Status == Accepted {
			share += max(f.taxGrowth, 0)
		}
	}
	return share
}
