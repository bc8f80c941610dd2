package attribute

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A Cause is an object and the lines that use it: a channel's two ends, every
// caller of a mutex, a timer, or a go statement. Channels that form a pipeline
// are one cause, and so is all that a library does for one call.
type Cause struct {
	// Entries come with the most expensive first.
	Entries
	// Made holds the user's lines that made its channels, where the evidence shows them.
	Made []callstack.Frame
}

const (
	// An entry with fewer events than this, and no cost, must not tie two busy causes together.
	fewestEvents = 10
	// Only this many of the most expensive entries are compared in pairs. The rest are too cheap to matter.
	maxCompared = 400
	// A link between two entries is ignored if it carries less than minorPart of their events or their cost.
	minorPart = 0.1
	// A goroutine that is started for one job performs an operation at most this many
	// times. One that performs it more often is a stage of a pipeline.
	maxPassesPerJob = 8
)

// A joiner gathers entries, and the things that they share, into disjoint sets.
type joiner struct {
	*Bill
	parents map[any]any
	// events, shares and mainFamilies cache each entry's figures.
	events       map[*Entry]int64
	shares       map[*Entry]float64
	mainFamilies map[*Entry][]*Family
}

// root returns the member that stands for x's set.
func (j *joiner) root(x any) any {
	parent, ok := j.parents[x]
	if !ok {
		return x
	}
	j.parents[x] = j.root(parent)
	return j.parents[x]
}

func (j *joiner) join(x, y any) {
	x = j.root(x)
	y = j.root(y)
	if x != y {
		j.parents[x] = y
	}
}

// findCauses groups the entries into causes. Every entry starts alone, and each step merges those that it can show to
// belong together, so that one channel or lock gives one finding and not one for each of its lines.
func (b *Bill) findCauses() {
	j := &joiner{
		Bill: b, parents: map[any]any{},
		events: map[*Entry]int64{}, shares: map[*Entry]float64{}, mainFamilies: map[*Entry][]*Family{},
	}
	for _, e := range b.Entries {
		j.events[e] = e.Events()
		j.shares[e] = e.Share()
	}
	busy := b.Entries.Where(func(e *Entry) bool { return j.shares[e] > 0 || j.events[e] >= fewestEvents })
	j.joinByObject(busy)
	j.joinByWakeUp()
	j.joinByLine(busy)
	j.joinPairs(busy[:min(len(busy), maxCompared)])

	causes := map[any]*Cause{}
	shares := map[*Cause]float64{}
	for _, e := range b.Entries {
		cause := causes[j.root(e)]
		if cause == nil {
			cause = new(Cause)
			causes[j.root(e)] = cause
			b.Causes = append(b.Causes, cause)
		}
		cause.Entries = append(cause.Entries, e)
		shares[cause] += j.shares[e]
		if j.shares[e] > 0 {
			cause.noteChannels(e)
		}
	}
	for _, cause := range b.Causes {
		slices.SortFunc(cause.Made, func(x, y callstack.Frame) int {
			return cmp.Or(cmp.Compare(x.File, y.File), x.Line-y.Line)
		})
		cause.Made = slices.Compact(cause.Made)
	}
	slices.SortStableFunc(b.Causes, func(x, y *Cause) int { return cmp.Compare(shares[y], shares[x]) })
}

// noteChannels adds the user's lines that made the channels that an entry mostly uses.
func (c *Cause) noteChannels(e *Entry) {
	for _, o := range notable(e.objects) {
		if !o.made.User.IsZero() && o.made.Origin.IsZero() {
			c.Made = append(c.Made, o.made.User)
		}
	}
}

// joinByObject joins the users of each object, and the channels that form a pipeline.
func (j *joiner) joinByObject(entries Entries) {
	// A send continues a pipeline if at least this fraction of its sends come right after a receive from one channel.
	const leastForwarded = 0.25
	operations := map[object]float64{}
	for _, e := range entries {
		for o, weight := range e.objects {
			operations[o] += weight
		}
	}
	for _, e := range entries {
		for _, o := range notable(e.objects) {
			j.join(e, o)
		}
		for previous, forwarded := range e.sentAfter {
			items := operations[previous] / 2 // each is sent once and received once
			if float64(forwarded) >= leastForwarded*float64(e.Uses.Sent) && float64(forwarded) >= minorPart*items {
				j.join(e, previous)
			}
		}
	}
}

// joinByWakeUp joins a waiter and its usual waker, since the two are on one object.
func (j *joiner) joinByWakeUp() {
	type pair struct{ waiter, waker *Entry }
	wakeUps := map[pair]int64{}
	for _, f := range j.Flows {
		if f.To != nil && f.From != nil {
			wakeUps[pair{f.To, f.From}] += f.Count
		}
	}
	for p, count := range wakeUps {
		isOneLock := p.waiter.Op == goruntime.Lock && p.waker.Op == goruntime.Lock
		if isOneLock || float64(count) >= minorPart*float64(min(j.events[p.waiter], j.events[p.waker])) {
			j.join(p.waiter, p.waker)
		}
	}
}

// joinByLine joins all that is done for one line, apart from its waits on the outside world.
// A library's goroutine that now and then works for another line does not tie that line to its usual one.
func (j *joiner) joinByLine(entries Entries) {
	usual := map[Site]*Entry{}
	for _, e := range entries.Except(goruntime.Network, goruntime.Syscall, goruntime.Preempt, goruntime.Monitor) {
		operation := Site{Origin: e.Origin, Op: e.Op}
		if usual[operation] == nil && e.OnBehalf {
			usual[operation] = e // the most expensive comes first
		}
		if e.OnBehalf && j.shares[e] < minorPart*j.shares[usual[operation]] {
			j.join(e, usual[operation])
		} else if line := e.Line(); !line.IsZero() {
			j.join(e, callstack.Frame{File: line.File, Line: line.Line})
		}
	}
}

// joinPairs joins the entries that share no known object, but whose places and counts show that they go together.
func (j *joiner) joinPairs(entries Entries) {
	for _, e := range entries {
		j.mainFamilies[e] = e.mainFamilies()
	}
	for _, x := range entries {
		for _, y := range entries {
			if x != y && (j.serves(x, y) || j.isPartOfJob(x, y) || j.isNextStage(x, y)) {
				j.join(x, y)
			}
		}
	}
}

// serves reports whether x is there for the sake of y in the same function, as a timer is for a wait.
func (j *joiner) serves(x, y *Entry) bool {
	// A socket's deadline is set in another function of package net than the one that waits.
	isDeadline := y.Op == goruntime.Network && !x.OnBehalf
	inSameFunction := x.User.Func == y.User.Func && (x.At().Func == y.At().Func || isDeadline)
	if x.At().IsZero() || !inSameFunction {
		return false
	}
	switch x.Op {
	case goruntime.TimerArm, goruntime.TimerStop:
		waits := slices.Contains([]goruntime.Op{goruntime.Select, goruntime.Receive, goruntime.Network,
			goruntime.TimerArm}, y.Op)
		// A timer that costs far less than the wait is too rare to be the timeout of that wait.
		const leastTimerPart = minorPart / 2
		return waits && j.shares[x] >= leastTimerPart*j.shares[y]
	case goruntime.CondWait, goruntime.CondSignal:
		return y.Op == goruntime.Lock
	case goruntime.Lock:
		// They are a Lock and its Unlock, unless their mutexes are known, in which case joinByObject has decided.
		return y.Op == goruntime.Lock && len(x.objects) == 0
	case goruntime.Go:
		// Two go statements that run about equally often are taken to be in the same loop.
		const sameLoopFactor = 4
		return y.Op == goruntime.Go && withinFactor(j.events[x], j.events[y], sameLoopFactor)
	}
	return false
}

// isPartOfJob reports whether the goroutines of a go statement each perform an
// operation a few times at most, as they do to hand in a result.
func (j *joiner) isPartOfJob(start, e *Entry) bool {
	families := j.mainFamilies[e]
	if len(families) == 0 || slices.ContainsFunc(families, func(f *Family) bool { return f.Start != start }) {
		return false
	}
	handsIn := e.Op.IsChannel() || e.Op == goruntime.WaitGroup || start.Op == goruntime.TimerFire
	return handsIn && j.events[e] <= maxPassesPerJob*j.events[start] && j.shares[e] <= maxPassesPerJob*j.shares[start]
}

// isNextStage finds a pipeline where the evidence does not tell one channel from
// another. The same goroutines then receive at one entry and send at the other about as often.
func (j *joiner) isNextStage(in, out *Entry) bool {
	const (
		// With fewer events than this, an operation never waits, and only its cost shows how often it runs.
		strayEvents = 5
		// The receive and the send of one stage may differ by these factors in their cost, and in how often they wait.
		costFactor, waitFactor = 8, 20
	)
	receives := in.Op.IsChannel() && in.Op != goruntime.Send
	sends := out.Op.IsChannel() && out.Op != goruntime.Receive
	if j.hasUses || !receives || !sends {
		return false
	}
	sameGoroutines := slices.ContainsFunc(j.mainFamilies[in], func(f *Family) bool {
		return slices.Contains(j.mainFamilies[out], f)
	})
	if j.events[in] < strayEvents || j.events[out] < strayEvents {
		neitherWaits := j.events[in]+j.events[out] < strayEvents && out.Op == goruntime.Send
		return (sameGoroutines || neitherWaits) && withinFactor(j.shares[in], j.shares[out], costFactor)
	}
	isTicker := in.Waited(evidence.Timer).Count > j.events[in]/2
	return sameGoroutines && !isTicker && withinFactor(j.events[in], j.events[out], waitFactor)
}

// withinFactor reports whether both values are positive, and neither is more than factor times the other.
func withinFactor[T int64 | float64](x, y, factor T) bool {
	return x > 0 && y > 0 && max(x, y) <= factor*min(x, y)
}
