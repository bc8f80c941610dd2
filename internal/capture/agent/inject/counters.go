package inject

import "time"

// AgentCountersOnly turns profiles and traces off, given in place of a time to capture.
const AgentCountersOnly time.Duration = -1

// count keeps the last reading fresh, since a signal may end the program with
// no call of Finish.
func (a *Agent) count() {
	for finished := false; !finished; a.rt.Sleep(250 * time.Millisecond) {
		a.mu.Lock()
		if finished = a.finished; !finished {
			a.spool.conclude(a.spool.now(), agentReadUsage())
		}
		a.mu.Unlock()
	}
}
