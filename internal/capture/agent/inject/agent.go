// Package inject is the capture agent. It reads the process's counters, and
// takes heap profiles and short traces. Where the probe does not fit the
// toolchain, it takes CPU profiles too.
//
// Its files are compiled into the user's program as part of runtime/pprof, so
// they use only Go 1.22, import only packages that runtime/pprof may, and
// prefix every name with "agent".
package inject

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

// AgentEnv holds the folder of the shared files.
const AgentEnv = "SCHEDTAX_AGENT"

// AgentCountersOnly is the setting that turns off all but the counters, for runs that are being timed.
const AgentCountersOnly = "counters"

// The kinds of record. Each is a line of JSON; a window's data, or a process's GODEBUG, follows its line.
const (
	AgentProcess = iota + 1
	AgentReading
	AgentFinalReading
	AgentWindow
)

// AgentRuntime is what the agent needs from inside the standard library.
type AgentRuntime struct {
	Folder string
	// Age is how long ago the probe began, so that the two share a clock.
	Age time.Duration
	// Spawn starts a goroutine that leak checkers and NumGoroutine do not see.
	Spawn     func(func())
	Sleep     func(time.Duration)
	WriteHeap func(io.Writer) error
	// MayPoll reports whether the agent may yet use timers and files, as traces and heap profiles do.
	MayPoll func() bool
	// StartProfile and StopProfile are nil if the probe takes the samples.
	StartProfile func(io.Writer) error
	StopProfile  func()
}

// An Agent sends evidence to the schedtax that started the program.
type Agent struct {
	rt     AgentRuntime
	ring   *agentRing
	start  time.Time
	parent int

	mu             sync.Mutex
	finished       bool
	profile, trace *agentWindow
	budget         agentTraceBudget
	nextHeap       time.Duration
	// The process has one profiler and one tracer, and the program's own use of either comes first.
	guestProfile, guestTrace bool
}

// AgentStart begins capturing, or returns nil if this process is not to be captured.
func AgentStart(rt AgentRuntime) *Agent {
	if rt.Folder == "" {
		return nil
	}
	_ = os.Unsetenv(AgentEnv) // C code and Windows keep copies of their own
	ring := agentOpenRing(filepath.Join(rt.Folder, "agent"))
	if ring == nil {
		return nil
	}
	a := &Agent{rt: rt, ring: ring, start: time.Now().Add(-rt.Age), parent: os.Getppid()}
	a.sendProcess()
	if !ring.countersOnly() && rt.MayPoll() {
		a.startTrace()
		a.startProfile()
	}
	rt.Spawn(a.run)
	return a
}

func (a *Agent) sendProcess() {
	record := fmt.Appendf(nil, `{"pid":%d,"began":%q,"go_version":%q,"os":%q,"arch":%q,"cpus":%d}`+"\n",
		os.Getpid(), a.start.UTC().Format(time.RFC3339Nano),
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "DefaultGODEBUG" {
				record = append(record, setting.Value+","...)
			}
		}
	}
	a.ring.send(AgentProcess, append(record, os.Getenv("GODEBUG")...))
}

func (a *Agent) now() time.Duration { return time.Since(a.start) }

// run works in rounds until the program ends, or schedtax does.
func (a *Agent) run() {
	a.budget.generous = a.rt.StartProfile != nil
	for {
		a.pause()
		if os.Getppid() != a.parent {
			a.Finish()
		}
		if !a.round() {
			return
		}
	}
}

// round sends what has been gathered, and opens the next windows. It reports whether the agent is to go on.
func (a *Agent) round() bool {
	// Heap profiles take at most one part in heapRest of the time.
	const heapRest, heapEvery = 400, 300 * time.Millisecond
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.finished {
		return false
	}
	size, length := a.stopTrace()
	a.stopProfile()
	usage := a.read(AgentReading)
	if a.ring.countersOnly() || !a.rt.MayPoll() {
		return true
	}
	if began := a.now(); began >= a.nextHeap {
		a.sendHeap()
		a.nextHeap = began + max(heapEvery, heapRest*(a.now()-began))
	}
	a.startProfile()
	if a.budget.allows(a.now(), usage, size, length) {
		a.startTrace()
	}
	return true
}

// pause waits out one round, which a full trace cuts short. Rounds start short,
// and vary by the clock's low digits, so that they do not lock on to a periodic load.
func (a *Agent) pause() {
	now := a.now()
	length := min(max(now/4, 100*time.Millisecond), 400*time.Millisecond)
	length = length*3/4 + length/2*(now/time.Microsecond%97)/97
	a.mu.Lock()
	trace := a.trace
	a.mu.Unlock()
	if trace == nil {
		a.rt.Sleep(length)
		return
	}
	timer := time.NewTimer(length)
	defer timer.Stop()
	select {
	case <-trace.full:
	case <-timer.C:
	}
}

func (a *Agent) read(kind uint64) agentUsage {
	usage := agentReadUsage()
	record := fmt.Appendf(nil, `{"end_ns":%d,"after":%s,"peak_memory":%d}`, a.now(), usage.json(), agentPeakMemory())
	a.ring.send(kind, record)
	return usage
}

// Finish sends the last reading and the open windows. Later calls do nothing.
func (a *Agent) Finish() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.finished {
		a.finished = true
		a.read(AgentFinalReading)
		a.stopTrace()
		a.stopProfile()
		a.sendHeap()
	}
}
