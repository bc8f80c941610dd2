package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var timerLeak = Rule{
	Name: "timer-leak", Summary: "timeouts and timers left to fire",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		fires, arms := cause.Only(goruntime.TimerFire), cause.Only(goruntime.TimerArm)
		fired, at := fires.Waits(exectrace.Created), s.pileUp(cause)
		if fires.Share() >= cause.Share()/10 && (fired.Count > 0 || s.Watched == 0) && !s.isMeantToFire(cause, fires, fired) {
			at = lead(fires)
		}
		if at == nil {
			return nil
		}
		f := s.finding(at.Site, "timers set here are never stopped, so each stays in memory until it fires")
		f.Remedy = "keep the timer and Stop it as soon as the work that it guards is done"
		if strings.HasPrefix(at.Via, "context.") || at.Via == "" {
			f.Headline = "timeouts set here are never cancelled, so each one later fires and starts a goroutine"
			f.Remedy = "call cancel on every path once nothing uses the context, usually with `defer cancel()` on the next line; in a loop, at the end of each pass"
		}
		f.forCaller = "clear the deadline or timeout, or close what holds it, as soon as the work is done; or set none"
		f.WontHelp = []string{"a goroutine pool: the runtime starts these goroutines itself"}
		if at.Line().IsZero() {
			f.Headline = "timeouts are left to fire, and the evidence does not show where they are set"
			f.note("a heap profile would show the line")
		}
		if fired.Count > 0 {
			f.measured("%s", s.seen(fired.Count, "timers fired"))
		} else if s.Watched > 0 {
			f.note("none has fired yet; they will cost more once they do, so a longer run would show a larger saving")
		}
		// A timer keeps other objects alive too. The collector still runs, but no longer marks them.
		retained := 0.5
		if timers := s.TimersAt(at); timers != nil && timers.Live > 0 {
			retained = min(4*timers.LiveShare, 1)
			f.measured("about %s were waiting at once, %s of the live heap", units.Number(float64(timers.Live)), units.Percent(timers.LiveShare))
		}
		inCallback := s.work(func(c *attribute.Charge) bool { return slices.Contains(fires, c.Family.Start) })
		// Setting a timer and allocating get cheaper with small heaps, which about pays for stopping it.
		f.plan.Remove(saving.NearlyAll, cause.Except(goruntime.TimerArm).Charges()).Remove(saving.Most, inCallback).Remove(saving.Little.Times(0.5), arms.Charges()).
			Remove(saving.Most.Times(retained), s.Charges.In(report.GC)).Remove(saving.Little.Times(retained), s.Charges.In(report.Work).With(goruntime.Allocating)).
			RemoveCacheMisses(cause.Entries)
		return f
	},
}

// pileUp returns the entry whose timers fill the heap, or nil. Stopped timers linger only briefly, in smaller numbers.
func (s *Subject) pileUp(cause *attribute.Cause) *attribute.Entry {
	const leastTimers, leastShare = 50_000, 0.25
	for _, e := range cause.Only(goruntime.TimerArm) {
		if t := s.TimersAt(e); t != nil && t.Live >= leastTimers && t.LiveShare >= leastShare && 4*t.Live >= t.Made && !isStopped(cause) {
			return e
		}
	}
	return nil
}

func isStopped(cause *attribute.Cause) bool {
	return cause.Only(goruntime.TimerStop).Share() > cause.Only(goruntime.TimerArm).Share()/20
}

// isMeantToFire reports whether timers do real work, repeat, or end a wait that relies on them.
func (s *Subject) isMeantToFire(cause *attribute.Cause, fires attribute.Entries, fired *exectrace.Stats) bool {
	if fired.Run.Median() > tiny || len(rearmsIn(cause)) > 0 {
		return true
	}
	woken := s.Entries.Flows(func(f *attribute.Flow) bool {
		return f.Kind == exectrace.Woken && f.Op != goruntime.Lock && f.Waker != nil && slices.Contains(fires, f.Waker.Start)
	})
	// A goroutine that only waits to be cancelled ends when it is woken.
	return 2*woken.Count > fired.Count && (2*woken.Futile > woken.Count || isStopped(cause))
}
