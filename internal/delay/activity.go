package delay

import (
	"cmp"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

const (
	// Background work counts as a long computation once it has run for
	// longBackground, and a request once it has run for longRequest.
	longBackground = 3 * time.Millisecond
	longRequest    = 12 * time.Millisecond
)

// An activity is what the Ps did during one episode.
type activity struct {
	// granted is the CPU time that the process used, as a part of what its Ps could have used.
	granted float64
	// frozen is the part of the time in which the OS did not run the process at all.
	frozen float64
	// busy is the time of all the Ps together. Each counts as busy while the world is stopped.
	busy time.Duration

	// These divide the busy time by who had it. unpreemptible holds the goroutines that kept running
	// while the runtime waited for them to stop. Each is charged for the time that other Ps lost too.
	pauses, unpreemptible, collector, background, requests, longRequests []holder
	// crowds holds the turns of goroutines that were started or woken as one of many.
	crowds []holder

	// longestRun is the longest that each goroutine had run since it was given
	// work, and timeHere its time in this episode, counting at most one time slice for each turn.
	longestRun, timeHere map[uint64]time.Duration
	// procs holds the Ps that were seen to run.
	procs map[int]bool
}

// share returns the part of the busy time that some holders had.
func (a *activity) share(holders []holder) float64 { return ratio(totalTime(holders), a.busy) }

// observe sorts out what the Ps did in a span.
func (d *diagnosis) observe(v view, span evidence.Span) *activity {
	// Nothing is known of the Ps before the timeline began.
	span.Began = max(span.Began, v.Began)
	a := &activity{
		granted: 1, frozen: covered(span, v.freezesIn(span)),
		longestRun: map[uint64]time.Duration{}, timeHere: map[uint64]time.Duration{}, procs: map[int]bool{},
	}
	paused := a.addPauses(v, span)
	turns := v.turnsIn(span)
	var used time.Duration
	for _, turn := range turns {
		used += turn.Overlap(span)
		a.longestRun[turn.Goroutine] = max(a.longestRun[turn.Goroutine], turn.Ran)
		a.timeHere[turn.Goroutine] += min(turn.Overlap(span), evidence.SlowRun)
		if turn.Proc >= 0 {
			a.procs[turn.Proc] = true
		}
	}
	for _, turn := range turns {
		h := holderOf(turn, turn.Overlap(span))
		if paused > 0 { // its time in a pause has been counted
			h.Duration -= time.Duration(float64(h.Duration) * covered(turn.Span, v.pausesIn(turn.Span)))
		}
		d.addTurn(a, v, turn, h)
	}
	if v.Sampled {
		// While the world is stopped, only one thread has anything to do.
		cores := min(v.Procs, cmp.Or(d.Program.CPUs, v.Procs))
		a.granted = ratio(used, (span.Length()-paused)*time.Duration(cores)+paused)
	}
	return a
}

func holderOf(turn evidence.Turn, length time.Duration) holder {
	return holder{
		Duration: length, goroutine: turn.Goroutine, site: turn.Stack, born: turn.Born, root: turn.Root,
		wokenBy: turn.By, position: turn.Position,
	}
}

// addPauses counts the stops of the world in a span, and returns how long they lasted in it.
func (a *activity) addPauses(v view, span evidence.Span) (paused time.Duration) {
	for _, p := range v.pausesIn(span) {
		paused += p.Overlap(span)
		lost := p.Overlap(span) * time.Duration(v.Procs)
		a.busy += lost
		if turn, found := ranOnDuring(v, p.Span, p.Site); found {
			h := holderOf(turn, lost)
			h.stop = p.Overlap(span)
			a.unpreemptible = append(a.unpreemptible, h)
		} else if p.Collecting {
			a.collector = append(a.collector, holder{Duration: lost, site: p.Site})
		} else {
			a.pauses = append(a.pauses, holder{Duration: lost, site: p.Site, stop: p.Overlap(span)})
		}
	}
	return paused
}

// ranOnDuring finds a goroutine that kept running its own code through most of a span in which
// the runtime had asked it to stop. stopper is the site that asked, if it is known.
func ranOnDuring(v view, span evidence.Span, stopper *evidence.Site) (turn evidence.Turn, found bool) {
	if span.Length() < evidence.LongWait {
		return turn, false
	}
	var times tally[uint64]
	latest := map[uint64]evidence.Turn{}
	for _, turn := range v.turnsIn(span) {
		if runsOwnCode(turn) && !isStopping(turn.Stack, stopper) {
			times.add(turn.Goroutine, float64(turn.Overlap(span)))
			latest[turn.Goroutine] = turn
		}
	}
	// A sample stands for the time around it, so one that is taken just outside the span reaches a little way in.
	const mostOfIt = 0.6
	longest := times.heaviest()
	enough := max(mostOfIt*float64(span.Length()), float64(evidence.LongWait))
	if v.Sampled {
		// On a busy machine the OS runs it for only a part of the time. Several samples still show that it had not stopped.
		const someOfIt = 0.2
		enough = min(enough, max(someOfIt*float64(span.Length()), float64(2*evidence.LongWait)))
	}
	return latest[longest], times.weights[longest] >= enough
}

// runsOwnCode reports whether a turn was spent in the program's Go code, and not in the runtime or the kernel.
func runsOwnCode(turn evidence.Turn) bool {
	if turn.Goroutine == 0 || turn.Collecting || !turn.Stack.IsProgram() || turn.Stack.At().IsZero() {
		return false
	}
	// A goroutine in a system call or in C has given up its P, and holds nothing up.
	return !turn.Stack.Class.Has(goruntime.InKernel) && turn.Stack.Op != goruntime.StopWorld
}

// isStopping reports whether a stack is that of the goroutine that stopped the world, which runs on by design.
func isStopping(site, stopper *evidence.Site) bool {
	if stopper == nil || stopper.Class.GC || stopper.Caller == 0 {
		return false
	}
	// Another goroutine may run the same calling function, so look for the runtime function that the stopper called.
	return site.Stack.Has(stopper.Stack.At(stopper.Caller - 1).Func)
}

// addTurn files a turn under the collector, background work, long requests or ordinary requests.
func (d *diagnosis) addTurn(a *activity, v view, turn evidence.Turn, h holder) {
	a.busy += h.Duration
	isRequest := d.isRequest(turn.Trigger)
	switch {
	case turn.Collecting:
		a.addCollectorTurn(v, turn, h)
		return
	case turn.Goroutine == 0 || h.Duration <= 0 || turn.Stack != nil && turn.Stack.Class.Capture:
		return
	case !isRequest:
		a.background = append(a.background, h)
	case a.longestRun[turn.Goroutine] >= longRequest:
		a.longRequests = append(a.longRequests, h)
	default:
		a.requests = append(a.requests, h)
	}
	if turn.By != nil && (!isRequest || d.fansOut(turn)) {
		a.crowds = append(a.crowds, h)
	}
}

// addCollectorTurn blames the time in which the collector only waits for a goroutine to stop on that goroutine.
func (a *activity) addCollectorTurn(v view, turn evidence.Turn, h holder) {
	if goruntime.AwaitsPreemption(turn.Stack.Frames()) {
		around := evidence.Span{Began: turn.Began - evidence.LongWait, Ended: turn.Ended + evidence.LongWait}
		if running, found := ranOnDuring(v, around, nil); found {
			// That goroutine's own P is lost too.
			blamed := holderOf(running, 2*h.Duration)
			blamed.stop = h.Duration
			a.unpreemptible = append(a.unpreemptible, blamed)
			return
		}
	}
	a.collector = append(a.collector, h)
}

// fansOut reports whether a turn's goroutine is one of many that a single request started. A loop that has
// fallen behind also starts many at once, but each of those is a request of its own.
func (d *diagnosis) fansOut(turn evidence.Turn) bool {
	const smallestCrowd = 16
	if turn.Position < smallestCrowd || d.Owners.NearestUser(turn.By.Stack).IsZero() {
		return false
	}
	// A loop on a timer or a listener starts one goroutine for each request. A connection's reader does not.
	readsConnection := isSocket(turn.Root) && !turn.Root.Stack.Has("internal/poll.(*FD).Accept")
	return turn.Hops > 1 || readsConnection
}
