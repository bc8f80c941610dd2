package report

// A TuneVerdict is the one-word answer of tune.
type TuneVerdict string

// The verdicts of tune.
const (
	// TuneBest means that the value matters, and Recommended is the one to use.
	TuneBest TuneVerdict = "best"
	// TuneNoDifference recommends the fewest Ps that do as well as the default.
	TuneNoDifference TuneVerdict = "no-difference"
	// TuneUnsure recommends the default.
	TuneUnsure TuneVerdict = "insufficient-evidence"
	// TuneOverridden means that the program sets GOMAXPROCS itself, to OverriddenTo.
	TuneOverridden TuneVerdict = "overridden"
)

// A Tuning is the outcome of running one program at several values of GOMAXPROCS.
type Tuning struct {
	Schema      int         `json:"schema"`
	Program     string      `json:"program"`
	Verdict     TuneVerdict `json:"verdict"`
	Recommended int         `json:"recommended,omitempty"`
	// Clear is false when the rounds ended before the intervals settled the answer.
	Clear        bool `json:"clear"`
	OverriddenTo int  `json:"overridden_to,omitempty"`
	// Default is the value tried that is nearest to what the program would get anyway.
	Default     int         `json:"default"`
	CPUs        int         `json:"cpus"`
	Quota       float64     `json:"cpu_quota,omitempty"`
	MaxSlowdown float64     `json:"max_slowdown"`
	Rounds      int         `json:"rounds"`
	Values      []TuneValue `json:"values"`
	Warnings    []string    `json:"warnings"`
}

// A TuneValue is what was measured at one GOMAXPROCS.
type TuneValue struct {
	GOMAXPROCS  int      `json:"gomaxprocs"`
	Runs        int      `json:"runs"`
	CPUSeconds  Estimate `json:"cpu_seconds"`
	WallSeconds Estimate `json:"wall_seconds"`
	// CPURatio and WallRatio are to the default, round by round.
	CPURatio  Estimate `json:"cpu_ratio"`
	WallRatio Estimate `json:"wall_ratio"`
	// MemoryRatio and P99Ratio are absent where they were not measured. The p99 is the one that the load prints.
	MemoryRatio *Estimate `json:"memory_ratio,omitempty"`
	P99Ratio    *Estimate `json:"p99_ratio,omitempty"`
	// TradeOff is set if the value saves CPU, but loses by enough to matter in wall time, memory or p99.
	TradeOff bool `json:"trade_off"`
	// A package gives the 99th percentile of a goroutine's wait for a P. A
	// binary gives the sum of all waits, from samples of the queues' length.
	QueueWaitP99Seconds   *Estimate `json:"queue_wait_p99_seconds,omitempty"`
	QueueWaitTotalSeconds *Estimate `json:"queue_wait_total_seconds,omitempty"`
}

// An Estimate is a mean and its interval. Of one run, all three are that run's figure.
type Estimate struct {
	Mean float64 `json:"mean"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Differs reports whether a ratio is certainly not one, and probably off by more than margin.
func (e Estimate) Differs(margin float64) bool {
	return e.Low > 1 && e.Mean > 1+margin || e.High < 1 && e.Mean < 1-margin
}
