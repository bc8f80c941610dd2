package attribute

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A Flow is one way in which goroutines became ready, and what followed.
type Flow struct {
	evidence.Flow
	// To is where the goroutine waited or was started, and From where it was readied or its timer was set.
	// Either is nil if it is unknown, or is the runtime's own business.
	To, From *Entry
	// Waker is nil unless a goroutine did the waking or starting.
	Waiter, Waker *Family

	// poolRates says how many events a second the flow contributes to each pool.
	poolRates [goruntime.NumPools]float64
}

// sumFlows adds up the segments' flows. The busiest comes first.
func (b *Bill) sumFlows(watched evidence.Segments) {
	// standsFor is the weight of a segment's rates of events. A trace of a busy phase is cut short, yet it
	// represents as much of the run as any other, so a segment that saw every event counts as a second at least.
	standsFor := func(s *evidence.Segment) time.Duration {
		if s.Counting == evidence.Every {
			return max(s.Length(), s.Watched, time.Second)
		}
		return max(s.Length(), s.Watched)
	}
	var total time.Duration
	for _, s := range watched {
		total += standsFor(s)
		b.Watched += s.Watched
		b.Counting = max(b.Counting, s.Counting)
	}
	flows := map[evidence.Edge]*Flow{}
	for _, s := range watched {
		perSecond := float64(standsFor(s)) / float64(total) / max(s.Watched, time.Millisecond).Seconds()
		for i := range s.Flows {
			part := &s.Flows[i]
			f := flows[part.Edge]
			if f == nil {
				f = &Flow{Flow: evidence.Flow{Edge: part.Edge}}
				flows[part.Edge] = f
				b.Flows = append(b.Flows, f)
			}
			f.Add(&part.Stats)
			f.addPoolRates(&part.Stats, perSecond)
		}
	}
	slices.SortStableFunc(b.Flows, func(x, y *Flow) int { return cmp.Compare(y.Count, x.Count) })
}

// placeFlows ties each flow to its families and its entries.
func (b *Bill) placeFlows() {
	for _, f := range b.Flows {
		f.Waiter = b.FamilyOf(f.Family)
		if f.By != nil && (f.Kind == evidence.Woken || f.Kind == evidence.Created && !f.Family.ByTimer) {
			f.Waker = b.FamilyOf(f.ByFamily)
		}
		if f.Family.IsSystem() {
			continue
		}
		f.To = b.waitEntry(f)
		if f.To == nil {
			continue
		}
		f.To.Waits = append(f.To.Waits, f)
		f.From = b.wakeEntry(f)
		if f.From != nil {
			f.From.Wakes = append(f.From.Wakes, f)
		}
	}
}

// waitEntry returns the entry at which a flow's goroutines waited or were started, or nil.
func (b *Bill) waitEntry(f *Flow) *Entry {
	if f.Kind == evidence.Created {
		return b.startOf(f.Family)
	}
	if !f.At.IsProgram() {
		return nil
	}
	return b.entryAt(f.Op, f.At, b.behalfOf(f.At, f.Waiter))
}

// wakeEntry returns the entry of the operation or the timer that ended a flow's waits, or nil.
func (b *Bill) wakeEntry(f *Flow) *Entry {
	switch {
	case f.Kind == evidence.Created || !f.By.IsProgram() || f.ByFamily.IsSystem():
		return nil
	case f.Kind == evidence.Timer:
		return b.timerEntry(f.By)
	case f.By.Op == goruntime.TimerFire && f.Waker != nil && f.Waker.Start != nil:
		return f.Waker.Start // a context's deadline has passed
	case f.By.Op == goruntime.NoOp && f.Op.IsChannel():
		return b.entryAt(goruntime.Close, f.By, b.behalfOf(f.By, f.Waker)) // a trace leaves out the frame of close
	}
	return b.entryAt(cmp.Or(f.By.Op, goruntime.OtherWait), f.By, b.behalfOf(f.By, f.Waker))
}

// recordedEntry returns the entry of a site for which the probe recorded the user's line, so that nothing need be
// inferred. It returns nil for a site in the garbage collector or in schedtax's own code.
func (b *Bill) recordedEntry(op goruntime.Op, site *evidence.Site) *Entry {
	if !site.IsProgram() {
		return nil
	}
	return b.entryAt(cmp.Or(op, site.Op, goruntime.OtherWait), site, b.behalfOf(site, nil))
}

// timerEntry returns the entry that pays when a timer that was set at a site fires. A sleep pays for its own.
func (b *Bill) timerEntry(setAt *evidence.Site) *Entry {
	if setAt.Op == goruntime.Sleep {
		return b.recordedEntry(goruntime.Sleep, setAt)
	}
	return b.recordedEntry(goruntime.TimerFire, setAt)
}

// addOperations gives the entries their counts of operations, and the lives of the goroutines that they start.
func (b *Bill) addOperations(watched evidence.Segments) {
	for _, s := range watched {
		for _, use := range s.Uses {
			b.addUse(use)
		}
		for i := range s.Lives {
			lives := &s.Lives[i]
			if lives.Ran.Count == 0 || lives.Family.IsSystem() {
				continue
			}
			if start := b.startOf(lives.Family); start != nil {
				start.Lives.Merge(&lives.Ran)
			}
		}
		b.Stops = append(b.Stops, s.Stops...)
	}
}

func (b *Bill) addUse(use evidence.Use) {
	e := b.recordedEntry(goruntime.NoOp, use.Site)
	if e == nil {
		return
	}
	b.hasUses = true
	switch use.Outcome {
	case evidence.Sent:
		e.Uses.Sent += use.Count
	case evidence.Received:
		e.Uses.Received += use.Count
	case evidence.Closed:
		e.Uses.Closed += use.Count
	case evidence.Missed:
		e.Uses.Missed += use.Count
	case evidence.Armed:
		e.Uses.Armed += use.Count
	}
	if use.Outcome != evidence.Sent && use.Outcome != evidence.Received {
		return
	}
	if use.IsSignal {
		e.Uses.Signals += use.Count
	}
	if channel, known := b.channelMadeAt(use.Channel); known {
		e.objects[channel] += float64(use.Count)
	}
	if previous, known := b.channelMadeAt(use.After); known {
		e.sentAfter[previous] += use.Count
	}
}

// channelMadeAt returns the object that stands for all the channels that are made at a site.
func (b *Bill) channelMadeAt(site *evidence.Site) (channel object, known bool) {
	e := b.recordedEntry(goruntime.OtherWait, site)
	if e == nil {
		return object{}, false
	}
	return object{made: e.Site}, true
}
