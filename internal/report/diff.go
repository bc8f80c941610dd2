package report

// A Basis is the measure of CPU that two sides of a Diff can fairly be compared by.
type Basis string

// The bases. BySharesOnly is for sides with no CPU figure in common.
const (
	ByTotal      Basis = "total"
	ByRate       Basis = "rate"
	ByOperation  Basis = "per-operation"
	BySharesOnly Basis = "none"
)

// A DiffStatus says what became of a finding.
type DiffStatus string

// The statuses, in the order in which findings are listed.
const (
	DiffNew      DiffStatus = "new"
	DiffFixed    DiffStatus = "fixed"
	DiffChanged  DiffStatus = "changed"
	DiffUnclear  DiffStatus = "unclear"
	DiffSame     DiffStatus = "unchanged"
	DiffAccepted DiffStatus = "accepted"
)

// A Diff compares the runs before and after a change. A measure that either side lacks is absent.
type Diff struct {
	Schema      int         `json:"schema"`
	Before      DiffSide    `json:"before"`
	After       DiffSide    `json:"after"`
	Basis       Basis       `json:"basis"`
	CPUSeconds  *DiffChange `json:"cpu_seconds,omitempty"`
	WallSeconds *DiffChange `json:"wall_seconds,omitempty"`
	// CPURate is in CPU-seconds a second, and CPUPerOp is that times an operation's nanoseconds.
	CPURate  *DiffChange `json:"cpu_rate,omitempty"`
	CPUPerOp *DiffChange `json:"cpu_ns_per_op,omitempty"`
	Tax      *DiffChange `json:"tax,omitempty"`
	Saving   *DiffSaving `json:"saving,omitempty"`
	// Predicted sums the predictions for the fixed findings or, if there are none, for those that shrank.
	Predicted *Saving       `json:"predicted_saving,omitempty"`
	Findings  []DiffFinding `json:"findings"`
	Warnings  []string      `json:"warnings"`
	// AcceptedGrowth is the part of the tax's growth that accepted findings account for.
	AcceptedGrowth float64 `json:"-"`
}

// A DiffSide describes the runs before, or those after.
type DiffSide struct {
	Name string `json:"name"`
	Runs int    `json:"runs"`
	// Doubt says why the runs cannot show that a finding is absent, if they cannot.
	Doubt string `json:"doubt,omitempty"`
}

// A DiffChange is one measure on both sides, each the median of its runs.
type DiffChange struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Significant is false for a difference that may be noise. P needs several runs a side.
	Significant bool     `json:"significant"`
	P           *float64 `json:"p,omitempty"`
}

// Delta returns how much the measure grew.
func (c DiffChange) Delta() float64 { return c.After - c.Before }

// Growth returns Delta as a share of the value before.
func (c DiffChange) Growth() float64 { return c.After/c.Before - 1 }

// A DiffSaving is the share of CPU that went away, on the Diff's basis. It is negative for a loss.
type DiffSaving struct {
	Share       float64 `json:"share"`
	Significant bool    `json:"significant"`
}

// A DiffFinding is one cause, followed from one side to the other, at its latest Location.
type DiffFinding struct {
	Status DiffStatus `json:"status"`
	Rule   string     `json:"rule"`
	Location
	Headline  string    `json:"headline"`
	MovedFrom *Location `json:"moved_from,omitempty"`
	// Before and After are the predicted savings on the sides that have the finding.
	Before *Saving `json:"before,omitempty"`
	After  *Saving `json:"after,omitempty"`
	// Note says why a finding is unclear, accepted, or new only as a share.
	Note string `json:"note,omitempty"`
}
