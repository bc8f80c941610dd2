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

// A window is a moment in which the breakpoints of a group of threads were all on.
type window struct {
	// The first thread was armed at firstArmed, and the last at from.
	firstArmed, from, to time.Duration
	// armed counts the threads in the group, out of all the process's threads.
	armed, threads int
	events         []event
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
	// window is when the window that saw it began.
	window time.Duration
}

// observed is all that was seen of a process.
type observed struct {
	samples []event
	// Of the samples that are offered, one in 1<<shift is kept.
	shift, offered int
	// latest is the latest reading of the CPU time that the process has used.
	latest reading
	waits  []*wait
	// lives holds the goroutines that started and ended in one window, and grown those whose stacks had just grown.
	lives [][]*wait
	grown []*stack
	// unseenWakes counts, by how their waits ended, the goroutines that were woken on
	// a channel and did not run within the window.
	unseenWakes [recording.Polled]int64
	gaps        []time.Duration
	// lost counts the samples that the kernel had no room for.
	lost int64
	// windows holds the time at which each window began. The counts of its waits stand for longestWindow.
	windows []time.Duration
}

// A reading is the CPU time that the process had used at some moment.
type reading struct{ At, CPU time.Duration }

func (o *observed) keep(sample event) {
	o.offered++
	if o.offered%(1<<o.shift) == 0 {
		o.samples = append(o.samples, sample)
	}
}

// thin halves the samples of a long capture.
func (o *observed) thin() {
	const mostSamples = 150_000
	if len(o.samples) <= mostSamples {
		return
	}
	kept := o.samples[:0]
	for i := 0; i < len(o.samples); i += 2 {
		kept = append(kept, o.samples[i])
	}
	o.samples = kept
	o.shift++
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
	// born is its go statement, parked when it last left a thread, and woken the wait
	// that it has yet to come back from.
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
	cost := o.hitCost()
	first := len(o.waits)
	runners := map[int]*runner{}
	goroutines := map[uint64]*history{}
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
	weight := float64(longestWindow) / float64(length)
	if w.armed < w.threads {
		weight *= float64(w.threads) / float64(w.armed)
	}
	count := max(int64(weight+0.5), 1)
	o.windows = append(o.windows, w.from)
	for _, seen := range o.waits[first:] {
		seen.Count = count
		seen.Began = max(seen.Began, w.from)
		seen.window = w.from
	}
	for _, g := range goroutines {
		if g.woken != nil && g.woken.isOnChannel() {
			o.unseenWakes[g.woken.End] += count
		}
	}
}

// isOnChannel reports whether a wait was ended through a channel, by a goroutine or by a timer.
func (w *wait) isOnChannel() bool {
	if w.End == recording.Timer {
		return w.by.Has("time.sendTime")
	}
	return w.End == recording.Woken && w.by.Op.IsChannel()
}

// advance charges the time up to an event to what the thread was doing, less the cost of its last hit.
func (r *runner) advance(e event, cost time.Duration) {
	spent := e.at - r.last.at
	if r.last.stack != nil {
		r.lost = r.lost + min(cost, spent)
		spent = max(spent-cost, 0)
	}
	if r.wait != nil && r.last.kind != threadPreempted {
		r.wait.Ran += spent
	}
	if r.call != nil && r.last.kind == threadSlept {
		r.call.Ran = e.at - r.call.Began
	}
	r.last = e
	if e.kind < breakpoints {
		r.call = nil
	}
}

func (o *observed) step(r *runner, e event, goroutines map[uint64]*history) {
	switch g := orNew(goroutines, cmp.Or(e.g, r.g)); e.kind {
	case threadSlept, threadRan:
		r.hasSlept = r.hasSlept || e.kind == threadSlept || r.g == 0
	case called:
		r.call = &wait{
			Wait: recording.Wait{
				End: recording.Syscall, Began: e.at, Readied: e.at, Started: e.at,
			}, at: e.stack, born: g.born,
		}
		o.waits = append(o.waits, r.call)
	case readied:
		g.woken = r.wake(e)
		if g.woken.End == recording.Created {
			g.born = e.stack
		}
	case resumed:
		o.resume(r, e, g)
	case left:
		g.parked = e.at
		if e.stack.Has("runtime.goexit1") {
			if len(g.runs) > 0 && g.runs[0].End == recording.Created {
				o.lives = append(o.lives, g.runs)
			}
			*g = history{} // the runtime reuses it
		} else if r.wait != nil {
			r.wait.next = e.stack
		}
		r.wait = nil
		r.waking = nil
		r.running = false
		r.hasSlept = false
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
	case r.waking != nil && r.waking.by == e.stack &&
		(e.stack.Op == goruntime.Close || strings.HasSuffix(e.stack.Via, ".Broadcast")):
		w.Position = r.waking.Position + 1
	}
	r.waking = w
	if r.wait != nil && e.stack.Op != goruntime.Lock {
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
	g.woken = nil
	w.at = e.stack
	w.born = g.born
	w.Began = min(g.parked, w.Readied)
	w.Started = e.at
	w.WokeThread = r.hasSlept
	w.Locked = r.hasSlept && r.g == e.g
	r.g = e.g
	r.wait = w
	r.waking = nil
	r.running = true
	r.hasSlept = false
	switch {
	case e.stack.isNew:
		w.End = recording.Created
		w.Began = w.Readied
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
	o.waits = append(o.waits, w)
	g.runs = append(g.runs, w)
}
