package delay

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/delay/timeline"
)

// The limits by which an episode is blamed. Each share is of the CPU time that the process got in it.
const (
	// The rest of an episode may be requests catching up, so a cause need not fill it.
	leastShare = 0.2
	// The collector takes a quarter of the Ps whenever it runs, and that alone holds nobody up.
	leastGCShare = 0.4
	// A process that got less than this part of its CPUs was starved, and one that got less than barelyRan can be blamed for nothing.
	starved, barelyRan = 0.7, 0.3
	// A goroutine that ran this long is a long runner, if it is background work, or if it serves a request.
	longChore, longRequest = 3 * time.Millisecond, 12 * time.Millisecond
	// A crowd has at least this many goroutines for each P, and each of them runs for less than longestInCrowd.
	crowdPerProc, longestInCrowd = 3, 30 * time.Millisecond
)

// A scene is what went on during one episode.
type scene struct {
	// got is the part of the CPUs that the process could have used and did, and frozen the part of the time when it was not run at all.
	got, frozen float64
	// busy is the time of all the Ps, with each counted as held during a pause.
	busy                                       time.Duration
	pauses, gc, chores, requests, longRequests []holder
	// crowds holds the turns of goroutines that were woken as one of many, each under the site that did it.
	crowds []holder
	// ran is the longest that each goroutine had run at a stretch, and had is its time in this episode.
	ran, had map[uint64]time.Duration
	// procs holds those that were seen to run.
	procs map[int]bool
}

// A view finds what a timeline holds in a span.
type view struct {
	*timeline.Timeline
	turns   func(timeline.Span) []timeline.Turn
	pauses  func(timeline.Span) []timeline.Pause
	freezes func(timeline.Span) []timeline.Span
}

func newView(t *timeline.Timeline) view {
	return view{t, overlapping(t.Turns), overlapping(t.Pauses), overlapping(t.Freezes)}
}

func (d *diagnosis) observe(v view, span timeline.Span) *scene {
	s := &scene{got: 1, frozen: covered(span, v.freezes(span)), ran: map[uint64]time.Duration{}, had: map[uint64]time.Duration{}, procs: map[int]bool{}}
	turns, pauses := v.turns(span), v.pauses(span)
	var used, paused time.Duration
	for _, p := range pauses {
		paused += p.Overlap(span)
		if h := (holder{Duration: p.Overlap(span) * time.Duration(v.Procs), site: p.Site}); p.Collecting {
			s.gc = append(s.gc, h)
		} else {
			s.pauses = append(s.pauses, h)
		}
	}
	s.busy = paused * time.Duration(v.Procs)
	for _, turn := range turns {
		s.ran[turn.Goroutine] = max(s.ran[turn.Goroutine], turn.Ran)
		s.had[turn.Goroutine] += min(turn.Overlap(span), timeline.SlowRun)
		if turn.Proc >= 0 {
			s.procs[turn.Proc] = true
		}
	}
	for _, turn := range turns {
		h := holder{Duration: turn.Overlap(span), site: turn.Stack, born: turn.Born, root: turn.Root, goroutine: turn.Goroutine}
		used += h.Duration
		if len(pauses) > 0 {
			h.Duration -= time.Duration(float64(h.Duration) * covered(turn.Span, v.pauses(turn.Span)))
		}
		s.busy += h.Duration
		switch request := d.isRequest(turn.Errand); {
		case turn.Collecting:
			s.gc = append(s.gc, h)
			continue
		case turn.Goroutine == 0 || h.Duration <= 0 || turn.Stack != nil && isCaptures(turn.Stack.Stack):
			continue
		case !request:
			s.chores = append(s.chores, h)
		case s.ran[turn.Goroutine] >= longRequest:
			s.longRequests = append(s.longRequests, h)
		default:
			s.requests = append(s.requests, h)
		}
		if turn.By != nil && (!d.isRequest(turn.Errand) || d.fansOut(turn)) {
			h.site, h.position = turn.By, turn.Position
			s.crowds = append(s.crowds, h)
		}
	}
	if v.Sampled {
		cores := min(v.Procs, cmp.Or(d.Evidence.Program.CPUs, v.Procs))
		s.got = ratio(used, (span.Length()-paused)*time.Duration(cores)+paused)
	}
	return s
}

// fansOut tells a request that starts a crowd from a loop that is catching up on requests.
func (d *diagnosis) fansOut(turn timeline.Turn) bool {
	const smallCrowd = 16
	accepts := turn.Root.Stack.Has("internal/poll.(*FD).Accept")
	return turn.Position >= smallCrowd && !d.Owners.NearestUser(turn.By.Stack).IsZero() && (turn.Hops > 1 || isSocket(turn.Root) && !accepts)
}

// blameProcs explains the episodes in which requests waited for a P.
func (d *diagnosis) blameProcs(v view, episodes []*episode) {
	scenes := make([]*scene, len(episodes))
	for i, e := range episodes {
		scenes[i] = d.observe(v, e.Span)
		// A short episode shows only a part of a crowd, so a line is known for one by its largest.
		if by, crowd := largestGroup(scenes[i].crowds, bySite); countGoroutines(crowd) >= crowdPerProc*v.Procs {
			d.crowded[by] = d.crowded[by] || scenes[i].cameAtOnce(crowd, v.Procs)
		}
	}
	for i, e := range episodes {
		d.blame(e, scenes[i])
	}
}

// cameAtOnce tells a crowd from long computations, which may be many, but started a few at a time.
func (s *scene) cameAtOnce(crowd []holder, procs int) bool {
	var ran time.Duration
	var last int
	for _, h := range crowd {
		ran, last = ran+s.ran[h.goroutine], max(last, int(h.position))
	}
	if last > 0 && last < crowdPerProc*procs {
		return ran/time.Duration(len(crowd)) < longChore
	}
	return ran/time.Duration(len(crowd)) < longestInCrowd
}

func bySite(h holder) *timeline.Site { return h.site }

func (d *diagnosis) blame(e *episode, s *scene) {
	program, sampled := d.Evidence.Program, e.in.Sampled
	if s.got < starved && program.Quota > 0 && program.Throttled >= e.Length()/2 {
		e.rule, e.key, e.held, e.share = cpuThrottling, byQuota, slices.Concat(s.chores, s.longRequests), s.got
		return
	}
	if s.got < barelyRan || s.frozen >= 0.5 && (!sampled || s.got < 0.5) {
		e.rule, e.key, e.share = cpuThrottling, byOthers, min(s.got, 1-s.frozen)
		if s.holdEveryProc(s.chores, e.in.Procs) {
			e.held = s.chores
		}
		return
	}
	consider := func(rule *Rule, key any, held []holder, share, least float64) {
		if share >= least && share > e.share {
			e.rule, e.key, e.held, e.share = rule, key, held, share
		}
	}
	site, pauses := largestGroup(s.pauses, bySite)
	if consider(stopTheWorld, site, pauses, ratio(total(pauses), s.busy), leastShare); site != nil && e.rule != nil && isCaptures(site.Stack) {
		e.rule = nil
		return
	}
	consider(gcPressure, nil, s.gc, ratio(total(s.gc), s.busy), leastGCShare)
	by, crowd := largestGroup(s.crowds, bySite)
	if d.crowded[by] {
		consider(wakeBurst, by, crowd, ratio(total(crowd), s.busy), leastShare)
	}
	if runners := slices.Concat(s.chores, s.longRequests); s.holdEveryProc(runners, e.in.Procs) && (e.rule != wakeBurst || total(crowd) < total(runners)/2) {
		job, held := largestGroup(runners, d.job)
		consider(longRunner, job, held, ratio(total(runners), s.busy), leastShare)
	}
	switch {
	case e.rule != nil:
	// A P that never ran may have been idle, or waiting for a lock of the runtime's.
	case s.got < starved*float64(len(s.procs))/float64(e.in.Procs):
		e.rule, e.key, e.share = cpuThrottling, byOthers, s.got
	case s.got >= starved && (sampled || ratio(s.busy, e.Length()*time.Duration(e.in.Procs)) >= starved):
		consider(overload, nil, s.requests, ratio(total(s.requests), s.busy), 0.4)
	}
}

// holdEveryProc is false of background work that leaves a P free.
func (s *scene) holdEveryProc(runners []holder, procs int) bool {
	long := slices.DeleteFunc(slices.Clone(runners), func(h holder) bool { return max(s.ran[h.goroutine], s.had[h.goroutine]/2) < longChore })
	return countGoroutines(long) >= procs || s.got >= starved && ratio(total(runners), s.busy) >= 0.8 && countGoroutines(runners) >= 2*procs
}

// job names the work that a goroutine is a part of: its outermost function of the user's, or else its go statement.
func (d *diagnosis) job(h holder) string {
	if frames := d.userFrames(h.site); len(frames) > 0 {
		return frames.Root().Func
	}
	return d.line(h.born).Func
}
