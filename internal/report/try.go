package report

// An Outcome says what a change did to the program.
type Outcome string

// The outcomes, in the order in which experiments are listed.
const (
	// Saves means that the change uses less CPU, and is shown to do the same work.
	Saves Outcome = "saves"
	// Unverified means that it uses less CPU, but nothing shows that it does the same work.
	Unverified Outcome = "unverified"
	// Unclear means that the runs were too few or too noisy to tell.
	Unclear      Outcome = "unclear"
	NoChange     Outcome = "no-change"
	Costs        Outcome = "costs"
	Breaks       Outcome = "breaks"
	DoesNotBuild Outcome = "does-not-build"
)

// A Trial is the outcome of trying changes on one program.
type Trial struct {
	Schema  int    `json:"schema"`
	Program string `json:"program"`
	// CPUSeconds, WallSeconds and MemoryBytes are those of a typical run of the original.
	CPUSeconds  float64 `json:"cpu_seconds"`
	WallSeconds float64 `json:"wall_seconds"`
	MemoryBytes int64   `json:"peak_memory_bytes,omitempty"`
	// DelayP99Seconds is how long its requests take or wait, as P99Source says. It is absent if it serves none.
	DelayP99Seconds *float64  `json:"delay_p99_seconds,omitempty"`
	P99Source       P99Source `json:"p99_source,omitempty"`
	// PatchDir is the folder that the paths in patches start from.
	PatchDir string `json:"patch_dir"`
	// Experiments are ranked, best first.
	Experiments []Experiment `json:"experiments"`
	// Untried lists the findings and leads that got no change.
	Untried     []Untried `json:"untried"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Warnings    []string  `json:"warnings"`
}

// A P99Source says where a trial's 99th percentiles come from.
type P99Source string

// The sources of a p99.
const (
	// P99FromLoad is the latency of requests, as the load command printed it in every round.
	P99FromLoad P99Source = "load"
	// P99FromRecording is the time that requests waited to be run, in a run with the probe.
	P99FromRecording P99Source = "recording"
)

// An Untried is a finding or a lead for which no change was measured.
type Untried struct {
	Rule string `json:"rule"`
	Location
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

// A ChangeKind says what a change is made of.
type ChangeKind string

// The kinds of change.
const (
	KindRewrite  ChangeKind = "rewrite"
	KindUpgrade  ChangeKind = "upgrade"
	KindEnv      ChangeKind = "env"
	KindPatch    ChangeKind = "patch"
	KindRevision ChangeKind = "revision"
	KindFlags    ChangeKind = "flags"
	KindBinary   ChangeKind = "binary"
	KindCombined ChangeKind = "combined"
)

// An Experiment is one change, and what came of it. Its Location is its finding's.
type Experiment struct {
	Kind ChangeKind `json:"kind"`
	Rule string     `json:"rule"`
	Location
	Change  string  `json:"change"`
	Outcome Outcome `json:"outcome"`
	// Reason says why the change breaks, does not build or is unverified.
	Reason string `json:"reason,omitempty"`
	// Saving is the measured share of CPU, with a 99% interval; it is negative for a loss.
	Saving    *Saving `json:"saving,omitempty"`
	Predicted *Saving `json:"predicted_saving,omitempty"`
	// The ratios are to the original. Each is absent if its metric was not measured.
	WallRatio   *Estimate `json:"wall_ratio,omitempty"`
	MemoryRatio *Estimate `json:"memory_ratio,omitempty"`
	P99Ratio    *Estimate `json:"p99_ratio,omitempty"`
	// DelayP99Seconds is as the Trial's.
	DelayP99Seconds *float64 `json:"delay_p99_seconds,omitempty"`
	// TradeOff is set if the change costs something that matters, and Costs has a sentence for each such thing.
	TradeOff bool     `json:"trade_off"`
	Costs    []string `json:"costs"`
	// Slower and Delays are set if wall time and p99 are among the costs.
	Slower bool `json:"slower"`
	Delays bool `json:"delays"`
	Rounds int  `json:"rounds"`
	// Clear is false when the rounds ended before the interval was narrow.
	Clear bool `json:"clear"`
	// Checked and Unchecked say what is and is not known of the changed program's behaviour.
	Checked   []string `json:"checked"`
	Unchecked []string `json:"unchecked"`
	// PassedChecks is set if every check that applies was run, and none failed.
	PassedChecks bool `json:"passed_checks"`
	// Cautions are what a reviewer should know.
	Cautions []string `json:"cautions"`
	// Patch is for git apply, and PatchFile is where it was written.
	Patch     string `json:"patch"`
	PatchFile string `json:"patch_file,omitempty"`
	// PatchHasSettings is set if the patch builds the settings into the program, so that it needs no variables.
	PatchHasSettings bool `json:"patch_has_settings,omitempty"`
	// Commands are the "go get" lines and the settings of the environment.
	Commands []string `json:"commands"`
}

// WorthKeeping reports whether the change passed its checks, and saves CPU or may do so.
func (e *Experiment) WorthKeeping() bool {
	return e.PassedChecks && (e.Outcome == Saves || e.Outcome == Unverified || e.Outcome == Unclear)
}

// Best returns the plain win to recommend, or nil if there is none.
func (t *Trial) Best() *Experiment {
	if len(t.Experiments) == 0 || !t.Experiments[0].IsPlainWin() {
		return nil
	}
	return &t.Experiments[0]
}

// IsPlainWin reports whether the change saves CPU and is no trade-off.
func (e *Experiment) IsPlainWin() bool { return e.Outcome == Saves && !e.TradeOff }
