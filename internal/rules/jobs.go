package rules

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// jobs describes the goroutines that a cause's go statements start.
type jobs struct {
	starts attribute.Entries
	// created counts them, and waits how often they blocked, other than for a lock.
	created, waits int64
	// lives holds the running times of those that have ended.
	lives evidence.Histogram
	// outside is their waiting for the network or a clock.
	outside evidence.Waiting
	// untilClose is the time that they waited for a channel to be closed.
	untilClose time.Duration
}

func (s *Subject) jobsOf(cause *attribute.Cause) (j jobs) {
	all := cause.Only(goruntime.Go)
	if len(all) == 0 {
		return j
	}
	total := all.Share()
	j.starts = all.Where(func(e *attribute.Entry) bool { return e.Share() >= fairPart/2*total })
	for _, e := range j.starts {
		j.lives.Merge(&e.Lives)
	}
	j.created = j.starts.Waits(evidence.Created).Count
	for _, f := range s.Flows {
		if !f.Kind.IsWakeUp() || f.To == nil || f.Op == goruntime.Lock || !slices.Contains(j.starts, f.Waiter.Start) {
			continue
		}
		j.waits += f.Count
		if f.Kind != evidence.Woken || s.isProtocol(f.To) {
			j.outside.Add(f.Waiting)
		}
		if f.From != nil && f.From.Op == goruntime.Close {
			j.untilClose += f.Waiting.Time
		}
	}
	return j
}

// areTiny reports whether the goroutines do very little and then end. It is false for those that mostly
// live on, and for those that wait so often that they are stages of a pipeline.
func (j jobs) areTiny() bool {
	// A short window sees the end of only a few of the goroutines whose start it saw.
	const leastEnded = 0.05
	seenToEnd := float64(j.lives.Count) > leastEnded*float64(j.created)
	return seenToEnd && j.lives.Median() <= tiny && j.waits <= outnumbers*j.created && !j.standBy()
}

// standBy reports whether the goroutines spend a long life waiting for a signal, as one for each connection does.
// They run only briefly, but they are not jobs that could be done inline.
func (j jobs) standBy() bool {
	const longWait = 500 * time.Millisecond
	return j.created > 0 && j.untilClose/time.Duration(j.created) > longWait
}

// overlapWaits reports whether the goroutines are there to wait side by side. Done inline, their waits would add up.
func (j jobs) overlapWaits() bool {
	return 2*j.outside.Ended > j.created && j.outside.Time > tiny*time.Duration(j.outside.Ended)
}

// growthDominates reports whether growing the goroutines' stacks costs clearly more than all else about them.
func growthDominates(cause *attribute.Cause) bool {
	const clearlyMore = 1.3
	return cause.Only(goruntime.StackGrowth).Share() > clearlyMore*cause.Except(goruntime.StackGrowth).Share()
}
