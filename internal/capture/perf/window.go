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

// addWindow follows each thread through a window, and each goroutine from its wake-up to its next wait.
func (o *observed) addWindow(w window) {
	slices.SortStableFunc(w.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	o.timeHits(w)
	cost, runners := o.hitCost(), map[int]*runner{}
	woken, born, runs := map[uint64]*wait{}, map[uint64]*stack{}, map[uint64][]*wait{}
	first, lost := len(o.waits), time.Duration(0)
	for _, e := range w.events {
		if e.at < w.from || e.at > w.to {
			continue
		}
		r := cmp.Or(runners[e.thread], new(runner))
		runners[e.thread] = r
		spent := e.at - r.last.at
		if r.last.stack != nil {
			r.lost += min(cost, spent)
			spent, lost = max(spent-cost, 0), max(lost, r.lost)
		}
		if r.wait != nil && r.last.kind != threadPreempted {
			r.wait.Ran += spent
		}
		if e.kind == threadRan && r.last.kind == threadSlept && r.call != nil {
			r.call.Ran = e.at - r.call.Began
		}
		if r.last = e; e.kind < breakpoints {
			r.call = nil
		}
		switch e.kind {
		case threadSlept, threadRan:
			r.hasSlept = r.hasSlept || e.kind == threadSlept || r.g == 0
		case called:
			r.call = &wait{Wait: recording.Wait{End: recording.Syscall, Began: e.at, Readied: e.at, Started: e.at}, at: e.stack, born: born[r.g]}
			o.waits = append(o.waits, r.call)
		case readied:
			if woken[e.g] = r.wake(e); woken[e.g].End == recording.Created {
				born[e.g] = e.stack
			}
		case resumed:
			before := r.wait
			o.resume(r, e, woken[e.g], born[e.g])
			if delete(woken, e.g); r.wait != nil && r.wait != before {
				runs[e.g] = append(runs[e.g], r.wait)
			}
		case left:
			if exits := e.stack.Stack.Has("runtime.goexit1"); exits {
				if life := runs[r.g]; r.running && life != nil && life[0].End == recording.Created {
					o.lives = append(o.lives, life)
				}
				delete(runs, r.g)
				delete(born, r.g)
			} else if r.wait != nil {
				r.wait.next = e.stack
			}
			r.wait, r.waking, r.running, r.hasSlept = nil, nil, false, false
		}
	}
	// A busy window ends early, so its waits count for as many as the program would have had in a whole one.
	const slowest = 50 // hits are not timed well enough to show that they slowed it more
	if length := max(w.to-w.from-lost, (w.to-w.from)/slowest); length > 0 {
		count := max(int64((longestWindow+length/2)/length), 1)
		o.watched += longestWindow
		for _, seen := range o.waits[first:] {
			seen.Count = count
		}
		for _, wake := range woken {
			if wake.End == recording.Woken && wake.by.Op.IsChannel() || wake.End == recording.Timer && wake.by.Stack.Has("time.sendTime") {
				o.unseenWakes[wake.End] += count
			}
		}
	}
}

// wake begins the wait of a goroutine that is being readied.
func (r *runner) wake(e event) *wait {
	w := &wait{Wait: recording.Wait{Readied: e.at, Position: 1}, by: e.stack}
	switch {
	case e.stack.Stack.Has("runtime.newproc", "runtime.newproc.func1"):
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

// resume records a wait that has ended. Its waker is nil if that came before the window, or used no P's own queue.
func (o *observed) resume(r *runner, e event, w *wait, born *stack) {
	if r.running && r.g == e.g && e.stack.Stack[0].Func != "runtime.asyncPreempt2" && w == nil {
		o.grown = append(o.grown, e.stack)
		return
	}
	w = cmp.Or(w, &wait{Wait: recording.Wait{Readied: e.at}})
	w.at, w.born, w.Began, w.Started, w.WokeThread, w.Locked = e.stack, born, w.Readied, e.at, r.hasSlept, r.hasSlept && r.g == e.g
	r.g, r.wait, r.waking, r.running, r.hasSlept = e.g, w, nil, true, false
	switch {
	case e.stack.isNew:
		w.End = recording.Created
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
}
