package inject

import (
	"runtime"
	"time"
)

// agentProfileRate asks for more samples than pprof's 100 a second. Linux
// checks CPU timers only on its tick; asking for more than that gives one
// sample a tick, which is fair to threads that run in short bursts. The rate
// falls on large machines, so that the runtime's sample buffer cannot fill.
func agentProfileRate() int {
	rate := 250
	if runtime.GOOS == "linux" {
		rate = 1000
	}
	return min(rate, max(100, 8000/runtime.NumCPU()))
}

// An agentProfile is a running CPU profile.
type agentProfile struct {
	window  *agentWindow
	build   func(cpu time.Duration)
	nudged  chan struct{}
	stopped chan struct{}
	drained chan struct{}
}

func (a *Agent) startProfile() {
	if a.finished || a.guest.profile != nil {
		return
	}
	window := a.spool.open("cpu")
	if window == nil {
		return
	}
	add, build := a.rt.NewProfile(window)
	p := &agentProfile{window, build, make(chan struct{}, 1), make(chan struct{}), make(chan struct{})}
	runtime.SetCPUProfileRate(agentProfileRate())
	a.profile = p
	a.rt.Spawn(func() {
		defer close(p.drained)
		for eof := false; !eof; {
			select {
			case <-p.nudged:
			case <-p.stopped:
			}
			data, tags, last := a.rt.ReadProfile()
			_ = add(data, tags)
			eof = last
		}
	})
}

// Reading at leisure keeps the samples from waking a thread each.
const agentReadEvery = 200 * time.Millisecond

// nudgeProfile has the samples so far read.
func (a *Agent) nudgeProfile() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.profile != nil {
		select {
		case a.profile.nudged <- struct{}{}:
		default:
		}
	}
}

// stopProfile frees the profiler at once, and returns the slow part, which
// writes the window.
func (a *Agent) stopProfile() (save func()) {
	p := a.profile
	if p == nil {
		return func() {}
	}
	a.profile = nil
	runtime.SetCPUProfileRate(0)
	after := agentReadUsage()
	p.window.end()
	close(p.stopped)
	<-p.drained
	return func() {
		p.build(after.cpu() - p.window.before.cpu())
		p.window.commit(after)
	}
}

// An agentTrace is a running execution trace.
type agentTrace struct {
	window  *agentWindow
	full    chan struct{}
	drained chan struct{}
}

// startTrace begins a trace that asks to be stopped once it has limit bytes.
func (a *Agent) startTrace(limit int64) {
	if a.finished || a.guest.traces > 0 {
		return
	}
	window := a.spool.open("trace")
	if window == nil {
		return
	}
	if runtime.StartTrace() != nil {
		window.discard()
		return
	}
	t := &agentTrace{window, make(chan struct{}), make(chan struct{})}
	a.trace = t
	a.rt.Spawn(func() {
		defer close(t.drained)
		for data := runtime.ReadTrace(); data != nil; data = runtime.ReadTrace() {
			_, _ = window.Write(data)
			a.spool.traceBytes.Add(int64(len(data)))
			if window.size >= limit && window.size-int64(len(data)) < limit {
				close(t.full)
			}
		}
	})
}

func (a *Agent) stopTrace() {
	t := a.trace
	if t == nil {
		return
	}
	a.trace = nil
	t.window.end()
	after := agentReadUsage()
	runtime.StopTrace()
	<-t.drained
	t.window.commit(after)
}
