package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var goroutineLeak = Rule{
	Name: "goroutine-leak", Summary: "ever more goroutines that keep waking",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		total := cause.Share()
		for _, e := range cause.Only(goruntime.Sleep, goruntime.Select, goruntime.Receive, goruntime.CondWait) {
			if len(e.Waits) == 0 || e.Share() < fairPart*total {
				continue
			}
			family := slices.MaxFunc(e.Waits, func(x, y *attribute.Flow) int {
				return cmp.Compare(x.Count, y.Count)
			}).Waiter
			if growth, leaking := GrowthOf(family); leaking && s.onlyIdles(family) {
				return s.leak(cause, e, family, growth)
			}
		}
		return nil
	},
}

func (s *Subject) leak(cause *attribute.Cause, wait *attribute.Entry, family *attribute.Family, growth Growth) *Finding {
	f := s.finding(wait.Site, "goroutines that wait here never end, and ever more of them keep waking")
	if start := family.Start; start != nil && !start.User.IsZero() {
		f.Site = start.Site
		f.Headline = "goroutines started here never end, and ever more of them keep waking"
		f.plan.Remove(saving.Some, start.Charges)
	}
	f.AddMeasured("their number rose from about %s to %s in %s; %s",
		units.Number(float64(growth.First.Alive)), units.Number(float64(growth.Peak.Alive)),
		units.Duration(growth.Length()), s.counted(wait.Events(), "wake-ups"))
	f.AddNote("the cost grows for as long as the program runs; ignore this if the load was rising all through the capture")
	f.Remedy = "give each goroutine a way to end (a context or a done channel, and Stop its ticker), " +
		"and use it when its owner is finished"
	f.callerRemedy = "each of these starts a goroutine: close or release it when you are done with it, " +
		"or make one and share it"

	theirWork := s.Charges.Where(func(c *attribute.Charge) bool { return c.Family == family && c.Pool == goruntime.NoPool })
	f.plan.Remove(saving.NearlyAll, cause.Charges())
	f.plan.Remove(saving.NearlyAll, theirWork)
	// Their stacks are scanned on every cycle, and their waking pushes other work out of the caches.
	f.plan.Remove(saving.Some, s.collector())
	f.plan.Remove(saving.Some, s.monitor())
	f.plan.Remove(saving.Little.Times(cause.Share()), s.Charges.In(report.Work))
	return f
}

// onlyIdles reports whether a family's goroutines just tick, or wake only to
// wait again. Those that take and pass on work are a pool or a pipeline growing.
func (s *Subject) onlyIdles(family *attribute.Family) bool {
	var waits, idle int64
	for _, f := range s.Flows {
		if f.Waiter != family || !f.Kind.IsWakeUp() || f.Op == goruntime.Lock {
			continue
		}
		waits += f.Count
		if f.Kind == evidence.Timer {
			idle += f.Count
		} else if f.Run.Median() <= brief {
			idle += f.Futile
		}
	}
	return ratio(idle, waits) >= mostly
}

// A Growth is a family's first count of goroutines, and its highest.
type Growth struct{ First, Peak attribute.Headcount }

// Length returns how long the growth took.
func (g Growth) Length() time.Duration { return g.Peak.At - g.First.At }

// Added returns how many goroutines were added.
func (g Growth) Added() int64 { return g.Peak.Alive - g.First.Alive }

// GrowthOf tells a leak from a ramp-up. A leak is still growing late in the capture, at a pace like its earlier one.
func GrowthOf(family *attribute.Family) (g Growth, leaking bool) {
	const (
		// It takes three counts to see a pace, and a rise of this many to tell it from noise.
		fewestCounts, leastAdded = 3, 50
		// Leaked goroutines never end, so a count that falls below this part of the one before rules out a leak.
		deepestFall = 0.8
		// The second half of the rise must go at slowestPace of the mean pace or faster. If it holds
		// oneJump of the growth or more, that was a single late jump and not a leak.
		slowestPace, oneJump = 0.3, 0.95
	)
	counts := family.Population
	if len(counts) < fewestCounts {
		return g, false
	}
	g.First = counts[0]
	g.Peak = slices.MaxFunc(counts, func(a, b attribute.Headcount) int { return cmp.Compare(a.Alive, b.Alive) })
	watched := counts[len(counts)-1].At - g.First.At
	if g.Added() < leastAdded || g.Length() == 0 || g.Length() < watched/2 {
		return g, false
	}
	for i := 1; i < len(counts) && counts[i].At <= g.Peak.At; i++ {
		if float64(counts[i].Alive) < deepestFall*float64(counts[i-1].Alive) {
			return g, false
		}
	}
	halfway := g.First.At + g.Length()/2
	middle := slices.MinFunc(counts[1:], func(a, b attribute.Headcount) int {
		return cmp.Compare((a.At - halfway).Abs(), (b.At - halfway).Abs())
	})
	lateGrowth := ratio(g.Peak.Alive-middle.Alive, g.Added())
	lateTime := ratio(g.Peak.At-middle.At, g.Length())
	return g, middle.At < g.Peak.At && lateGrowth >= slowestPace*lateTime && lateGrowth < oneJump
}
