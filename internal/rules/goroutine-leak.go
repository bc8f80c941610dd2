package rules

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var goroutineLeak = Rule{
	Name: "goroutine-leak", Summary: "ever more goroutines that keep waking",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		for _, e := range cause.Only(goruntime.Sleep, goruntime.Select, goruntime.Receive, goruntime.CondWait) {
			if len(e.Waits) == 0 || e.Charges.Share() < cause.Share()/10 {
				continue
			}
			family := slices.MaxFunc(e.Waits, func(x, y *attribute.Flow) int { return cmp.Compare(x.Count, y.Count) }).Waiter
			if first, peak, ok := Growth(family); ok && s.onlyIdles(family) {
				return s.leakOf(cause, e, family, first, peak)
			}
		}
		return nil
	},
}

func (s *Subject) leakOf(cause *attribute.Cause, wait *attribute.Entry, family *attribute.Family, first, peak attribute.Headcount) *Finding {
	f := s.finding(wait.Site, "goroutines that wait here never end, and ever more of them keep waking")
	if start := family.Start; start != nil && !start.User.IsZero() {
		f.Site, f.Headline = start.Site, "goroutines started here never end, and ever more of them keep waking"
		f.plan.Remove(saving.Some, start.Charges)
	}
	f.measured("their number rose from about %s to %s in %s; %s", units.Number(float64(max(first.Alive, 0))), units.Number(float64(peak.Alive)),
		units.Duration(peak.At-first.At), s.seen(wait.Events(), "wake-ups"))
	f.note("the cost grows for as long as the program runs; ignore this if the load was rising all through the capture")
	f.Remedy = "give each goroutine a way to end (a context or a done channel, and Stop its ticker), and use it when its owner is finished"
	f.forCaller = "each of these starts a goroutine: close or release it when you are done with it, or make one and share it"
	// Their stacks are scanned on every cycle, and cannot be reused.
	theirs := s.Charges.Where(func(c *attribute.Charge) bool { return c.Family == family && c.Pool == goruntime.NoPool })
	f.plan.Remove(saving.NearlyAll, cause.Charges()).Remove(saving.NearlyAll, theirs).Remove(saving.Some, s.Charges.In(report.GC)).
		Remove(saving.Some, s.monitor()).Remove(saving.Little.Times(cause.Share()), s.Charges.In(report.Work))
	return f
}

// onlyIdles reports whether a family's goroutines just tick, or wake only to
// wait again. Those that take and pass on work are a pool or a pipeline growing.
func (s *Subject) onlyIdles(family *attribute.Family) bool {
	var waits, idle int64
	for _, f := range s.Flows {
		if f.Waiter != family || f.Kind > exectrace.Polled || f.Op == goruntime.Lock {
			continue
		}
		if waits += f.Count; f.Kind == exectrace.Timer {
			idle += f.Count
		} else if f.Run.Median() <= brief {
			idle += f.Futile
		}
	}
	return ratio(idle, waits) >= mostly
}

// Growth tells a leak from a ramp-up: a leak is still growing late in the capture, at a pace like its earlier one.
func Growth(family *attribute.Family) (first, peak attribute.Headcount, leaking bool) {
	const leastGrowth = 50
	counts := family.Population
	if len(counts) < 3 {
		return first, peak, false
	}
	first, peak = counts[0], slices.MaxFunc(counts, func(a, b attribute.Headcount) int { return cmp.Compare(a.Alive, b.Alive) })
	if peak.Alive-first.Alive < leastGrowth || peak.At-first.At < (counts[len(counts)-1].At-first.At)/2 || peak.At == first.At {
		return first, peak, false
	}
	for i := 1; i < len(counts) && counts[i].At <= peak.At; i++ {
		if 10*counts[i].Alive < 8*counts[i-1].Alive {
			return first, peak, false
		}
	}
	halfway := (first.At + peak.At) / 2
	middle := slices.MinFunc(counts[1:], func(a, b attribute.Headcount) int { return cmp.Compare((a.At - halfway).Abs(), (b.At - halfway).Abs()) })
	late := ratio(peak.Alive-middle.Alive, peak.Alive-first.Alive)
	return first, peak, middle.At < peak.At && late >= 0.3*float64(peak.At-middle.At)/float64(peak.At-first.At) && late < 0.95
}
