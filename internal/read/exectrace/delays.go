package exectrace

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/delay/timeline"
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
	timeline.Timeline
	now, grain        time.Duration
	running, runnable int
	pause             *timeline.Pause
	// idleAt is when a P last had nothing to do, and busyAt when none last had.
	idleAt, busyAt time.Duration
	// polledAt is the latest poll that found something, and polledBefore the one before.
	polledAt, polledBefore time.Duration
	// turnBegan holds the start of each P's latest turn.
	turnBegan map[trace.ProcID]time.Duration
	sleeps    map[*Stack]*sleeps
}

// An errand is what delays knows of one goroutine.
type errand struct {
	timeline.Errand
	born, by, site, granted *timeline.Site
	// unplaced is the root of a wait that began before the trace. If its next is on a socket, that stands in.
	unplaced         *timeline.Site
	position, fanned uint32
	proc             trace.ProcID
	// since is when it last changed state or was drafted, and due when it could have run.
	since, due, unseen, drafted, ran time.Duration
	woken, handedOn                  bool
}

func (e *errand) isUrgent() bool { return e.Root != nil && e.Hops <= maxHops && e.ran <= monitorPeriod }

// sleeps learns how long one site's timers are set for, from those that cannot have been late.
type sleeps struct {
	count         int64
	sum, shortest time.Duration
}

func (s *sleeps) typical(length time.Duration, onTime bool) time.Duration {
	if s.shortest = min(s.shortest, length); onTime {
		s.count, s.sum = s.count+1, s.sum+length
	}
	if s.count == 0 {
		return s.shortest
	}
	return s.sum / time.Duration(s.count)
}

func (s *Stack) asSite() *timeline.Site {
	if s == nil {
		return nil
	}
	return &s.site
}

func (d *delays) observe(e *event, now time.Duration, goroutines map[trace.GoID]*goroutine) {
	if d.grain == 0 {
		d.grain, d.turnBegan, d.sleeps = finestTurn, map[trace.ProcID]time.Duration{}, map[*Stack]*sleeps{}
	}
	// A running goroutine would have been preempted by now, had the process been running.
	frozen := now-d.now > monitorPeriod*3/2 && d.running > 0 && d.pause == nil
	if frozen {
		d.Freezes = append(d.Freezes, timeline.Span{Began: d.now, Ended: now})
	}
	// A P that is between two goroutines has not yet looked round.
	const lookingRound = 200 * time.Microsecond
	if d.running >= d.Procs || d.runnable > 0 || d.pause != nil || frozen {
		d.busyAt = now
	} else if now-d.busyAt > lookingRound {
		d.idleAt = now
	}
	d.now = now
	switch {
	case e.Kind == procsSet:
		d.Procs = int(min(max(e.Subject, 0), maxProcs))
	case e.Kind != rangeBegin && e.Kind != rangeEnd:
	case strings.HasPrefix(e.Reason, "stop-the-world") && e.Kind == rangeBegin:
		d.pause = &timeline.Pause{Span: timeline.Span{Began: now}, Site: e.At.asSite(), Collecting: strings.Contains(e.Reason, "GC "), Starts: strings.Contains(e.Reason, "sweep")}
	case strings.HasPrefix(e.Reason, "stop-the-world") && d.pause != nil:
		d.pause.Ended = now
		d.Pauses, d.pause = append(d.Pauses, *d.pause), nil
	case e.Reason == "GC mark assist" && goroutines[e.Actor] != nil:
		d.assist(e, goroutines[e.Actor])
	}
}

func (d *delays) assist(e *event, g *goroutine) {
	s := &g.errand
	d.endTurn(g, e.At)
	if e.Kind == rangeEnd && s.drafted != 0 && s.Root != nil && s.Hops <= maxHops {
		d.hold(g, timeline.Holdup{Span: timeline.Span{Began: s.drafted}, Kind: recording.Drafted, Errand: s.Errand})
	}
	if s.drafted = 0; e.Kind == rangeBegin {
		s.drafted = d.now
	}
}

// changed runs before the tracker updates the goroutine.
func (d *delays) changed(e *event, g, actor *goroutine) {
	s := &g.errand
	d.running += int(oneIf(e.To == trace.GoRunning) - oneIf(g.state == trace.GoRunning))
	d.runnable += int(oneIf(e.To == trace.GoRunnable) - oneIf(g.state == trace.GoRunnable))
	switch e.From {
	case e.To:
		if g.state != trace.GoUndetermined {
			return
		}
	case trace.GoNotExist:
		if s.born, s.site = e.At.asSite(), e.At.asSite(); actor != nil {
			s.inherit(&actor.errand, s.born)
		}
		s.due = d.now
	case trace.GoWaiting:
		d.woken(e, g, actor)
	case trace.GoRunnable:
		if s.isUrgent() && s.drafted == 0 {
			d.hold(g, timeline.Holdup{Span: timeline.Span{Began: s.due}, Unseen: s.unseen, Errand: s.Errand})
		}
		if s.woken && s.Root == s.site && s.Hops == 0 && s.ran == 0 {
			d.At(s.site).AddDelay(1, d.now-s.due)
		}
	case trace.GoRunning:
		d.endTurn(g, e.Own)
		if e.To == trace.GoWaiting || e.To == trace.GoNotExist {
			d.stopped(e, s)
		}
		fallthrough
	default:
		s.due, s.unseen = d.now, 0
	}
	if s.since = d.now; e.To == trace.GoRunning {
		s.proc, d.turnBegan[e.Proc] = e.Proc, d.now
	}
}

func (e *errand) inherit(waker *errand, by *timeline.Site) {
	waker.fanned++
	e.Root, e.Hops, e.by, e.position, e.ran, e.woken, waker.handedOn = waker.Root, maxHops+1, by, waker.fanned, 0, true, true
	if waker.isUrgent() {
		e.Hops = waker.Hops + 1
	}
}

func (d *delays) stopped(e *event, s *errand) {
	op := waitOp(e.Reason, e.Own)
	if op == goruntime.Network && s.unplaced != nil && e.Own != nil {
		s.unplaced.Stack, s.unplaced = e.Own.Frames, nil
	}
	if e.To == trace.GoNotExist || op != goruntime.Lock && op != goruntime.OtherWait {
		if s.woken && s.Root != nil && s.site != nil {
			d.At(s.site).AddRun(1, s.ran, s.handedOn)
		}
		s.woken, s.handedOn = false, false
	}
	s.site, s.fanned = e.Own.asSite(), 0
}

func (d *delays) woken(e *event, g, waker *goroutine) {
	s, op := &g.errand, g.waitOp
	s.due, s.unseen = d.now, 0
	switch {
	case !g.waited && waker == nil:
		s.unplaced = new(timeline.Site)
		s.Errand = timeline.Errand{Root: s.unplaced}
	case !g.waited || op == goruntime.NoOp || op == goruntime.OtherWait:
	case op == goruntime.Network && (waker == nil || !interruptsSocket(e.At)):
		if d.now-d.polledAt > time.Millisecond/2 {
			d.polledBefore, d.polledAt = d.polledAt, d.now
		}
		s.due = max(d.idleAt, d.polledBefore, s.since, d.lastMonitored())
		s.Errand, s.by, s.ran, s.woken, s.unseen = timeline.Errand{Root: s.site}, nil, 0, true, d.now-s.due
		d.At(s.site).AddSockets(1, d.now)
	case op == goruntime.Sleep || waker == nil:
		if d.sleeps[g.waitAt] == nil {
			d.sleeps[g.waitAt] = &sleeps{shortest: d.now - s.since}
		}
		earliest := max(d.idleAt, d.turnBegan[e.Proc])
		s.due = min(max(earliest, s.since+d.sleeps[g.waitAt].typical(d.now-s.since, d.now-earliest < time.Millisecond)), d.now)
		s.Errand, s.by, s.ran, s.woken = timeline.Errand{Root: s.site}, s.site, 0, true
		d.At(s.site).AddTimers(1, timeline.Span{Began: s.since, Ended: s.due})
	default:
		d.released(g, waker, e.At.asSite())
		// Whoever frees a lock or makes room in a channel gives no new work.
		if op != goruntime.Lock && op != goruntime.Send {
			s.inherit(&waker.errand, e.At.asSite())
		}
	}
}

// interruptsSocket tells a Close or a deadline from the runtime's look at the sockets,
// which a goroutine also makes when it restarts the world or collects.
func interruptsSocket(waker *Stack) bool {
	return waker != nil && slices.ContainsFunc(waker.Frames, func(f callstack.Frame) bool { return f.Package() == "internal/poll" })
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

func (d *delays) released(g, waker *goroutine, by *timeline.Site) {
	s := &g.errand
	if d.now-s.since < timeline.LongWait || !s.isUrgent() && g.waitOp != goruntime.Lock {
		return
	}
	h := timeline.Holdup{Span: timeline.Span{Began: s.since}, Kind: recording.OnOther, By: by, Waker: uint64(waker.id)}
	if g.waitOp == goruntime.Lock {
		h.Kind = recording.OnLock
	} else if s.granted = s.site; waker.errand.granted == s.site {
		h.Kind, waker.errand.granted = recording.OnSlot, nil
	}
	if s.isUrgent() {
		h.Errand = s.Errand
	}
	d.hold(g, h)
}

// hold records a wait that ends now, if it was long.
func (d *delays) hold(g *goroutine, h timeline.Holdup) {
	if d.now-h.Began < timeline.LongWait {
		return
	}
	h.Ended, h.Count, h.Site, h.Goroutine = d.now, 1, g.errand.site, uint64(g.id)
	if d.Holdups = append(d.Holdups, h); len(d.Holdups) > maxHoldups {
		for i := range maxHoldups / 2 {
			count := d.Holdups[2*i].Count + d.Holdups[2*i+1].Count
			d.Holdups[i] = d.Holdups[2*i+i%2]
			d.Holdups[i].Count = count
		}
		d.Holdups = append(d.Holdups[:maxHoldups/2], h)
	}
}

func (d *delays) endTurn(g *goroutine, at *Stack) {
	s := &g.errand
	turn := timeline.Turn{Span: timeline.Span{Began: s.since, Ended: d.now}}
	// A turn may be long only because the OS took its thread away, so it takes two to make a long runner.
	s.ran, s.since = s.ran+min(turn.Length(), timeline.SlowRun), d.now
	if !d.snap(&turn) {
		return
	}
	turn.Proc, turn.Goroutine, turn.Stack, turn.Born, turn.By, turn.Position, turn.Ran, turn.Errand = int(s.proc), uint64(g.id), at.asSite(), s.born, s.by, s.position, s.ran, s.Errand
	turn.Collecting = s.drafted != 0 || g.family != nil && strings.HasPrefix(g.family.Entry, "runtime.gcBgMarkWorker")
	if d.Turns = append(d.Turns, turn); len(d.Turns) > maxTurns {
		d.grain *= 2
		for i := range d.Turns {
			d.snap(&d.Turns[i])
		}
		d.Turns = slices.DeleteFunc(d.Turns, func(t timeline.Turn) bool { return t.Length() == 0 })
	}
}

// snap rounds a turn to the grain, and reports whether any of it is left. The short turns that stay stand for the rest.
func (d *delays) snap(turn *timeline.Turn) bool {
	turn.Began, turn.Ended = turn.Began.Truncate(d.grain), turn.Ended.Truncate(d.grain)
	return turn.Length() > 0
}

func (d *delays) finish(s *Summary) *timeline.Timeline {
	t := d.Timeline
	t.Length, t.Procs = s.Span, max(s.GOMAXPROCS, 1)
	return &t
}
