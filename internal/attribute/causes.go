package attribute

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
)

// A Cause is an object and the lines that use it: a channel's two ends, every
// caller of a mutex, a timer, or a go statement. Objects that the same items
// pass through are one cause, and so is all that a library does for one call.
type Cause struct {
	// Entries are in order of cost.
	Entries
	// Made holds the user's lines that made its channels, where the probe saw that.
	Made []callstack.Frame
}

// A joiner gathers entries, and the things that they share, into disjoint sets.
type joiner struct {
	*Bill
	parents map[any]any
	// events and shares cache each entry's figures.
	events map[*Entry]int64
	shares map[*Entry]float64
}

func (j *joiner) root(x any) any {
	if parent, ok := j.parents[x]; ok {
		j.parents[x] = j.root(parent)
		return j.parents[x]
	}
	return x
}

func (j *joiner) join(x, y any) {
	if x, y = j.root(x), j.root(y); x != y {
		j.parents[x] = y
	}
}

func (b *Bill) findCauses() {
	j := &joiner{b, map[any]any{}, map[*Entry]int64{}, map[*Entry]float64{}}
	for _, e := range b.Entries {
		j.events[e], j.shares[e] = e.Events(), e.Charges.Share()
	}
	// An entry that is both rare and cheap must not tie two busy causes together.
	busy := b.Entries.Where(func(e *Entry) bool { return j.shares[e] > 0 || j.events[e] >= 10 })
	j.joinByObject(busy)
	j.joinByWakeUp()
	j.joinByLine(busy)
	const maxCompared = 400 // the rest are too cheap to matter
	compared := busy[:min(len(busy), maxCompared)]
	families := map[*Entry][]*Family{}
	for _, e := range compared {
		families[e] = e.mainFamilies()
	}
	for _, x := range compared {
		for _, y := range compared {
			if x != y && (j.isBeside(x, y) || j.isPartOfJob(x, y, families[y]) || j.isNextStage(x, y, families[x], families[y])) {
				j.join(x, y)
			}
		}
	}
	causes := map[any]*Cause{}
	for _, e := range b.Entries {
		c := causes[j.root(e)]
		if c == nil {
			c = new(Cause)
			causes[j.root(e)], b.Causes = c, append(b.Causes, c)
		}
		c.Entries = append(c.Entries, e)
		for _, o := range notable(e.objects) {
			if made := o.made.User; !made.IsZero() && o.made.Origin.IsZero() && j.shares[e] > 0 && !slices.Contains(c.Made, made) {
				c.Made = append(c.Made, made)
			}
		}
		slices.SortFunc(c.Made, func(x, y callstack.Frame) int { return cmp.Or(cmp.Compare(x.File, y.File), x.Line-y.Line) })
	}
	slices.SortStableFunc(b.Causes, func(x, y *Cause) int { return cmp.Compare(y.Share(), x.Share()) })
}

// joinByObject joins the users of each object, and the channels that items go from one to the next of.
func (j *joiner) joinByObject(entries Entries) {
	traffic := map[object]float64{}
	for _, e := range entries {
		for o, weight := range e.objects {
			traffic[o] += weight
		}
	}
	for _, e := range entries {
		delete(e.objects, object{})
		for _, o := range notable(e.objects) {
			j.join(e, o)
		}
		for from, n := range e.Uses.after {
			// A channel's traffic counts each item twice.
			if from != (object{}) && 4*n >= e.Uses.Sent && 20*float64(n) >= traffic[from] {
				j.join(e, from)
			}
		}
	}
}

// joinByWakeUp joins a waiter and its waker, since the two are on one object.
func (j *joiner) joinByWakeUp() {
	between := map[[2]*Entry]int64{}
	for _, f := range j.Flows {
		if f.To != nil && f.From != nil {
			between[[2]*Entry{f.To, f.From}] += f.Count
		}
	}
	for pair, count := range between {
		to, from := pair[0], pair[1]
		if to.Op == goruntime.Lock && from.Op == goruntime.Lock || 10*count >= min(j.events[to], j.events[from]) {
			j.join(to, from)
		}
	}
}

// joinByLine joins all that is done for one line, but for its waits on the outside world.
// A library's goroutine that now and then works for another line does not tie that line to its usual one.
func (j *joiner) joinByLine(entries Entries) {
	usual := map[Site]*Entry{}
	for _, e := range entries.Except(goruntime.Network, goruntime.Syscall, goruntime.Preempt, goruntime.Monitor) {
		operation := Site{Origin: e.Origin, Op: e.Op}
		if usual[operation] == nil && e.Remote {
			usual[operation] = e // the dearest comes first
		}
		if main := usual[operation]; e.Remote && 10*j.shares[e] < j.shares[main] {
			j.join(e, main)
		} else if line := e.Line(); !line.IsZero() {
			j.join(e, callstack.Frame{File: line.File, Line: line.Line})
		}
	}
}

// isBeside reports whether two operations in one function serve each other, as
// a timer does a wait, and a lock its Cond.
func (j *joiner) isBeside(x, y *Entry) bool {
	if x.User.Func != y.User.Func || x.At().Func != y.At().Func && (y.Op != goruntime.Network || x.Remote) || x.At().IsZero() {
		return false
	}
	switch x.Op {
	case goruntime.TimerArm, goruntime.TimerStop:
		waits := slices.Contains([]goruntime.Op{goruntime.Select, goruntime.Receive, goruntime.Network, goruntime.TimerArm}, y.Op)
		return waits && j.shares[x] >= j.shares[y]/20
	case goruntime.CondWait, goruntime.CondSignal:
		return y.Op == goruntime.Lock
	case goruntime.Lock: // a Lock and its Unlock, unless the probe saw them to be of different mutexes
		return y.Op == goruntime.Lock && len(x.objects) == 0
	case goruntime.Go:
		return y.Op == goruntime.Go && alike(j.events[x], j.events[y], 4)
	}
	return false
}

// isPartOfJob reports whether the goroutines of a go statement each pass an
// operation a few times at most, as they do to hand in a result.
func (j *joiner) isPartOfJob(start, e *Entry, families []*Family) bool {
	inside := len(families) > 0 && !slices.ContainsFunc(families, func(f *Family) bool { return f.Start != start })
	return inside && (e.Op.IsChannel() || e.Op == goruntime.WaitGroup || start.Op == goruntime.TimerFire) &&
		j.events[e] <= 8*j.events[start] && j.shares[e] <= 8*j.shares[start]
}

// isNextStage stands in for joinByObject where channels have no identity. The
// same goroutines then receive and send about as often.
func (j *joiner) isNextStage(in, out *Entry, inFamilies, outFamilies []*Family) bool {
	if len(j.Evidence.Recordings) > 0 && len(j.Evidence.Recordings[0].Uses) > 0 || !in.Op.IsChannel() || !out.Op.IsChannel() || in.Op == goruntime.Send || out.Op == goruntime.Receive {
		return false
	}
	shared := slices.ContainsFunc(inFamilies, func(f *Family) bool { return slices.Contains(outFamilies, f) })
	const stray = 5
	if j.events[in] < stray || j.events[out] < stray { // an operation that never waits is in no trace
		return (shared || j.events[in]+j.events[out] < stray && out.Op == goruntime.Send) && alike(j.shares[in], j.shares[out], 8)
	}
	paced := Entries{in}.Waits(exectrace.Timer).Count > j.events[in]/2
	return shared && !paced && alike(j.events[in], j.events[out], 20)
}

func alike[T int64 | float64](x, y, factor T) bool {
	return x > 0 && y > 0 && max(x, y) <= factor*min(x, y)
}
