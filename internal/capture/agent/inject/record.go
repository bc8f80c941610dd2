package inject

import (
	"bytes"
	"fmt"
	"runtime"
	"time"
)

// An agentWindow is a profile or a trace that is being taken.
type agentWindow struct {
	bytes.Buffer
	start  time.Duration
	before agentUsage
	// full is closed when a trace is long enough, and drained when all of it has been read.
	full, drained chan struct{}
}

func (a *Agent) open() *agentWindow { return &agentWindow{start: a.now(), before: agentReadUsage()} }

func (a *Agent) send(kind string, w *agentWindow) {
	record := fmt.Appendf(nil, `{"kind":%q,"start_ns":%d,"end_ns":%d,"before":%s,"after":%s}`+"\n",
		kind, w.start, a.now(), w.before.json(), agentReadUsage().json())
	a.ring.send(AgentWindow, append(record, w.Bytes()...))
}

func (a *Agent) sendHeap() {
	if w := a.open(); runtime.MemProfileRate > 0 && !a.ring.countersOnly() && a.rt.WriteHeap(w) == nil {
		a.send("heap", w)
	}
}

func (a *Agent) startProfile() {
	if a.rt.StartProfile == nil || a.finished || a.guestProfile {
		return
	}
	if w := a.open(); a.rt.StartProfile(w) == nil {
		a.profile = w
	}
}

func (a *Agent) stopProfile() {
	if a.profile != nil {
		a.rt.StopProfile()
		a.send("cpu", a.profile)
		a.profile = nil
	}
}

// StartGuestProfile gives the profiler to the program.
func (a *Agent) StartGuestProfile(start func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopProfile()
	a.guestProfile = true
	return start()
}

// StopGuestProfile takes the profiler back, if the program has it.
func (a *Agent) StopGuestProfile() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.guestProfile {
		a.rt.StopProfile()
		a.guestProfile = false
	}
}

// StartGuestTrace gives the tracer to the program for good.
func (a *Agent) StartGuestTrace(start func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopTrace()
	a.guestTrace = true
	return start()
}

const (
	agentTraceBytes = 256 << 10
	// A trace begins and ends by visiting every goroutine, which takes too long with more than this.
	agentMaxTracedGoroutines = 20_000
)

func (a *Agent) startTrace() {
	w := a.open()
	if a.guestTrace || runtime.StartTrace() != nil {
		return
	}
	w.full = make(chan struct{})
	w.drained = make(chan struct{})
	a.trace = w
	a.rt.Spawn(func() {
		defer close(w.drained)
		for data := runtime.ReadTrace(); data != nil; data = runtime.ReadTrace() {
			w.Write(data)
			if w.Len() >= agentTraceBytes && w.Len()-len(data) < agentTraceBytes {
				close(w.full)
			}
		}
	})
}

func (a *Agent) stopTrace() (size int, length time.Duration) {
	w := a.trace
	if w == nil {
		return 0, 0
	}
	a.trace = nil
	runtime.StopTrace()
	<-w.drained
	a.send("trace", w)
	return w.Len(), a.now() - w.start
}

// An agentTraceBudget keeps tracing near 0.3% of the program's CPU. It allows
// ten times that with no probe, since traces must then also find the causes.
type agentTraceBudget struct {
	generous bool
	// The program must reach this CPU time and this age before another trace.
	cpu, age time.Duration
}

// allows is told of the trace that has just ended, if one has.
func (b *agentTraceBudget) allows(now time.Duration, usage agentUsage, size int, length time.Duration) bool {
	const perByte, perTrace = 30 * time.Nanosecond, 2 * time.Millisecond
	cost := perTrace + time.Duration(size)*perByte
	if size > 0 && b.generous {
		b.cpu = usage.cpu() + 33*cost
	} else if size > 0 {
		b.cpu = usage.cpu() + 330*cost
		b.age = now + 4*length
	}
	return usage.cpu() >= b.cpu && now >= b.age && usage.goroutines <= agentMaxTracedGoroutines
}
