// Package report defines the result that every output shares. Its JSON form is
// a public format: fields may be added, but never changed or removed.
//
// Shares are fractions of the program's CPU. Lists are never null.
package report

// Schema is the version of the JSON form.
const Schema = 1

// FindingThreshold is the least saving that makes a cause a finding.
const FindingThreshold = 0.05

// A Verdict is the one-word answer.
type Verdict string

// The verdicts.
const (
	Taxed                Verdict = "taxed"
	Healthy              Verdict = "healthy"
	InsufficientEvidence Verdict = "insufficient-evidence"
)

// A Report is the diagnosis of one capture.
type Report struct {
	Schema  int     `json:"schema"`
	Verdict Verdict `json:"verdict"`
	Program Program `json:"program"`
	// CPUSeconds is the OS's count, or else the profiles' total. It is absent,
	// with Tax, when there is no CPU evidence.
	CPUSeconds *float64 `json:"cpu_seconds,omitempty"`
	Tax        *Tax     `json:"tax,omitempty"`
	// Findings are ranked by saving.
	Findings []Finding `json:"findings"`
	// Leads are causes whose saving is small or uncertain. They do not count in the verdict.
	Leads []Finding `json:"leads"`
	// Accepted holds the findings that a comment in the source accepts.
	Accepted []Finding `json:"accepted"`
	// Suspects are patterns in a trace that no CPU evidence puts a price on.
	Suspects []Finding `json:"suspects"`
	// Latency is about time, as all of the above is about CPU.
	Latency  Latency  `json:"latency"`
	Warnings []string `json:"warnings"`
	// Next says how to capture the evidence that is missing.
	Next []Step `json:"next"`

	Profile    *Profile    `json:"profile,omitempty"`
	Trace      *Trace      `json:"trace,omitempty"`
	SchedTrace *SchedTrace `json:"schedtrace,omitempty"`
	// Replicas is present when several processes share the report.
	Replicas []Replica `json:"replicas,omitempty"`
	// Scheduler is absent with no trace.
	Scheduler *Story `json:"scheduler,omitempty"`

	// Stacks and Wakes feed the flame graph, the pprof export and the
	// who-wakes-whom diagram. They are too large for the JSON form.
	Stacks []Stack `json:"-"`
	Wakes  []Wake  `json:"-"`
	// Try is the findings' Try with the run's flags and arguments. Those may be secret, so it is for the terminal alone.
	Try string `json:"-"`
	// Sources holds the lines of source that the report rests on, for a saved capture to keep.
	Sources map[string]map[int]string `json:"-"`
}

// CPUSpan returns the seconds over which CPUSeconds was counted, or zero if
// that is unknown. For attach it is only a part of the wall time.
func (r *Report) CPUSpan() float64 {
	if r.Profile != nil && r.Profile.Seconds > 0 {
		return r.Profile.Seconds
	}
	return r.Program.WallSeconds
}

// Program describes what was captured. A zero field is unknown.
type Program struct {
	Name string `json:"name"`
	// Origin is "run", "test", "attach" or "files".
	Origin      string  `json:"origin"`
	GoVersion   string  `json:"go_version,omitempty"`
	OS          string  `json:"os,omitempty"`
	WallSeconds float64 `json:"wall_seconds,omitempty"`
	GOMAXPROCS  int     `json:"gomaxprocs,omitempty"`
	CPUs        int     `json:"cpus,omitempty"`
	Quota       float64 `json:"cpu_quota,omitempty"`
	// Stopped is set when --duration or a signal ended the run, not the end of its work.
	Stopped bool `json:"stopped,omitempty"`
	// Failure says how the program ended, if it failed.
	Failure    string      `json:"failure,omitempty"`
	Benchmarks []Benchmark `json:"benchmarks,omitempty"`
}

// A Benchmark is one result of a captured `go test -bench`.
type Benchmark struct {
	Name       string  `json:"name"`
	Iterations int64   `json:"iterations"`
	NsPerOp    float64 `json:"ns_per_op"`
}

// Tax is the bill. Share, WorkShare and GCShare add up to one; Measured,
// Estimated and Unattributed add up to Share, and so do Lines.
type Tax struct {
	Share        float64 `json:"share"`
	WorkShare    float64 `json:"work_share"`
	GCShare      float64 `json:"gc_share"`
	Measured     float64 `json:"measured"`
	Estimated    float64 `json:"estimated"`
	Unattributed float64 `json:"unattributed"`
	// Unexplained is the part of Share that is neither a known kind of waste nor the normal price of waiting.
	Unexplained float64    `json:"unexplained"`
	Lines       []BillLine `json:"lines"`
}

// A BillLine is the tax on one kind of operation at one line. A line with no
// file is the runtime's own, or unattributed.
type BillLine struct {
	Location
	// What names the operation, such as "channel send" or "network wait".
	What         string    `json:"what"`
	Origin       *Location `json:"origin,omitempty"`
	Measured     float64   `json:"measured"`
	Estimated    float64   `json:"estimated"`
	Unattributed float64   `json:"unattributed,omitempty"`
}

// Share returns the line's whole cost.
func (l BillLine) Share() float64 { return l.Measured + l.Estimated + l.Unattributed }

// A Location is a line of source.
type Location struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Func string `json:"function,omitempty"`
	// Display is a short form of File for people.
	Display string `json:"display,omitempty"`
	// Module is "path@version" for a dependency, or "std".
	Module string `json:"module,omitempty"`
	// Source is the line's text, if it was found.
	Source string `json:"source,omitempty"`
}

// A Finding is one cause of waste. Its Location is the nearest line in the
// user's module, and is empty for a cause that belongs to the whole process.
type Finding struct {
	Rule string `json:"rule"`
	Location
	Headline string `json:"headline"`
	Owner    Owner  `json:"owner"`
	// Lever names the well-known setting of a library that Remedy recommends, if any.
	Lever string `json:"lever,omitempty"`
	// TradeOff is set if Remedy costs capacity or latency. The gate ignores such a finding.
	TradeOff bool `json:"trade_off,omitempty"`
	// Uncertain says why this is only a lead.
	Uncertain string `json:"uncertain,omitempty"`
	// Sure is the part of Saving that is beyond doubt. It is zero if the remedy may not apply at all.
	Sure float64 `json:"-"`
	// Try is the command that would measure the remedy, less the run's own flags and arguments.
	Try string `json:"try,omitempty"`
	// Origin is where the operation stands, if that is in a dependency.
	Origin  *Location `json:"origin,omitempty"`
	Related []Related `json:"related"`
	// Packages lists those whose tests showed the cause, in a report on several.
	Packages []string `json:"packages,omitempty"`
	// Saving is predicted for Remedy. It is absent with no CPU evidence.
	Saving *Saving `json:"saving,omitempty"`
	// Delay is set in a finding about latency, which has no Saving or Cost.
	Delay *Delay `json:"delay,omitempty"`
	// Cost is the cause's part of the tax.
	Cost *Cost `json:"cost,omitempty"`
	// Measured, Estimated and Notes are sentences of evidence.
	Measured  []string `json:"measured"`
	Estimated []string `json:"estimated"`
	Notes     []string `json:"notes"`
	Remedy    string   `json:"remedy"`
	// WontHelp names the changes that look apt and are known to gain little.
	WontHelp []string `json:"wont_help"`
	// BatchSize and GOMAXPROCS are the values that Remedy recommends, if any.
	BatchSize  int `json:"batch_size,omitempty"`
	GOMAXPROCS int `json:"gomaxprocs,omitempty"`
	// Reason is the text of the comment that accepted the finding.
	Reason string `json:"reason,omitempty"`
	// Context is the source round the line, if it was found.
	Context []SourceLine `json:"-"`
}

// An Owner says whose code a finding's operation is in.
type Owner string

// The owners.
const (
	OwnerModule          Owner = "module"
	OwnerDependency      Owner = "dependency"
	OwnerStandardLibrary Owner = "standard-library"
	OwnerProcess         Owner = "process"
)

// Related is another line of the same cause.
type Related struct {
	Location
	What string `json:"what"`
}

// A SourceLine is one numbered line of a file.
type SourceLine struct {
	Line int
	Text string
}

// Saving is the share of CPU that a fix is predicted to remove, and its interval.
type Saving struct {
	Share float64 `json:"share"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Cost is a share of CPU, split by how it was tied to its line.
type Cost struct {
	Measured  float64 `json:"measured"`
	Estimated float64 `json:"estimated"`
}

// A Step is a command that captures missing evidence, and the reason to run it.
type Step struct {
	Why     string `json:"why"`
	Command string `json:"command"`
}

// Profile describes the CPU profiles that the bill rests on.
type Profile struct {
	CPUSeconds float64 `json:"cpu_seconds"`
	// Seconds is how long attach was profiling, as a mean over the replicas.
	Seconds float64 `json:"seconds,omitempty"`
	Samples int64   `json:"samples"`
	// Recorded is set if each sample's cause was recorded as it was taken.
	Recorded bool `json:"recorded,omitempty"`
	// Watched is set if waits were seen in short windows, from outside the process. They then stand in for a trace.
	Watched bool `json:"watched,omitempty"`
	// Unsampled is the share of CPU that was in the kernel, where the user may not sample. It counts as work.
	Unsampled float64 `json:"unsampled,omitempty"`
	// Rough is set when the samples are too few for the shares to mean anything.
	Rough bool `json:"rough"`
	// Inflated is set when the profile includes the cost of tracing.
	Inflated bool `json:"inflated"`
}

// Trace describes the execution traces that were read.
type Trace struct {
	Events     int64   `json:"events"`
	Goroutines int64   `json:"goroutines"`
	Blocks     int64   `json:"blocks"`
	Seconds    float64 `json:"seconds"`
}
