package perf

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture/recording"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// longestWindow is how long a window lasts if it does not use up its hits.
const longestWindow = 20 * time.Millisecond

// A window is a moment in which every thread's breakpoints were on.
type window struct {
	from, to time.Duration
	events   []event
}

// timeHits notes the times from one hit to the next on a thread.
func (o *observed) timeHits(w window) {
	last := map[int]event{}
	for _, e := range w.events {
		if before, ok := last[e.thread]; ok && before.kind < breakpoints && e.kind < breakpoints {
			o.gaps = append(o.gaps, e.at-before.at)
		}
		last[e.thread] = e
	}
	const recent = 128 // the cost moves with the machine's load
	o.gaps = o.gaps[max(len(o.gaps)-recent, 0):]
}

// hitCost returns what a hit costs its thread. The shortest times between hits hold little else.
func (o *observed) hitCost() time.Duration {
	const typical, dearest = 10 * time.Microsecond, 30 * time.Microsecond
	if len(o.gaps) < 4 {
		return typical
	}
	return min(slices.Sorted(slices.Values(o.gaps))[len(o.gaps)/5], dearest)
}

// A wait is a recording.Wait whose sites are still stacks.
type wait struct {
	recording.Wait
	// at is where it waited, by what woke or started it, and next where it waited again.
	at, by, next *stack
	// born is the go statement of its goroutine, if that was seen.
	born *stack
}

// observed is all that was seen of a process.
type observed struct {
	samples []event
	// Of the samples that are offered, one in 1<<shift is kept.
	shift, offered int
	readings       []recording.Reading
	waits          []*wait
	// lives holds the goroutines that started and ended in one window, and grown those whose stacks had just grown.
	lives [][]*wait
	grown []*stack
	// unseenWakes counts, by how their waits ended, the goroutines that were woken on a channel and did not run within the window.
	unseenWakes [recording.Polled]int64
	gaps        []time.Duration
	// watched is the time that the waits' counts stand for.
	watched time.Duration
}

func (o *observed) keep(sample event) {
	if o.offered++; o.offered%(1<<o.shift) == 0 {
		o.samples = append(o.samples, sample)
	}
}

// thin halves the samples of a long capture.
func (o *observed) thin() {
	if i := 0; len(o.samples) > 150_000 {
		o.samples, o.shift = slices.DeleteFunc(o.samples, func(event) bool { i++; return i%2 == 0 }), o.shift+1
	}
}

// A runner is what one thread is doing in a window.
type runner struct {
	// g is the goroutine that it runs or last ran, and wait what that goroutine came back from.
	g    uint64
	wait *wait
	// call is a system call that it has entered, and waking its latest wake-up of a goroutine.
	call, waking *wait
	// last is its latest event, and lost the time that hits have cost it.
	last              event
	lost              time.Duration
	running, hasSlept bool
}

// A history is what one window has shown of a goroutine.
type history struct {
	// born is its go statement, parked when it last left a thread, and woken the wait that it has yet to come back from.
	born   *stack
	parked time.Duration
	woken  *wait
	runs   []*wait
}

func orNew[K comparable, V any](m map[K]*V, key K) *V {
	m[key] = cmp.Or(m[key], new(V))
	return m[key]
}

// addWindow follows each thread through a window, and each goroutine from its wake-up to its next wait.
func (o *observed) addWindow(w window) {
	slices.SortStableFunc(w.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	o.timeHits(w)
	cost, first, runners, goroutines := o.hitCost(), len(o.waits), map[int]*runner{}, map[uint64]*history{}
	for _, e := range w.events {
		if e.at >= w.from && e.at <= w.to {
			r := orNew(runners, e.thread)
			r.advance(e, cost)
			o.step(r, e, goroutines)
		}
	}
	var lost time.Duration
	for _, r := range runners {
		r.advance(event{kind: sampled, at: w.to}, cost)
		lost = max(lost, r.lost)
	}
	// A busy window ends early, so its waits count for as many as the program would have had in a whole one.
	const slowest = 50 // hits are not timed well enough to show that they slowed it more
	length := max(w.to-w.from-lost, (w.to-w.from)/slowest)
	if length <= 0 {
		return
	}
	count := max(int64((longestWindow+length/2)/length), 1)
	o.watched += longestWindow
	for _, seen := range o.waits[first:] {
		seen.Count, seen.Began = count, max(seen.Began, w.from)
	}
	for _, g := range goroutines {
		if wake := g.woken; wake != nil && (wake.End == recording.Woken && wake.by.Op.IsChannel() || wake.End == recording.Timer && wake.by.Has("time.sendTime")) {
			o.unseenWakes[wake.End] += count
		}
	}
}

// advance charges the time up to an event to what the thread was doing, less the cost of its last hit.
func (r *runner) advance(e event, cost time.Duration) {
	spent := e.at - r.last.at
	if r.last.stack != nil {
		r.lost, spent = r.lost+min(cost, spent), max(spent-cost, 0)
	}
	if r.wait != nil && r.last.kind != threadPreempted {
		r.wait.Ran += spent
	}
	if r.call != nil && r.last.kind == threadSlept {
		r.call.Ran = e.at - r.call.Began
	}
	if r.last = e; e.kind < breakpoints {
		r.call = nil
	}
}

func (o *observed) step(r *runner, e event, goroutines map[uint64]*history) {
	switch g := orNew(goroutines, cmp.Or(e.g, r.g)); e.kind {
	case threadSlept, threadRan:
		r.hasSlept = r.hasSlept || e.kind == threadSlept || r.g == 0
	case called:
		r.call = &wait{Wait: recording.Wait{End: recording.Syscall, Began: e.at, Readied: e.at, Started: e.at}, at: e.stack, born: g.born}
		o.waits = append(o.waits, r.call)
	case readied:
		if g.woken = r.wake(e); g.woken.End == recording.Created {
			g.born = e.stack
		}
	case resumed:
		o.resume(r, e, g)
	case left:
		if g.parked = e.at; e.stack.Has("runtime.goexit1") {
			if len(g.runs) > 0 && g.runs[0].End == recording.Created {
				o.lives = append(o.lives, g.runs)
			}
			*g = history{} // the runtime reuses it
		} else if r.wait != nil {
			r.wait.next = e.stack
		}
		r.wait, r.waking, r.running, r.hasSlept = nil, nil, false, false
	}
}

// wake begins the wait of a goroutine that is being readied.
func (r *runner) wake(e event) *wait {
	w := &wait{Wait: recording.Wait{Readied: e.at, Position: 1}, by: e.stack}
	switch {
	case e.stack.Has("runtime.newproc", "runtime.newproc.func1"):
		w.End = recording.Created
	case e.stack.Pool == goruntime.Timers:
		w.End = recording.Timer
	case r.waking != nil && r.waking.by == e.stack && (e.stack.Op == goruntime.Close || strings.HasSuffix(e.stack.Via, ".Broadcast")):
		w.Position = r.waking.Position + 1
	}
	if r.waking = w; r.wait != nil && e.stack.Op != goruntime.Lock {
		r.wait.WokeOthers = true
	}
	return w
}

// resume records a wait that has ended. It has no waker if that came before the window, or used no P's own queue.
func (o *observed) resume(r *runner, e event, g *history) {
	if r.running && r.g == e.g && g.woken == nil { // it went round the scheduler, which only a check of its stack does
		o.grown = append(o.grown, e.stack)
		return
	}
	w := cmp.Or(g.woken, &wait{Wait: recording.Wait{Readied: e.at}})
	g.woken, w.at, w.born, w.Began, w.Started = nil, e.stack, g.born, min(g.parked, w.Readied), e.at
	w.WokeThread, w.Locked = r.hasSlept, r.hasSlept && r.g == e.g
	r.g, r.wait, r.waking, r.running, r.hasSlept = e.g, w, nil, true, false
	switch {
	case e.stack.isNew:
		w.End, w.Began = recording.Created, w.Readied
	case e.stack.Op == goruntime.Yield:
		w.End = recording.Yielded
	case e.stack.Stack[0].Func != "runtime.gopark":
		r.wait = nil // it had been preempted, or was back from a system call
		return
	case e.stack.Op == goruntime.Sleep:
		w.End = recording.Timer
	case e.stack.Op == goruntime.Network && w.by == nil:
		w.End = recording.Polled
	}
	o.waits, g.runs = append(o.waits, w), append(g.runs, w)
}
