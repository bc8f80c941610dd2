package inject

import (
	"io"
	"sync"
	"sync/atomic"
)

// A process has one CPU profiler and one tracer. When the program wants
// either, the agent gives way and keeps a copy of what the program records.

// agentMaxGuestTrace bounds the copy of the program's own traces. It is above
// one busy second, the least of a trace that can be read.
const agentMaxGuestTrace = 96 << 20

type agentGuest struct {
	profile *agentTee
	traces  int

	// The program's trace reader uses these, without the agent's lock.
	copyMu sync.Mutex
	copy   *agentWindow
	copied int64
}

// An agentTee writes the program's profile to the program and to a window.
type agentTee struct {
	program io.Writer
	window  *agentWindow
	muted   atomic.Bool
}

func (t *agentTee) Write(p []byte) (int, error) {
	if t.window != nil {
		_, _ = t.window.Write(p)
	}
	if t.muted.Load() {
		return len(p), nil
	}
	return t.program.Write(p)
}

// StartGuestProfile stands in for pprof.StartCPUProfile.
func (a *Agent) StartGuestProfile(w io.Writer) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.guest.profile != nil {
		return a.rt.StartProfile(w) // fails as it would alone
	}
	a.stopProfile()()
	tee := &agentTee{program: w}
	if !a.finished {
		tee.window = a.spool.open("cpu")
	}
	a.guest.profile = tee
	return a.rt.StartProfile(tee)
}

// StopGuestProfile stands in for pprof.StopCPUProfile.
func (a *Agent) StopGuestProfile() {
	a.mu.Lock()
	tee := a.guest.profile
	a.mu.Unlock()
	if tee == nil {
		return
	}
	after := agentReadUsage()
	a.rt.StopProfile() // calls the program's writer, which may be slow
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.guest.profile != tee {
		return
	}
	a.guest.profile = nil
	if tee.window != nil {
		tee.window.commit(after)
	}
	a.startProfile()
}

// StartGuestTrace stands in for runtime.StartTrace inside runtime/trace.
func (a *Agent) StartGuestTrace(start func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopTrace()
	if err := start(); err != nil {
		return err
	}
	g := &a.guest
	g.traces++
	g.copyMu.Lock()
	defer g.copyMu.Unlock()
	if g.copy == nil && !a.finished {
		g.copy = a.spool.open("trace")
	}
	return nil
}

// CopyGuestTrace is given all that runtime/trace reads; nil ends a trace.
func (a *Agent) CopyGuestTrace(data []byte) {
	a.spool.traceBytes.Add(int64(len(data)))
	a.guest.record(data)
	if data == nil {
		a.mu.Lock()
		a.guest.traces--
		a.mu.Unlock()
	}
}

func (g *agentGuest) record(data []byte) {
	g.copyMu.Lock()
	defer g.copyMu.Unlock()
	if g.copy == nil {
		return
	}
	_, _ = g.copy.Write(data)
	g.copied += int64(len(data))
	if data == nil || g.copied > agentMaxGuestTrace {
		g.copy.commit(agentReadUsage())
		g.copy, g.copied = nil, 0
	}
}

// Exit runs as the process ends. A profile that the program never stopped is
// still evidence, but the program gets none of it, as it would not alone.
func (a *Agent) Exit() {
	a.Finish()
	a.guest.record(nil)
	a.mu.Lock()
	tee := a.guest.profile
	a.mu.Unlock()
	if tee != nil {
		tee.muted.Store(true)
		a.StopGuestProfile()
	}
}
