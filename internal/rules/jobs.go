package rules

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
)

// jobs describes the goroutines that a cause's go statements start.
type jobs struct {
	starts attribute.Entries
	// waits counts how often they blocked, other than for a lock.
	created, waits int64
	lives          exectrace.Histogram
	// outside is their waiting for the network or a clock.
	outside exectrace.Waiting
}

func (s *Subject) jobsOf(cause *attribute.Cause) (j jobs) {
	all := cause.Only(goruntime.Go)
	j.starts = all.Where(func(e *attribute.Entry) bool { return e.Charges.Share() >= all.Share()/20 })
	for _, e := range j.starts {
		j.lives.Merge(&e.Lives)
	}
	j.created = j.starts.Waits(exectrace.Created).Count
	for _, f := range s.Flows {
		if f.Kind <= exectrace.Polled && f.To != nil && f.Op != goruntime.Lock && slices.Contains(j.starts, f.Waiter.Start) {
			if j.waits += f.Count; f.Kind != exectrace.Woken || s.isProtocol(f.To) {
				j.outside.Add(f.Waiting)
			}
		}
	}
	return j
}

// areTiny is false for goroutines that mostly live on, and for those that wait so often that they are stages, not jobs.
func (j jobs) areTiny() bool {
	return 20*j.lives.Count > j.created && j.lives.Median() <= tiny && j.waits <= 4*j.created
}

// overlapWaits reports whether the goroutines are there to wait side by side. Done inline, their waits would add up.
func (j jobs) overlapWaits() bool {
	return 2*j.outside.Ended > j.created && j.outside.Time > tiny*time.Duration(j.outside.Ended)
}

// growthDominates reports whether growing the goroutines' stacks costs clearly more than all else about them.
func growthDominates(cause *attribute.Cause) bool {
	return cause.Only(goruntime.StackGrowth).Share() > 1.3*cause.Except(goruntime.StackGrowth).Share()
}
