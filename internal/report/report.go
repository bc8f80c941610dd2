// Package report defines the result that every output shares. Its JSON form is
// a public format: fields may be added, but never changed or removed.
//
// Shares are fractions of the program's CPU. Lists are never null.
package report

import (
	"fmt"
	"time"

	"github.com/schedtax/schedtax/internal/units"
)

// Schema is the version of the JSON form.
const Schema = 1

// FindingThreshold is the least saving that makes a cause a finding.
const FindingThreshold = 0.05

// ProcsLever is the Lever of a finding that recommends package procs.
const ProcsLever = "procs"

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
	// Overhead is the whole of the runtime's cost, of which Tax is the scheduler's part.
	Overhead *Overhead `json:"overhead,omitempty"`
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
	Wakes  Wakes   `json:"-"`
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
	// Origin is "run", "test", "attach", "watch" or "files".
	Origin      string  `json:"origin"`
	GoVersion   string  `json:"go_version,omitempty"`
	OS          string  `json:"os,omitempty"`
	WallSeconds float64 `json:"wall_seconds,omitempty"`
	GOMAXPROCS  int     `json:"gomaxprocs,omitempty"`
	CPUs        int     `json:"cpus,omitempty"`
	Quota       float64 `json:"cpu_quota,omitempty"`
	// Started is when the capture began, and Host where. Revision is the version control revision of the build.
	Started  time.Time `json:"started,omitzero"`
	Host     string    `json:"host,omitempty"`
	Revision string    `json:"revision,omitempty"`
	// Covers is the stretch of the capture that the report is about, if that is not all of it.
	Covers *Stretch `json:"covers,omitempty"`
	// Cores is how many CPUs the program kept busy, on average. The shares in the report are parts of that.
	Cores float64 `json:"cores,omitempty"`
	// Stopped is set when --duration or a signal ended the run, not the end of its work.
	Stopped bool `json:"stopped,omitempty"`
	// Failure says how the program ended, if it failed.
	Failure    string      `json:"failure,omitempty"`
	Benchmarks []Benchmark `json:"benchmarks,omitempty"`
}

// Began returns when the stretch that the report covers began, or the zero Time if that is unknown.
func (p Program) Began() time.Time {
	if p.Covers == nil || p.Started.IsZero() {
		return p.Started
	}
	return p.Started.Add(time.Duration(p.Covers.FromSeconds * float64(time.Second)))
}

// Period says from when to when the program was captured, in the local time zone.
func (p Program) Period() string {
	began := p.Began().Local()
	ended := began.Add(time.Duration(p.WallSeconds * float64(time.Second)))
	endLayout := time.TimeOnly
	if ended.YearDay() != began.YearDay() {
		endLayout = time.DateTime
	}
	return "from " + began.Format(time.DateTime) + " to " + ended.Format(endLayout+" MST")
}

// A Stretch is a part of a capture, in seconds since Program.Started.
type Stretch struct {
	FromSeconds float64 `json:"from_seconds"`
	ToSeconds   float64 `json:"to_seconds"`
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
	// OtherOrigins counts the further places in libraries whose cost the line includes. Origin is the most expensive.
	OtherOrigins int `json:"other_origins,omitempty"`
	// Category is set in the lines of Overhead.
	Category Category `json:"category,omitempty"`
	// Finding is the ID of the finding or lead that most of this cost belongs to, if any.
	Finding string `json:"finding,omitempty"`
	// FindingShares gives, by ID, the part of this cost that belongs to each finding, lead or accepted finding.
	// A finding's parts in Overhead.Lines and in Overhead.OwnCodeFindingShares add up to its Cost.
	FindingShares map[string]float64 `json:"finding_shares,omitempty"`
	// Why says why a large line is neither a finding nor a lead.
	Why string `json:"why,omitempty"`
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
	// ID names the finding by its rule and its function, so it stays the same when lines move.
	ID   string `json:"id"`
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
	// Cost is the share of CPU that the cause takes now.
	Cost *Cost `json:"cost,omitempty"`
	// When is set if the cause was confined to one stretch of the capture.
	When *Stretch `json:"when,omitempty"`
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
	// Env lists the settings that Remedy recommends, such as "GOGC=400" or "GODEBUG=asynctimerchan=0".
	Env []string `json:"env,omitempty"`
	// EnvSaving is set if Env is only an alternative to Remedy, and is then the prediction for Env.
	EnvSaving *Saving `json:"-"`
	// ExtraMemory is how many more bytes the process is predicted to use with Env.
	ExtraMemory int64 `json:"extra_memory_bytes,omitempty"`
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

// Share returns the whole cost.
func (c Cost) Share() float64 { return c.Measured + c.Estimated }

// String gives the cost, and says how much of it was not sampled at the line itself.
func (c Cost) String() string {
	// A smaller share would be written as "<1%".
	const visible = 0.005
	if c.Estimated < visible {
		return units.Percent(c.Share()) + " of CPU, measured"
	}
	return fmt.Sprintf("%s of CPU (%s measured here, and %s estimated as this cause's part of the runtime's own time)",
		units.Percent(c.Share()), units.Percent(c.Measured), units.Percent(c.Estimated))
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
	// Watched is set if waits were counted, though there is no trace and causes were not recorded.
	Watched bool `json:"watched,omitempty"`
	// Unsampled is the share of CPU that was in the kernel, where the user may not sample. It counts as work.
	Unsampled float64 `json:"unsampled,omitempty"`
	// LostRecords counts the records that schedtax could not read in time. No gate passes if there are any.
	LostRecords int64 `json:"lost_records,omitempty"`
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
