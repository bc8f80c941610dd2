package exectrace

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

const (
	// These bound a timeline's memory. Beyond them its lists are thinned.
	maxTurns, maxHoldups = 400_000, 200_000
	finestTurn           = 250 * time.Microsecond
	// The monitor thread preempts goroutines and looks at the sockets this often, at worst.
	monitorPeriod = 20 * time.Millisecond
	// Work that was handed on this often is no longer a quick reply, as in the probe.
	maxHops = 6
)

// delays builds a trace's timeline. A trace does not say when a timer was due or a
// socket ready, so each is bounded by when the runtime last had the chance to notice.
type delays struct {
	evidence.Timeline
	wakes evidence.Table[*evidence.Site, evidence.Wakes]
	// now is the time of the latest event, and grain what the turns are rounded to.
	now, grain time.Duration
	// running and runnable count goroutines.
	running, runnable int
	// procsSeen stands in for GOMAXPROCS, which a trace from before Go 1.22 gives only at its first collection.
	procsSeen int
	// pause is the stop of the world that is under way, if any.
	pause *evidence.Pause
	// idleAt is the latest time at which some P had nothing to do, and busyAt the latest at which all had work.
	idleAt, busyAt time.Duration
	// polledAt is the latest poll that found something, and polledBefore the one before.
	polledAt, polledBefore time.Duration
	// turnBegan holds the start of each P's latest turn.
	turnBegan []time.Duration
	sleeps    map[*evidence.Site]*sleeps
}

func newDelays() delays {
	return delays{grain: finestTurn, turnBegan: make([]time.Duration, maxProcs), sleeps: map[*evidence.Site]*sleeps{}}
}

// A task is what delays knows of one goroutine.
type task struct {
	evidence.Trigger
	// born is its go statement, by what last gave it work, and site where it last waited.
	born, by, site *evidence.Site
	// granted is where it last waited for long on a channel. If it ends such a wait there in turn, that was a slot.
	granted *evidence.Site
	// unplaced is the root of a wait that began before the trace. If its next is on a socket, that stands in.
	unplaced *evidence.Site
	// position is its place among the goroutines that its waker woke, and fanned counts those that it has woken.
	position, fanned uint32
	proc             trace.ProcID
	// since is when it last changed state, and due when it could have run. unseen is as in evidence.Holdup.
	since, due, unseen time.Duration
	// assistBegan is zero unless it is helping the collector. ran is how long it has run since it was given work.
	assistBegan, ran time.Duration
	// woken is set from when it is given work until it waits for more, and handedOn if it gave work to another meanwhile.
	woken, handedOn bool
}

// isUrgent reports whether the goroutine may be serving a request.
func (s *task) isUrgent() bool { return s.Root != nil && s.Hops <= maxHops && s.ran <= monitorPeriod }

// beginWork notes that a socket or a timer has given the goroutine work.
func (s *task) beginWork(by *evidence.Site) {
	s.Trigger = evidence.Trigger{Root: s.site}
	s.by = by
	s.ran = 0
	s.woken = true
}

// inherit notes that another goroutine has given it work.
func (s *task) inherit(waker *task, by *evidence.Site) {
	waker.fanned++
	waker.handedOn = true
	s.Trigger = evidence.Trigger{Root: waker.Root, Hops: maxHops + 1}
	if waker.isUrgent() {
		s.Hops = waker.Hops + 1
	}
	s.by = by
	s.position = waker.fanned
	s.ran = 0
	s.woken = true
}

// sleeps learns how long one site's timers are set for, from those that cannot have been late.
type sleeps struct {
	count         int64
	sum, shortest time.Duration
}

// typical takes in one more sleep, and returns the length that they are set for.
func (s *sleeps) typical(length time.Duration, onTime bool) time.Duration {
	s.shortest = min(s.shortest, length)
	if onTime {
		s.count++
		s.sum += length
	}
	if s.count == 0 {
		return s.shortest
	}
	return s.sum / time.Duration(s.count)
}

// advance notes whether the Ps had time to look for timers and sockets since the previous event.
func (d *delays) advance(now time.Duration) {
	// A running goroutine would have been preempted by now, had the process been running.
	frozen := now-d.now > monitorPeriod*3/2 && d.running > 0 && d.pause == nil
	if frozen {
		d.Freezes = append(d.Freezes, evidence.Span{Began: d.now, Ended: now})
	}
	// A P that is between two goroutines has not yet looked round.
	const lookingRound = 200 * time.Microsecond
	if d.runnable > 0 || d.pause != nil || frozen || d.running >= cmp.Or(d.Procs, d.procsSeen, 1) {
		d.busyAt = now
	} else if now-d.busyAt > lookingRound {
		d.idleAt = now
	}
	d.now = now
}

// rangeChanged follows the stops of the world, and the goroutines that help the collector.
func (d *delays) rangeChanged(e *event, actor *goroutine) {
	isPause := strings.HasPrefix(e.Reason, "stop-the-world")
	switch {
	case isPause && e.Kind == rangeBegin:
		d.pause = &evidence.Pause{
			Span: evidence.Span{Began: d.now}, Site: e.At,
			Collecting: strings.Contains(e.Reason, "GC "), Starts: strings.Contains(e.Reason, "sweep"),
		}
	case isPause && d.pause != nil:
		d.pause.Ended = d.now
		d.Pauses = append(d.Pauses, *d.pause)
		d.pause = nil
	case e.Reason == "GC mark assist" && actor != nil:
		d.assist(e, actor)
	}
}

func (d *delays) assist(e *event, g *goroutine) {
	s := &g.task
	d.endTurn(g, e.At)
	if e.Kind == rangeEnd && s.assistBegan != 0 && s.Root != nil && s.Hops <= maxHops {
		d.hold(g, evidence.Holdup{Span: evidence.Span{Began: s.assistBegan}, Kind: evidence.InGCAssist, Trigger: s.Trigger})
	}
	s.assistBegan = 0
	if e.Kind == rangeBegin {
		s.assistBegan = d.now
	}
}

// changed runs before the tracker updates the goroutine. actor is the one that started or woke it, if any did.
func (d *delays) changed(e *event, g, actor *goroutine) {
	s := &g.task
	d.running += int(oneIf(e.To == trace.GoRunning) - oneIf(g.state == trace.GoRunning))
	d.runnable += int(oneIf(e.To == trace.GoRunnable) - oneIf(g.state == trace.GoRunnable))
	switch e.From {
	case e.To:
		if g.state != trace.GoUndetermined {
			return
		}
	case trace.GoNotExist:
		s.born = e.At
		s.site = e.At
		s.due = d.now
		if actor != nil {
			s.inherit(&actor.task, s.born)
		}
	case trace.GoWaiting:
		d.woken(e, g, actor)
	case trace.GoRunnable:
		d.dequeued(g)
	case trace.GoRunning:
		d.endTurn(g, e.Own)
		if e.To == trace.GoWaiting || e.To == trace.GoNotExist {
			d.stopped(e, s)
		}
		fallthrough
	default:
		s.due = d.now
		s.unseen = 0
	}
	s.since = d.now
	if e.To == trace.GoRunning {
		s.proc = e.Proc
		if isRealProc(e.Proc) {
			d.turnBegan[e.Proc] = d.now
		}
	}
}

// dequeued records a wait for a P that has just ended.
func (d *delays) dequeued(g *goroutine) {
	s := &g.task
	if d.now-s.due >= evidence.LongWait && s.isUrgent() && s.assistBegan == 0 {
		d.hold(g, evidence.Holdup{Span: evidence.Span{Began: s.due}, Unseen: s.unseen, Trigger: s.Trigger})
	}
	if s.woken && s.Root == s.site && s.Hops == 0 && s.ran == 0 {
		d.wakesAt(s.site).AddDelay(1, d.now-s.due)
	}
}

func (d *delays) stopped(e *event, s *task) {
	op := waitOp(e.Reason, e.Own)
	if op == goruntime.Network && s.unplaced != nil && e.Own != nil {
		s.unplaced.Stack = e.Own.Stack
		s.unplaced = nil
	}
	// A wait for a lock is in the middle of its work.
	if e.To == trace.GoNotExist || op != goruntime.Lock && op != goruntime.OtherWait {
		if s.woken && s.Root != nil && s.site != nil {
			d.wakesAt(s.site).AddRun(1, s.ran, s.handedOn)
		}
		s.woken = false
		s.handedOn = false
	}
	s.site = e.Own
	s.fanned = 0
}

func (d *delays) woken(e *event, g, waker *goroutine) {
	s := &g.task
	s.due = d.now
	s.unseen = 0
	switch op := g.waitOp; {
	case !g.waited && waker == nil:
		s.unplaced = new(evidence.Site)
		s.Trigger = evidence.Trigger{Root: s.unplaced}
	case !g.waited || op == goruntime.NoOp || op == goruntime.OtherWait:
	case op == goruntime.Network && (waker == nil || !interruptsSocket(e.At)):
		d.wokenBySocket(s)
	case op == goruntime.Sleep || waker == nil:
		d.wokenByTimer(g, e.Proc)
	default:
		d.released(g, waker, e.At)
		// Whoever frees a lock or makes room in a channel gives no new work.
		if op != goruntime.Lock && op != goruntime.Send {
			s.inherit(&waker.task, e.At)
		}
	}
}

// wokenBySocket takes the socket to have become ready at some time since the runtime last looked at it.
func (d *delays) wokenBySocket(s *task) {
	// Wake-ups that are closer together than this come from one poll.
	const samePoll = time.Millisecond / 2
	if d.now-d.polledAt > samePoll {
		d.polledBefore = d.polledAt
		d.polledAt = d.now
	}
	s.beginWork(nil)
	s.due = max(d.idleAt, d.polledBefore, s.since, d.lastMonitored())
	s.unseen = d.now - s.due
	d.wakesAt(s.site).AddSockets(1, d.now)
}

// wokenByTimer takes the timer to have been due after its usual length, unless the runtime has looked at it since.
func (d *delays) wokenByTimer(g *goroutine, on trace.ProcID) {
	s := &g.task
	slept := d.now - s.since
	if d.sleeps[g.waitAt] == nil {
		d.sleeps[g.waitAt] = &sleeps{shortest: slept}
	}
	lastLooked := d.idleAt
	if isRealProc(on) {
		lastLooked = max(lastLooked, d.turnBegan[on])
	}
	usual := d.sleeps[g.waitAt].typical(slept, d.now-lastLooked < time.Millisecond)
	s.beginWork(s.site)
	s.due = min(max(lastLooked, s.since+usual), d.now)
	d.wakesAt(s.site).AddTimers(1, evidence.Span{Began: s.since, Ended: s.due})
}

// interruptsSocket tells a Close or a deadline from the runtime's look at the sockets,
// which a goroutine also makes when it restarts the world or collects.
func interruptsSocket(waker *evidence.Site) bool {
	return waker != nil && slices.ContainsFunc(waker.Stack, func(f callstack.Frame) bool { return f.Package() == "internal/poll" })
}

// lastMonitored returns the earliest that the monitor thread can have last looked at the sockets. It sleeps through a pause.
func (d *delays) lastMonitored() time.Duration {
	at := d.now - monitorPeriod
	if d.pause != nil {
		return min(at, d.pause.Began)
	}
	if n := len(d.Pauses); n > 0 && d.Pauses[n-1].Ended > at {
		return min(at, d.Pauses[n-1].Began)
	}
	return at
}

// released records a long wait that another goroutine has ended.
func (d *delays) released(g, waker *goroutine, by *evidence.Site) {
	s := &g.task
	if d.now-s.since < evidence.LongWait || !s.isUrgent() && g.waitOp != goruntime.Lock {
		return
	}
	h := evidence.Holdup{Span: evidence.Span{Began: s.since}, Kind: evidence.OnOther, By: by, Waker: uint64(waker.id)}
	if g.waitOp == goruntime.Lock {
		h.Kind = evidence.OnLock
	} else {
		s.granted = s.site
		if waker.task.granted == s.site {
			h.Kind = evidence.OnSlot
			waker.task.granted = nil
		}
	}
	if s.isUrgent() {
		h.Trigger = s.Trigger
	}
	d.hold(g, h)
}

// hold records a wait that ends now, if it was long.
func (d *delays) hold(g *goroutine, h evidence.Holdup) {
	if d.now-h.Began < evidence.LongWait {
		return
	}
	h.Ended = d.now
	h.Count = 1
	h.Site = g.task.site
	h.Goroutine = uint64(g.id)
	d.Holdups = append(d.Holdups, h)
	if len(d.Holdups) > maxHoldups {
		for i := range maxHoldups / 2 {
			count := d.Holdups[2*i].Count + d.Holdups[2*i+1].Count
			d.Holdups[i] = d.Holdups[2*i+i%2]
			d.Holdups[i].Count = count
		}
		d.Holdups = append(d.Holdups[:maxHoldups/2], h)
	}
}

func (d *delays) endTurn(g *goroutine, at *evidence.Site) {
	s := &g.task
	span := evidence.Span{Began: s.since, Ended: d.now}
	// A turn may be long only because the OS took its thread away, so it takes two to make a long runner.
	s.ran += min(span.Length(), evidence.SlowRun)
	s.since = d.now
	if !d.snap(&span) {
		return
	}
	isWorker := g.family != nil && strings.HasPrefix(g.family.Entry, "runtime.gcBgMarkWorker")
	turn := evidence.Turn{
		Span: span, Proc: int(s.proc), Goroutine: uint64(g.id), Stack: at, Born: s.born, By: s.by,
		Position: s.position, Ran: s.ran, Trigger: s.Trigger, Collecting: s.assistBegan != 0 || isWorker,
	}
	d.Turns = append(d.Turns, turn)
	if len(d.Turns) > maxTurns {
		d.grain *= 2
		for i := range d.Turns {
			d.snap(&d.Turns[i].Span)
		}
		d.Turns = slices.DeleteFunc(d.Turns, func(t evidence.Turn) bool { return t.Length() == 0 })
	}
}

// snap rounds a turn to the grain, and reports whether any of it is left. The short turns that stay stand for the rest.
func (d *delays) snap(turn *evidence.Span) bool {
	turn.Began = turn.Began.Truncate(d.grain)
	turn.Ended = turn.Ended.Truncate(d.grain)
	return turn.Length() > 0
}

func (d *delays) wakesAt(site *evidence.Site) *evidence.Wakes {
	return d.wakes.Row(site, evidence.Wakes{Site: site})
}

func (d *delays) finish(s *Summary) evidence.Timeline {
	t := d.Timeline
	t.Ended = s.Span
	t.Procs = max(s.GOMAXPROCS, 1)
	t.Wakes = d.wakes.Rows
	return t
}
