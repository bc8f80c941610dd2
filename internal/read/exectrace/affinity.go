package exectrace

import "golang.org/x/exp/trace"

// Affinity counts where goroutines ran once they were ready.
type Affinity struct {
	// Resumes counts the goroutines whose previous P is known, and OtherProc and
	// OtherThread those of them that moved.
	Resumes, OtherProc, OtherThread int64
	// Followed counts the moves to the P on which the goroutine was made ready.
	Followed int64
	// Runs counts them all, and Next those that were the next to run on that P.
	Runs, Next int64
}

// Add adds other to a.
func (a *Affinity) Add(other Affinity) {
	a.Resumes += other.Resumes
	a.OtherProc += other.OtherProc
	a.OtherThread += other.OtherThread
	a.Followed += other.Followed
	a.Runs += other.Runs
	a.Next += other.Next
}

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
	g.proc, p.ranAt = on, t.now
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
