// Package capture defines the evidence that a report is made from, and the
// file that stores it. Running a program, attaching to one and opening loose
// files all produce a Capture.
package capture

import (
	"bytes"
	"io"
	"os"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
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
	FromWatch  Origin = "watch"
)

// KeepsRunning reports whether the capture is of a stretch in the life of a process that schedtax did not start.
func (o Origin) KeepsRunning() bool { return o == FromAttach || o == FromWatch }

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
	// HadArguments is set if the command that made the capture had flags, arguments or credentials that
	// decided what ran. The capture does not hold them, so it cannot give the command that would repeat it.
	HadArguments bool `json:"had_arguments,omitempty"`
	// PID is the process that was attached to by its id.
	PID int `json:"pid,omitempty"`
	// Started is when the capture began. The times of its windows count from then.
	Started time.Time `json:"started,omitzero"`
	// Host is the name of the machine or container that the program ran on.
	Host string `json:"host,omitempty"`
	// Revision is the version control revision that the program was built from.
	Revision string `json:"revision,omitempty"`
	// GODEBUG holds the runtime's own settings that were in force, such as "asynctimerchan=1".
	// They come from the build and from the environment, and each key appears once.
	GODEBUG string `json:"godebug,omitempty"`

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
	// MemoryLimit is the cgroup's memory limit, in bytes.
	MemoryLimit int64 `json:"memory_limit,omitempty"`
	// PeakMemory is the largest resident size that the process has had, in bytes.
	PeakMemory int64 `json:"peak_memory,omitempty"`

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

	// The fields below come from runtime/metrics. They are zero where they could not be read.

	// GCCycles counts the collections that have finished.
	GCCycles int64 `json:"gc_cycles,omitempty"`
	// AllocatedBytes is all that has been allocated on the heap, whether or not it has been freed.
	AllocatedBytes int64 `json:"allocated_bytes,omitempty"`
	// LiveHeapBytes is what the last collection found in use.
	LiveHeapBytes int64 `json:"live_heap_bytes,omitempty"`
	// HeapGoalBytes is the size of the heap at which the next collection should end.
	HeapGoalBytes int64 `json:"heap_goal_bytes,omitempty"`
	// ScannableHeapBytes, StackBytes and GlobalsBytes are what a collection must search for pointers.
	ScannableHeapBytes int64 `json:"scannable_heap_bytes,omitempty"`
	StackBytes         int64 `json:"stack_bytes,omitempty"`
	GlobalsBytes       int64 `json:"globals_bytes,omitempty"`
	// GOGC is the collector's percentage, or -1 if it is off.
	GOGC int `json:"gogc,omitempty"`
	// MemoryLimit is GOMEMLIMIT in bytes, or zero if there is none.
	MemoryLimit int64 `json:"memory_limit,omitempty"`
	// CgoCalls counts the calls from Go to C.
	CgoCalls int64 `json:"cgo_calls,omitempty"`
	// StartingStackBytes is the size of the stack that a new goroutine gets.
	StartingStackBytes int64 `json:"starting_stack_bytes,omitempty"`
}

// CPU returns the CPU time that the OS has counted.
func (u Usage) CPU() time.Duration { return u.User + u.System }

// Since returns how much the counters grew in the span that followed an earlier reading.
func (u Usage) Since(before Usage, span time.Duration) evidence.Counters {
	return evidence.Counters{
		Span:              span,
		CPU:               u.CPU() - before.CPU(),
		ThreadSleeps:      u.Voluntary - before.Voluntary,
		ThreadPreemptions: u.Involuntary - before.Involuntary,
		GCCycles:          u.GCCycles - before.GCCycles,
		AllocatedBytes:    u.AllocatedBytes - before.AllocatedBytes,
		CgoCalls:          u.CgoCalls - before.CgoCalls,
	}
}

// Gauges returns the settings and sizes in the reading.
func (u Usage) Gauges() evidence.Gauges {
	return evidence.Gauges{
		GOMAXPROCS:    u.GOMAXPROCS,
		Goroutines:    u.Goroutines,
		GOGC:          u.GOGC,
		MemoryLimit:   u.MemoryLimit,
		StartingStack: u.StartingStackBytes,
		LiveHeap:      u.LiveHeapBytes,
		HeapGoal:      u.HeapGoalBytes,
		ScannableHeap: u.ScannableHeapBytes,
		Roots:         u.StackBytes + u.GlobalsBytes,
	}
}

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
	// Segments is evidence in its final form, as the probe and perf events give it; see package evidence.
	Segments Kind = "segments"
	// Recording is how captures of format 2 hold the same; see package recording.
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

// WindowOf returns a window that holds segments.
func WindowOf(name string, segments evidence.Segments) (Window, error) {
	var data bytes.Buffer
	if err := evidence.Write(&data, segments); err != nil {
		return Window{}, err
	}
	span := segments.Span()
	return Window{Kind: Segments, Name: name, Start: span.Began, End: span.Ended, Data: BytesData(data.Bytes())}, nil
}
