package inject

import (
	"runtime"
	"strings"
	"time"
)

// The runtime reports "all goroutines are asleep" only when nothing can wake,
// and the agent always can. So between windows, when the tracer's timers are
// stopped, the agent looks for a deadlock itself. If it finds
// one it ends the capture, and the runtime then reports as it would alone.
type agentDeadlockCheck struct {
	timersPending func() bool
	at, cpu       time.Duration
	nextDump      time.Duration
}

func (c *agentDeadlockCheck) found(now, cpu time.Duration) bool {
	idle := cpu-c.cpu < (now-c.at)/20
	c.at, c.cpu = now, cpu
	// C code may call back at any time, so the runtime never reports a deadlock under cgo.
	if !idle || now < c.nextDump || runtime.NumCgoCall() > 0 || c.timersPending() {
		return false
	}
	c.nextDump = now + now/4 // a dump stops the world
	dump := make([]byte, (runtime.NumGoroutine()+8)*4096)
	n := runtime.Stack(dump, true)
	return n < len(dump) && agentAllAsleep(string(dump[:n])) && !c.timersPending()
}

// agentAllAsleep reports whether every goroutine of a dump waits for another
// goroutine, leaving aside the first, which made the dump.
func agentAllAsleep(dump string) bool {
	for _, goroutine := range strings.Split(dump, "\n\ngoroutine ")[1:] {
		_, state, _ := strings.Cut(goroutine, " [")
		asleep := false
		for _, wait := range []string{"chan ", "select", "sync.", "semacquire", "coroutine"} {
			asleep = asleep || strings.HasPrefix(state, wait)
		}
		if !asleep {
			return false
		}
	}
	return true
}
