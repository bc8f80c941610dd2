package exectrace

import (
	"time"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

type goroutine struct {
	id     trace.GoID
	family *Family
	born   bool // its creation was seen
	gone   bool // it was a C thread's, whose id may come back
	thread trace.ThreadID
	since  trace.Time // when it last started running, or entered a system call
	ran    time.Duration
	census *Census // set if a go statement or a timer was seen to start it

	state     trace.GoState
	enteredAt trace.Time // when it entered that state, or else the trace's start
	gauge     *gauge     // where the timeline counts it
	// proc is the P that it last ran on, and readiedOn the one that made it runnable.
	proc, readiedOn trace.ProcID
	// parkedAt is the stack of a wait that began before the trace, if it is known.
	parkedAt *evidence.Site

	// waitOp and waitAt describe its latest wait. A coroutine's has NoOp.
	waitOp    goruntime.Op
	waitAt    *evidence.Site
	waited    bool
	readied   *evidence.Stats // the edge that made it runnable
	syscall   *evidence.Stats // the call that it is in
	syscallAt *evidence.Site

	// A runSpan lasts from a wake-up to the next wait that is not for a lock.
	runSpan     *evidence.Stats
	runSpanAt   *evidence.Site
	runSpanFrom time.Duration
	productive  bool
	unplaced    *unplaced

	// lastWoke and lastWokeAt tell one broadcast from a series of calls.
	lastWoke   *evidence.Site
	lastWokeAt trace.Time
	// wokenByCall counts the goroutines that its latest call has woken.
	wokenByCall int64

	task task
}

func (t *tracker) goroutineChanged(e *event) {
	id := trace.GoID(e.Subject)
	from := e.From
	to := e.To
	g := t.find(id)
	if g == nil {
		g = t.admit(id, from == trace.GoNotExist && to != trace.GoSyscall)
	}
	t.timeline.advance(t.now.Sub(t.first), t.summary.GOMAXPROCS)
	t.delays.changed(e, g, t.actor(e))
	switch from {
	case to, trace.GoUndetermined: // restated at a new generation
		t.restated(g, e.Own, to)
		return
	case trace.GoNotExist:
		t.created(e, g, e.Own, to)
	case trace.GoWaiting:
		t.woken(e, g)
	case trace.GoRunnable:
		t.started(e, g)
	case trace.GoRunning:
		t.stopped(e, g, to)
	case trace.GoSyscall:
		t.leftSyscall(g, to)
	}
	if to == trace.GoRunnable {
		g.readiedOn = e.Proc
	}
	g.state = to
	g.enteredAt = t.now
	g.parkedAt = nil
	t.timeline.move(g, to, false)
}

// actor returns the goroutine that started or woke the event's subject, if one did.
func (t *tracker) actor(e *event) *goroutine {
	if e.From != trace.GoWaiting && e.From != trace.GoNotExist {
		return nil
	}
	return t.find(e.Actor)
}

// restated notes what a generation says of a goroutine that has not moved.
func (t *tracker) restated(g *goroutine, at *evidence.Site, state trace.GoState) {
	t.place(g, at)
	if g.state == trace.GoUndetermined {
		g.since = t.now
		g.state = state
		g.enteredAt = t.first
		t.timeline.move(g, state, true)
		if state == trace.GoWaiting || state == trace.GoSyscall {
			g.parkedAt = t.parked[g.id]
		}
	}
	if at != nil && (state == trace.GoWaiting && !g.waited || state == trace.GoSyscall && g.syscall == nil) {
		g.parkedAt = at
	}
}

func (t *tracker) ready(g *goroutine, s *evidence.Stats) {
	g.readied = s
	t.latest = s
}

func (g *goroutine) beginRunSpan(s *evidence.Stats) {
	g.runSpan = s
	g.runSpanAt = g.waitAt
	g.runSpanFrom = g.ran
	g.productive = false
}

func (g *goroutine) endRunSpan(next *evidence.Site) {
	if g.runSpan == nil {
		return
	}
	g.runSpan.Run.Add(g.ran - g.runSpanFrom)
	if next != nil && !g.productive && (next == g.runSpanAt || g.unplaced != nil) {
		g.runSpan.Futile++
	}
	g.runSpan = nil
}

func (t *tracker) created(e *event, g *goroutine, entry *evidence.Site, to trace.GoState) {
	g.born = true
	g.gone = false
	g.since = t.now
	g.waited = to == trace.GoWaiting // a coroutine
	creator, at := t.find(e.Actor), e.At
	if entry == nil || to != trace.GoRunnable {
		return
	}
	edge := Edge{Kind: evidence.Created, Op: goruntime.Go, By: at}
	if creator != nil {
		t.place(creator, at)
		creator.productive = true
		creator.lastWoke = nil
		edge.ByFamily = creator.family
	}
	g.family = t.reader.family(familyKey{entry.Stack.Root().Func, at, creator == nil && at == nil}, edge.ByFamily)
	g.census = t.census(g.family)
	edge.Family = g.family
	g.census.Created++
	t.countStart(g)
	s := t.count(edge)
	s.Waiting.Idle += t.takeIdle(g)
	t.ready(g, s)
	g.beginRunSpan(s)
}

// One broadcast readies its waiters closer together than this.
const sameCall = 20 * time.Microsecond

func (t *tracker) woken(e *event, g *goroutine) {
	if g.waited && g.waitOp == goruntime.NoOp {
		return
	}
	edge := Edge{Kind: evidence.Woken, Op: g.waitOp, At: g.waitAt, Family: g.family}
	waker := t.find(e.Actor)
	if waker != nil {
		edge.By = e.At
		t.place(waker, edge.By)
		edge.ByFamily = waker.family
	}
	var s *evidence.Stats
	if g.waited {
		edge.inferCause()
		s = t.count(edge)
	} else {
		g.unplaced = &unplaced{edge: edge, stats: evidence.Stats{Count: 1, Guessed: 1}}
		t.unplaced = append(t.unplaced, g.unplaced)
		s = &g.unplaced.stats
	}
	t.endWait(g, s, edge.By)
	t.ready(g, s)
	if g.waitOp == goruntime.Lock && g.runSpan != nil {
		return
	}
	g.beginRunSpan(s)
	if waker != nil && g.waitOp != goruntime.Lock {
		if waker.lastWoke != edge.By || t.now.Sub(waker.lastWokeAt) > sameCall {
			waker.wokenByCall = 0
		}
		s.Ahead += waker.wokenByCall
		waker.wokenByCall++
		waker.productive = true
		waker.lastWoke = edge.By
		waker.lastWokeAt = t.now
	}
}

// inferCause tells timers from the poller, which both wake with no goroutine.
// A timer may also run on a goroutine that looks at its channel, and up to
// Go 1.13 all ran on one.
func (e *Edge) inferCause() {
	switch {
	case e.Op == goruntime.Network:
		e.Kind = evidence.Polled
	case e.Op == goruntime.Sleep,
		e.Op.IsChannel() && (e.By == nil || e.ByFamily != nil && e.ByFamily.Entry == "runtime.timerproc"):
		e.Kind = evidence.Timer
	default:
		return
	}
	e.By = nil
	e.ByFamily = nil
}

func (t *tracker) started(e *event, g *goroutine) {
	t.dequeued(g, e.Proc, e.Thread)
	t.procRuns(g, e.Proc, e.Thread)
	g.since = t.now
	g.thread = e.Thread
	g.readied = nil
	g.lastWoke = nil
}

func (t *tracker) stopped(e *event, g *goroutine, to trace.GoState) {
	ran := t.now.Sub(g.since)
	g.ran = g.ran + ran
	g.since = t.now
	t.summary.Busy += ran
	at := e.Own
	t.place(g, at)
	if to == trace.GoSyscall {
		g.syscall = t.count(Edge{Kind: evidence.Syscall, Op: goruntime.Syscall, At: at, Family: g.family})
		g.syscallAt = at
		return
	}
	t.procFreed(e, g)
	switch to {
	case trace.GoWaiting:
		t.summary.Blocks++
		t.blocked(g, waitOp(e.Reason, at), at)
	case trace.GoRunnable:
		edge := Edge{Kind: evidence.Preempted, Op: goruntime.Preempt, At: at, Family: g.family}
		if e.Reason == "runtime.Gosched" || e.Reason == "runtime.GoSched" {
			edge.Kind = evidence.Yielded
			edge.Op = goruntime.Yield
		}
		s := t.count(edge)
		t.ready(g, s)
		if edge.Kind == evidence.Yielded {
			g.endRunSpan(at)
			g.waitAt = at
			g.beginRunSpan(s)
		}
	case trace.GoNotExist:
		t.exited(g)
	}
}

func (t *tracker) blocked(g *goroutine, op goruntime.Op, at *evidence.Site) {
	g.waitOp = op
	g.waitAt = at
	g.waited = true
	if op == goruntime.Lock || op == goruntime.NoOp || op == goruntime.OtherWait {
		return
	}
	g.endRunSpan(at)
	if u := g.unplaced; u != nil {
		u.edge.Op = op
		u.edge.At = at
		u.edge.Family = g.family
		u.edge.inferCause()
		g.unplaced = nil
	}
}

func (t *tracker) exited(g *goroutine) {
	g.endRunSpan(nil)
	t.countLast(g, true)
	if g.family != nil {
		census := t.censusOf(g)
		census.Exited++
		census.Run += g.ran
		if g.born {
			census.Life.Add(g.ran)
		}
	}
	delete(t.goroutines, g.id)
	g.id = trace.NoGoroutine - 1 // so that find does not match it
	t.exitedRecords = append(t.exitedRecords, g)
}

func (t *tracker) leftSyscall(g *goroutine, to trace.GoState) {
	t.endWait(g, g.syscall, nil)
	if s := g.syscall; s != nil {
		length := t.now.Sub(g.since)
		s.Run.Add(length)
		if length >= evidence.SlowSyscall {
			s.Slow++
		}
		if to == trace.GoRunnable {
			s.LostP++
			t.ready(g, s)
		}
	}
	g.since = t.now
	g.syscall = nil
	g.gone = to == trace.GoNotExist
}

// waitOp names a wait by the runtime's reason. A coroutine switch has neither
// reason nor stack, and is no business of the scheduler.
func waitOp(reason string, at *evidence.Site) goruntime.Op {
	switch reason {
	case "chan send":
		return goruntime.Send
	case "chan receive":
		return goruntime.Receive
	case "select":
		return goruntime.Select
	case "sleep":
		return goruntime.Sleep
	case "network":
		return goruntime.Network
	case "sync.(*Cond).Wait":
		return goruntime.CondWait
	case "sync":
		if at != nil && at.Op == goruntime.WaitGroup {
			return goruntime.WaitGroup
		}
		if at != nil && at.Op != goruntime.NoOp {
			return goruntime.Lock
		}
	case "":
		if at == nil {
			return goruntime.NoOp
		}
	}
	return goruntime.OtherWait
}
