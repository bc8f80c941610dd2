// Package tune finds the cheapest GOMAXPROCS by running a program at each value.
//
// The JSON form of Result is a public format: fields may be added, but never
// changed or removed.
package tune

// Schema is the version of the JSON form.
const Schema = 1

// A Verdict is the one-word answer.
type Verdict string

// The verdicts.
const (
	// Best means that the value matters, and Recommended is the one to use.
	Best Verdict = "best"
	// NoDifference recommends the fewest Ps that do as well as the default.
	NoDifference Verdict = "no-difference"
	// InsufficientEvidence recommends the default.
	InsufficientEvidence Verdict = "insufficient-evidence"
	// Overridden means that the program sets GOMAXPROCS itself.
	Overridden Verdict = "overridden"
)

// A Result is the outcome of tuning one program.
type Result struct {
	Schema  int     `json:"schema"`
	Program string  `json:"program"`
	Verdict Verdict `json:"verdict"`
	// Recommended is absent if the program overrides it.
	Recommended int `json:"recommended,omitempty"`
	// Clear is false when the rounds ended before the intervals settled the answer.
	Clear bool `json:"clear"`
	// OverriddenTo is the value that the program chose for itself.
	OverriddenTo int `json:"overridden_to,omitempty"`
	// Default is the value that the others are compared with: the one tried
	// that is nearest to what the program would get anyway.
	Default     int     `json:"default"`
	CPUs        int     `json:"cpus"`
	Quota       float64 `json:"cpu_quota,omitempty"`
	MaxSlowdown float64 `json:"max_slowdown"`
	Rounds      int     `json:"rounds"`

	Values   []Value  `json:"values"`
	Warnings []string `json:"warnings"`
}

// A Value is what was measured at one GOMAXPROCS.
type Value struct {
	GOMAXPROCS  int      `json:"gomaxprocs"`
	Runs        int      `json:"runs"`
	CPUSeconds  Estimate `json:"cpu_seconds"`
	WallSeconds Estimate `json:"wall_seconds"`
	// CPURatio and WallRatio are to the default, round by round.
	CPURatio  Estimate `json:"cpu_ratio"`
	WallRatio Estimate `json:"wall_ratio"`
	// A package gives the 99th percentile of a goroutine's wait for a P. A
	// binary gives the sum of all waits, from samples of the queues' length.
	QueueWaitP99Seconds   *Estimate `json:"queue_wait_p99_seconds,omitempty"`
	QueueWaitTotalSeconds *Estimate `json:"queue_wait_total_seconds,omitempty"`
}

// An Estimate is a mean and its 95% interval. Of one run, all three are that run's figure.
type Estimate struct {
	Mean float64 `json:"mean"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}
