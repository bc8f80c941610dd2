// Package inject is the capture agent. Its files are compiled into the user's
// program as part of runtime/pprof, so they use only Go 1.22, import only
// packages that runtime/pprof may, and prefix every name with "agent".
package inject

import (
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"
)

// AgentEnv holds "<nanoseconds to capture, or 0>:<spool folder>".
const AgentEnv = "SCHEDTAX_AGENT"

// AgentRuntime is what the agent needs from inside the standard library.
type AgentRuntime struct {
	// Spawn starts a goroutine that leak checkers and NumGoroutine do not see.
	Spawn func(func())
	// ReadProfile returns raw CPU samples; it blocks until there are some.
	ReadProfile func() (data []uint64, tags []unsafe.Pointer, eof bool)
	// NewProfile returns functions that collect raw samples and write them as
	// a pprof file whose total is cpu.
	NewProfile func(io.Writer) (add func([]uint64, []unsafe.Pointer) error, build func(cpu time.Duration))
	// WriteHeap writes the heap profile.
	WriteHeap func(io.Writer) error
	// StartProfile and StopProfile are the original pprof.StartCPUProfile and StopCPUProfile.
	StartProfile func(io.Writer) error
	StopProfile  func()
	// TimersPending reports whether any timer of the process may yet fire.
	TimersPending func() bool
	// Sleep waits without a timer. While any timer is pending the scheduler reads
	// the clock at every switch, which costs a chatty program 5% of its CPU.
	Sleep func(time.Duration)
}

// An Agent records windows of evidence into a spool folder.
type Agent struct {
	rt       AgentRuntime
	spool    *agentSpool
	deadline time.Duration
	parent   int

	mu       sync.Mutex
	finished bool
	profile  *agentProfile
	trace    *agentTrace
	guest    agentGuest
}

// AgentStart begins capturing, or returns nil if this process is not to be captured.
func AgentStart(rt AgentRuntime) *Agent {
	limit, dir, ok := strings.Cut(os.Getenv(AgentEnv), ":")
	if !ok {
		return nil
	}
	// The program and its children must see the environment that they would alone.
	_ = os.Unsetenv(AgentEnv)
	deadline, _ := strconv.ParseInt(limit, 10, 64)
	a := &Agent{rt: rt, spool: &agentSpool{dir: dir, start: time.Now()}, deadline: time.Duration(deadline), parent: os.Getppid()}
	if !a.spool.announce() {
		return nil
	}
	if a.deadline == AgentCountersOnly {
		rt.Spawn(a.count)
		return a
	}
	// Only a trace that is on from the start sees who creates the long-lived goroutines.
	a.startTrace(agentMaxCredit)
	a.startProfile()
	rt.Spawn(a.run)
	return a
}

// Tracing costs up to 30 ns of CPU a byte, so this allowance keeps it near 3%
// of the program's CPU. A quiet program is traced nearly all the time.
const (
	agentBytesPerCPUSecond = 1 << 20
	agentMaxCredit         = 1 << 20
	agentMinCredit         = 128 << 10
)

// run cuts the capture into windows until the program ends.
func (a *Agent) run() {
	budget := agentBudget{credit: agentMaxCredit}
	deadlock := agentDeadlockCheck{timersPending: a.rt.TimersPending}
	var nextHeap time.Duration
	for {
		a.awaitWindowEnd()
		if a.deadline > 0 && a.spool.now() >= a.deadline || os.Getppid() != a.parent {
			a.Finish()
			return
		}
		a.mu.Lock()
		if a.finished {
			a.mu.Unlock()
			return
		}
		a.stopTrace()
		save := a.stopProfile()
		cpu := agentReadUsage().cpu()
		if deadlock.found(a.spool.now(), cpu) {
			save()
			a.mu.Unlock()
			a.Finish()
			return
		}
		credit, quiet := budget.update(cpu, a.spool.traceBytes.Load())
		a.startProfile()
		if quiet && credit >= agentMinCredit {
			a.startTrace(credit)
		}
		save()
		if began := a.spool.now(); began >= nextHeap {
			a.writeHeap()
			nextHeap = began + max(300*time.Millisecond, 200*(a.spool.now()-began))
		}
		a.mu.Unlock()
	}
}

// awaitWindowEnd returns early if the window's trace fills.
func (a *Agent) awaitWindowEnd() {
	now := a.spool.now()
	length := agentWindowLength(now)
	var full <-chan struct{}
	a.mu.Lock()
	if a.trace != nil {
		full, length = a.trace.full, min(length, time.Second)
	}
	a.mu.Unlock()
	if a.deadline > 0 {
		length = min(length, a.deadline-now)
	}
	for end := now + length; now < end; now = a.spool.now() {
		if a.nap(min(end-now, agentReadEvery), full) {
			return
		}
		a.nudgeProfile()
	}
}

// nap reports whether the trace filled. A tracer has timers of its own, so
// one more costs nothing then.
func (a *Agent) nap(d time.Duration, full <-chan struct{}) bool {
	if full == nil {
		a.rt.Sleep(d)
		return false
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-full:
		return true
	case <-timer.C:
		return false
	}
}

// agentWindowLength starts short, since a crash loses the open window, and
// grows, so that a long run has few files. It varies by the clock's low digits,
// so that windows do not lock on to a periodic load.
func agentWindowLength(elapsed time.Duration) time.Duration {
	length := min(max(elapsed, 100*time.Millisecond), 500*time.Millisecond)
	length = min(max(length, elapsed/60), 30*time.Second)
	return length*3/4 + length/2*(elapsed/time.Microsecond%97)/97
}

// An agentBudget is a token bucket of trace bytes, filled by the program's CPU time.
type agentBudget struct {
	credit int64
	cpu    time.Duration
	bytes  int64
}

// update also reports whether the last window traced so little that it counts
// as untraced. After any other, the profile needs a window to itself.
func (b *agentBudget) update(cpu time.Duration, bytes int64) (credit int64, quiet bool) {
	earned := int64((cpu - b.cpu).Seconds() * agentBytesPerCPUSecond)
	spent := bytes - b.bytes
	b.credit = min(b.credit+earned-spent, agentMaxCredit)
	b.cpu, b.bytes = cpu, bytes
	return b.credit, spent <= max(earned/2, agentMinCredit/4)
}

// Finish writes the open windows and the final reading. Later calls do nothing.
func (a *Agent) Finish() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.finished {
		return
	}
	a.finished = true
	end, usage := a.spool.now(), agentReadUsage()
	save := a.stopProfile()
	a.stopTrace()
	save()
	a.writeHeap()
	a.spool.conclude(end, usage)
}

func (a *Agent) writeHeap() {
	if runtime.MemProfileRate == 0 {
		return
	}
	if w := a.spool.open("heap"); w != nil {
		_ = a.rt.WriteHeap(w)
		w.commit(agentReadUsage())
	}
}
