package exectrace

import (
	"time"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/evidence"
)

// Old traces make up P numbers above a million for the poller and for syscalls.
const maxProcs = 4096

// A longer gap between goroutines means that the OS had the thread, not the scheduler.
const maxGap = 50 * time.Microsecond

// A proc follows one P. Spinning has no event, so the time for which a P is
// held with no goroutine on it stands for the scheduler's effort.
type proc struct {
	freeSince trace.Time // zero while it runs a goroutine, or is idle
	fresh     bool       // started, and has run nothing yet
	// blame is the edge that this spell of activity was started for.
	blame *evidence.Stats
	// last is the goroutine that it ran last.
	last trace.GoID
	// ranAt is when it last began to run a goroutine.
	ranAt trace.Time
}

func isRealProc(id trace.ProcID) bool { return id >= 0 && id < maxProcs }

func (t *tracker) proc(id trace.ProcID) *proc {
	if !isRealProc(id) {
		return nil
	}
	for int(id) >= len(t.procs) {
		t.procs = append(t.procs, proc{})
	}
	return &t.procs[id]
}

func (t *tracker) procChanged(e *event) {
	p := t.proc(trace.ProcID(e.Subject))
	switch {
	case p == nil:
	case e.Kind == procStart:
		*p = proc{freeSince: t.now, fresh: true, blame: t.latest, ranAt: p.ranAt}
		t.summary.Occupancy.ProcStarts++
	default:
		t.charge(p, p.blame)
		if p.last != 0 {
			t.lastOn[e.Thread] = p.last
		}
		t.summary.Occupancy.WastedStarts += oneIf(p.fresh)
		*p = proc{ranAt: p.ranAt}
	}
}

// charge puts the time that p has been free, and its start if it is fresh, on an edge.
func (t *tracker) charge(p *proc, s *evidence.Stats) {
	if s == nil {
		return
	}
	if p.freeSince != 0 {
		s.Gap += min(t.now.Sub(p.freeSince), maxGap)
	}
	if p.fresh {
		s.ProcStarts++
	}
}

func (t *tracker) procRuns(g *goroutine, on trace.ProcID, thread trace.ThreadID) {
	p := t.proc(on)
	if p == nil {
		return
	}
	t.charge(p, g.readied)
	if g.readied != nil && (p.fresh || p.blame == nil) {
		p.blame = g.readied
		if p.fresh && g.thread == thread && t.lastOn[g.thread] == g.id {
			g.readied.Pinned++
		}
	}
	p.freeSince = 0
	p.fresh = false
}

func (t *tracker) procFreed(e *event, g *goroutine) {
	if p := t.proc(e.Proc); p != nil {
		p.freeSince = t.now
		p.last = g.id
	}
}
