package exectrace

import (
	"time"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A trace that begins this soon after the last one ended is taken to continue it.
const maxSeam = 20 * time.Millisecond

// A seam is what one trace leaves to the next. A slow server's answer can take
// several traces to come, and the last of them does not say where it was awaited.
type seam struct {
	end     trace.Time
	stalled time.Duration
	parked  map[trace.GoID]*evidence.Site
}

// resumeSeam takes over from the previous trace, if this one follows at once.
func (t *tracker) resumeSeam() {
	if s := t.reader.seam; s.parked != nil && t.first >= s.end && t.first.Sub(s.end) <= maxSeam {
		t.parked = s.parked
		t.carried = s.stalled
	}
}

// takeIdle returns the stall that g ends by becoming ready. The runtime's own
// goroutines end none, since the program is held up no less after them.
func (t *tracker) takeIdle(g *goroutine) (idle time.Duration) {
	if g.family != nil && g.family.System {
		return 0
	}
	idle = t.timeline.stalled + t.carried
	t.timeline.stalled = 0
	t.carried = 0
	return idle
}

// endWait records g's wait, or system call, on its edge. If it began before
// the trace but its stack is known, it is recorded under that instead.
func (t *tracker) endWait(g *goroutine, s *evidence.Stats, by *evidence.Site) {
	wait := evidence.Waiting{Time: t.now.Sub(g.enteredAt), Ended: 1, Idle: t.takeIdle(g)}
	if g.parkedAt != nil {
		edge := Edge{Kind: evidence.Woken, Op: parkedOp(g), At: g.parkedAt, Family: g.family, By: by}
		edge.inferCause()
		t.addPartial(edge, wait)
	} else if s != nil {
		s.Waiting.Add(wait)
	}
}

func (t *tracker) addPartial(edge Edge, wait evidence.Waiting) {
	edge.By = nil
	if edge.Op == goruntime.Syscall {
		edge.Kind = evidence.Syscall
	}
	wait.Add(t.summary.Partial[edge])
	t.summary.Partial[edge] = wait
}

// parkedOp names a wait by its stack, since a restated state has no reason.
func parkedOp(g *goroutine) goruntime.Op {
	if g.state == trace.GoSyscall {
		return goruntime.Syscall
	}
	if op := g.parkedAt.Op; op != goruntime.NoOp {
		return op
	}
	return goruntime.OtherWait
}

// finishWaits records the waits that the trace's end cuts short.
func (t *tracker) finishWaits() {
	left := seam{end: t.now, stalled: t.timeline.stalled + t.carried, parked: map[trace.GoID]*evidence.Site{}}
	for _, g := range t.goroutines {
		edge := Edge{Kind: evidence.Woken, Op: g.waitOp, At: g.waitAt, Family: g.family}
		switch {
		case g.state != trace.GoWaiting && g.state != trace.GoSyscall:
			continue
		case g.parkedAt != nil:
			edge.Op = parkedOp(g)
			edge.At = g.parkedAt
		case g.state == trace.GoSyscall && g.syscall != nil:
			edge.Op = goruntime.Syscall
			edge.At = g.syscallAt
		case g.state == trace.GoSyscall:
			continue
		}
		if edge.At != nil {
			left.parked[g.id] = edge.At
			t.addPartial(edge, evidence.Waiting{Time: t.now.Sub(g.enteredAt)})
		}
	}
	t.reader.seam = left
}
