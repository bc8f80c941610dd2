package exectrace

import "golang.org/x/exp/trace"

// dequeued records g's wait for a P and the P that it got. A coroutine switch
// has no edge, as it bypasses the run queues.
func (t *tracker) dequeued(g *goroutine, on trace.ProcID, thread trace.ThreadID) {
	p := t.proc(on)
	if p == nil {
		return
	}
	if g.readied != nil {
		if g.gauge != nil {
			t.summary.Occupancy.Queue.Add(t.now.Sub(g.enteredAt))
		}
		a := &g.readied.Affinity
		a.Runs++
		a.Next += oneIf(on == g.readiedOn && p.ranAt <= g.enteredAt)
		if g.proc != trace.NoProc {
			a.Resumes++
			a.OtherProc += oneIf(on != g.proc)
			a.OtherThread += oneIf(thread != g.thread)
			a.Followed += oneIf(on != g.proc && on == g.readiedOn)
		}
	}
	g.proc = on
	p.ranAt = t.now
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
