package delay

// This file explains the episodes in which requests waited for a P.

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
)

// Each share below is of the Ps' busy time in an episode.
const (
	// The rest of an episode may be requests catching up, so a cause need not fill it.
	leastShare = 0.2
	// The collector takes a quarter of the Ps whenever it runs, and that alone holds nobody up.
	leastCollectorShare = 0.4
	// Requests always run in an episode, so they must have more of it to be its cause.
	leastRequestShare = 0.4
)

const (
	// A process that got less than this part of its CPUs was starved.
	starved = 0.7
	// One that got less than this barely ran, and none of its lines can be blamed.
	barelyRan = 0.3
	// A crowd has at least this many goroutines for each P.
	crowdPerProc = 3
)

// blameProcs blames each episode on the machine if the process was kept off its CPUs, and otherwise on the program.
func (d *diagnosis) blameProcs(v view, episodes []*episode) {
	activities := make([]*activity, len(episodes))
	for i, e := range episodes {
		activities[i] = d.observe(v, e.Span)
		// A short episode shows only a part of a crowd, so one episode that shows a whole crowd marks the line for all.
		if waker, crowd := largestGroup(activities[i].crowds, byWaker); activities[i].isCrowd(crowd, v.Procs) {
			d.wakesCrowd[waker] = true
		}
	}
	for i, e := range episodes {
		if !d.blameMachine(e, activities[i]) {
			d.blameProgram(e, activities[i])
		}
	}
}

// isCrowd tells a crowd of short jobs from long computations, which may be many too.
func (a *activity) isCrowd(holders []holder, procs int) bool {
	// Goroutines that were woken all at once are a crowd even if each runs for a few time slices.
	const longestInCrowd = 30 * time.Millisecond
	if countGoroutines(holders) < crowdPerProc*procs {
		return false
	}
	var lastPosition int
	for _, h := range holders {
		lastPosition = max(lastPosition, int(h.position))
	}
	// If the line wakes only a few goroutines at a time, they are a crowd only if their runs are short.
	if fewAtATime := lastPosition > 0 && lastPosition < crowdPerProc*procs; fewAtATime {
		return a.meanRun(holders) < longBackground
	}
	return a.meanRun(holders) < longestInCrowd
}

func (a *activity) meanRun(holders []holder) time.Duration {
	var total time.Duration
	for _, h := range holders {
		total += a.longestRun[h.goroutine]
	}
	return total / time.Duration(max(len(holders), 1))
}

// blameMachine blames a quota or other processes if the process was kept off its CPUs. It reports whether it did.
func (d *diagnosis) blameMachine(e *episode, a *activity) bool {
	if a.granted < starved && d.Program.Quota > 0 && d.Program.Throttled >= e.Length()/2 {
		e.blame(cpuThrottling, byQuota, slices.Concat(a.background, a.longRequests), a.granted)
		return true
	}
	// A freeze shows only that one thread did not run. Samples, where there are any, must agree.
	const half = 0.5
	wasFrozen := a.frozen >= half && (!e.timeline.Sampled || a.granted < half)
	if a.granted >= barelyRan && !wasFrozen {
		return false
	}
	e.blame(cpuThrottling, byOtherProcesses, nil, min(a.granted, 1-a.frozen))
	if a.fillEveryProc(a.background, e.timeline.Procs) {
		e.holders = a.background
	}
	return true
}

// blameProgram picks the cause that had the largest share of the Ps, if any had enough.
func (d *diagnosis) blameProgram(e *episode, a *activity) {
	consider := func(rule *check, key any, holders []holder, share, least float64) {
		if share >= least && share > e.share {
			e.blame(rule, key, holders, share)
		}
	}
	stopper, pauses := largestGroup(a.pauses, bySite)
	if stopper != nil && stopper.Class.Capture && a.share(pauses) >= leastShare {
		return // the capture's own pause is no finding
	}
	consider(stopTheWorld, stopper, pauses, a.share(pauses), leastShare)
	consider(gcPressure, nil, a.collector, a.share(a.collector), leastCollectorShare)
	job, unpreemptible := largestGroup(a.unpreemptible, d.jobOf)
	consider(unpreemptibleCall, job, unpreemptible, a.share(unpreemptible), leastShare)

	waker, crowd := largestGroup(a.crowds, byWaker)
	if d.wakesCrowd[waker] {
		consider(wakeBurst, waker, crowd, a.share(crowd), leastShare)
	}
	runners := slices.Concat(a.background, a.longRequests)
	runnersAreTheCrowd := e.rule == wakeBurst && totalTime(crowd) >= totalTime(runners)/2
	if a.fillEveryProc(runners, e.timeline.Procs) && !runnersAreTheCrowd && e.rule != unpreemptibleCall {
		job, holders := largestGroup(runners, d.jobOf)
		consider(longRunner, job, holders, a.share(runners), leastShare)
	}
	if e.rule != nil {
		return
	}

	// A P that never ran may have been idle, or waiting for a lock of the runtime's, so only those that ran count.
	partOfProcsSeen := float64(len(a.procs)) / float64(e.timeline.Procs)
	keptBusy := e.timeline.Sampled || ratio(a.busy, e.Length()*time.Duration(e.timeline.Procs)) >= starved
	if a.granted < starved*partOfProcsSeen {
		e.blame(cpuThrottling, byOtherProcesses, nil, a.granted)
	} else if a.granted >= starved && keptBusy {
		consider(overload, nil, a.requests, a.share(a.requests), leastRequestShare)
	}
}

// fillEveryProc reports whether some computations left no P free for the requests.
func (a *activity) fillEveryProc(runners []holder, procs int) bool {
	const nearlyAll = 0.8
	// A goroutine that is given short jobs again and again never has a long run,
	// so it counts as long if its time in the episode adds up to twice the limit.
	long := slices.DeleteFunc(slices.Clone(runners), func(h holder) bool {
		return max(a.longestRun[h.goroutine], a.timeHere[h.goroutine]/2) < longBackground
	})
	manyShortOnes := a.granted >= starved && a.share(runners) >= nearlyAll && countGoroutines(runners) >= 2*procs
	return countGoroutines(long) >= procs || manyShortOnes
}

// jobOf names the work that a goroutine is a part of: its outermost function of the user's, or else its go statement.
func (d *diagnosis) jobOf(h holder) string {
	if frames := d.framesOf(h.site); len(frames) > 0 {
		return frames.Root().Func
	}
	return d.startLine(h).Func
}

// lastCycleStart returns the call that began the collection that an episode fell in, or nil.
func lastCycleStart(e *episode) (site *evidence.Site) {
	for _, p := range e.timeline.Pauses {
		if p.Began > e.Began+e.Length()/2 {
			break
		}
		if p.Starts && p.Site != nil {
			site = p.Site
		}
	}
	return site
}
