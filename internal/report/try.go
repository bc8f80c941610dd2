package report

// An Outcome says what a change did to the program.
type Outcome string

// The outcomes, in the order in which experiments are listed.
const (
	Saves        Outcome = "saves"
	NoChange     Outcome = "no-change"
	Costs        Outcome = "costs"
	Breaks       Outcome = "breaks"
	DoesNotBuild Outcome = "does-not-build"
)

// A Trial is the outcome of trying changes on one program.
type Trial struct {
	Schema  int    `json:"schema"`
	Program string `json:"program"`
	// CPUSeconds and WallSeconds are those of a typical run of the original.
	CPUSeconds  float64 `json:"cpu_seconds"`
	WallSeconds float64 `json:"wall_seconds"`
	// DelayP99Seconds is how long its requests wait to be run. It is absent if it serves none.
	DelayP99Seconds *float64 `json:"delay_p99_seconds,omitempty"`
	// PatchDir is the folder that the paths in patches start from.
	PatchDir string `json:"patch_dir"`
	// Experiments are ranked, best first.
	Experiments []Experiment `json:"experiments"`
	Interrupted bool         `json:"interrupted,omitempty"`
	Warnings    []string     `json:"warnings"`
}

// An Experiment is one change, and what came of it. Its Location is its finding's.
type Experiment struct {
	// Kind is "rewrite", "upgrade", "env", "patch", "revision" or "combined".
	Kind string `json:"kind"`
	Rule string `json:"rule"`
	Location
	Change  string  `json:"change"`
	Outcome Outcome `json:"outcome"`
	// Reason says why the change breaks or does not build.
	Reason string `json:"reason,omitempty"`
	// Saving is the measured share of CPU, with a 99% interval; it is negative for a loss.
	Saving    *Saving `json:"saving,omitempty"`
	Predicted *Saving `json:"predicted_saving,omitempty"`
	// WallRatio is to the original. Slower is set if that shows a saving to be bought with time.
	WallRatio *Estimate `json:"wall_ratio,omitempty"`
	Slower    bool      `json:"slower"`
	// DelayP99Seconds is as the Trial's. Delays is set if it is clearly longer than that.
	DelayP99Seconds *float64 `json:"delay_p99_seconds,omitempty"`
	Delays          bool     `json:"delays"`
	Rounds          int      `json:"rounds"`
	// Clear is false when the rounds ended before the interval was narrow.
	Clear bool `json:"clear"`
	// Checked and Unchecked say what is and is not known of the changed program's behaviour.
	Checked   []string `json:"checked"`
	Unchecked []string `json:"unchecked"`
	// Cautions are what a reviewer must weigh, since no run can show it.
	Cautions []string `json:"cautions"`
	// Patch is for git apply, and PatchFile is where it was written.
	Patch     string `json:"patch"`
	PatchFile string `json:"patch_file,omitempty"`
	// Commands are the "go get" lines and the settings of the environment.
	Commands []string `json:"commands"`
}

// Traded reports whether the change's saving is bought with wall time or delay.
func (e *Experiment) Traded() bool { return e.Slower || e.Delays }

// Best returns the experiment to recommend, or nil if none saves. It passes over a
// saving that is bought with time, a combination that does little better than one part,
// and a change with a caution that does little better than one without.
func (t *Trial) Best() (best *Experiment) {
	for i := range t.Experiments {
		e := &t.Experiments[i]
		if e.Outcome != Saves || best != nil && e.Traded() {
			continue
		}
		if best == nil || best.Traded() {
			best = e
		} else if plainer := best.Kind == "combined" || len(best.Cautions) > 0 && len(e.Cautions) == 0; plainer && e.Saving.Share > best.Saving.Share-FindingThreshold {
			best = e
		}
	}
	return best
}
