// Package capture defines the evidence that a report is made from, and the
// file that stores it. Running a program, attaching to one and opening loose
// files all produce a Capture.
package capture

import (
	"bytes"
	"io"
	"os"
	"time"
)

// A Capture is everything recorded about one program.
type Capture struct {
	Program Program  `json:"program"`
	Windows []Window `json:"windows"`
	// Sources holds the lines that the report showed, by recorded file name
	// and line number, so that it reads the same on another machine.
	Sources map[string]map[int]string `json:"sources,omitempty"`
	// Warnings qualify the evidence; the report repeats them.
	Warnings []string `json:"warnings,omitempty"`
}

// An Origin says how a capture was made.
type Origin string

// The ways to make a capture.
const (
	FromRun    Origin = "run"
	FromTest   Origin = "test"
	FromAttach Origin = "attach"
	FromFiles  Origin = "files"
)

// Program describes the captured process. A zero field is unknown.
type Program struct {
	Origin Origin `json:"origin"`
	// Name is the package, address or file name. It never holds arguments or
	// credentials.
	Name      string   `json:"name"`
	GoVersion string   `json:"go_version,omitempty"`
	OS        string   `json:"os,omitempty"`
	Arch      string   `json:"arch,omitempty"`
	Modules   []Module `json:"modules,omitempty"`
	// Prebuilt is set if the user has no build of it to change: it is a binary, a running process or a release.
	Prebuilt bool `json:"prebuilt,omitempty"`
	// Packages lists those whose tests ran, if several were named. Each is the Replica of its windows.
	Packages []string `json:"packages,omitempty"`
	// PID is the process that was attached to by its id.
	PID int `json:"pid,omitempty"`

	Wall time.Duration `json:"wall_ns,omitempty"`
	// Stopped is set when --duration or a signal ended the run, not the end of its work.
	Stopped bool `json:"stopped,omitempty"`
	// Usage is the last reading, and covers the whole run.
	Usage *Usage `json:"usage,omitempty"`
	// CPUs counts the CPUs that the process may run on.
	CPUs int `json:"cpus,omitempty"`
	// Quota is the cgroup's CPU limit, in CPUs.
	Quota float64 `json:"quota,omitempty"`
	// Throttled is the time for which the cgroup was held back during the run.
	Throttled time.Duration `json:"throttled_ns,omitempty"`

	// Failure says how the program ended, if it failed: "exit status 3".
	Failure    string      `json:"failure,omitempty"`
	Benchmarks []Benchmark `json:"benchmarks,omitempty"`
	// FailedReplicas lists the addresses that gave no evidence.
	FailedReplicas []FailedReplica `json:"failed_replicas,omitempty"`
}

// A FailedReplica is a process of the service that could not be captured.
type FailedReplica struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// A Module is one module of the build.
type Module struct {
	Path    string `json:"path"`
	Version string `json:"version,omitempty"`
	Dir     string `json:"dir,omitempty"`
	// Main marks the user's own code: the main module or a workspace member.
	Main bool `json:"main,omitempty"`
}

// A Benchmark is one result line of a captured `go test -bench`.
type Benchmark struct {
	Name       string  `json:"name"`
	Iterations int64   `json:"iterations"`
	NsPerOp    float64 `json:"ns_per_op"`
}

// Usage is a reading of the process's counters, all taken since its start.
// The agent writes the same fields.
type Usage struct {
	User   time.Duration `json:"user_ns"`
	System time.Duration `json:"system_ns"`
	// Voluntary and Involuntary count the OS's context switches.
	Voluntary   int64 `json:"voluntary"`
	Involuntary int64 `json:"involuntary"`
	Goroutines  int   `json:"goroutines"`
	GOMAXPROCS  int   `json:"gomaxprocs"`
	// QueueWaitP50 and QueueWaitP99 come from /sched/latencies:seconds.
	QueueWaitP50 time.Duration `json:"queue_wait_p50_ns"`
	QueueWaitP99 time.Duration `json:"queue_wait_p99_ns"`
}

// CPU returns the CPU time that the OS has counted.
func (u Usage) CPU() time.Duration { return u.User + u.System }

// A Kind is the format of a window's data.
type Kind string

// The kinds of evidence.
const (
	CPUProfile       Kind = "cpu"
	Trace            Kind = "trace"
	HeapProfile      Kind = "heap"
	GoroutineProfile Kind = "goroutines"
	SchedTrace       Kind = "schedtrace"
	// Creators is a goroutine profile made from a dump, kept only for its go statements.
	Creators Kind = "creators"
	// Recording is what the probe recorded; see package recording.
	Recording Kind = "recording"
)

// A Window is one profile, trace or log.
type Window struct {
	Kind Kind `json:"kind"`
	// Name identifies the window in messages, such as the file that it came from.
	Name string `json:"name"`
	// Replica tells apart the processes of one service; it is empty for a lone one.
	Replica string `json:"replica,omitempty"`
	// Start and End count from the start of the capture. Both are zero for a loose file.
	Start time.Duration `json:"start_ns"`
	End   time.Duration `json:"end_ns"`
	// Before and After are readings at the window's ends, where there was an agent.
	Before *Usage `json:"before,omitempty"`
	After  *Usage `json:"after,omitempty"`
	// TraceBytes is how much trace the process wrote during a CPU profile.
	TraceBytes int64 `json:"trace_bytes,omitempty"`
	// File is the file that it was opened from, if any. A capture's windows share one.
	File string `json:"-"`

	Data Data `json:"-"`
}

// Data is a window's content, which is streamed because traces are large.
type Data struct {
	// Size is the length in bytes, or zero if unknown.
	Size int64
	// Open may be called any number of times. Traces and logs are not compressed.
	Open func() (io.ReadCloser, error)
}

// FileData returns the content of the named file, which must outlive it.
func FileData(path string) (Data, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Data{}, err
	}
	return Data{Size: info.Size(), Open: func() (io.ReadCloser, error) { return os.Open(path) }}, nil
}

// BytesData returns content that is held in memory.
func BytesData(b []byte) Data {
	return Data{Size: int64(len(b)), Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(b)), nil }}
}
