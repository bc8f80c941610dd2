package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var timerLeak = Rule{
	Name: "timer-leak", Summary: "timeouts, timers and tickers left to fire",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		fires := cause.Only(goruntime.TimerFire)
		fired := fires.Waits(evidence.Created)
		at := s.pileUp(cause)
		startsGoroutines := fired.Count > 0 || !s.countsEvents()
		if fires.Share() >= fairPart*cause.Share() && startsGoroutines && !s.isMeantToFire(cause, fires, fired) {
			at = mainEntry(fires)
		}
		if at == nil {
			return nil
		}
		f := s.leakedTimers(at, fired)

		// Each timer keeps a few times its own size alive. The collector still runs, but no longer marks that.
		const keptPerTimer = 4
		// retained is the part of the live heap that the timers keep alive.
		// It is a guess unless a heap profile shows them.
		retained := 0.5
		if timers := s.TimersAt(at); timers != nil && timers.Live > 0 {
			retained = min(keptPerTimer*timers.LiveShare, 1)
			f.AddMeasured("about %s were waiting at once, %s of the live heap", units.Number(float64(timers.Live)),
				units.Percent(timers.LiveShare))
		}
		f.plan.Remove(saving.NearlyAll, cause.Except(goruntime.TimerArm).Charges())
		f.plan.Remove(saving.Most, s.work(func(c *attribute.Charge) bool { return slices.Contains(fires, c.Family.Start) }))
		// Setting a timer and allocating get cheaper with small heaps, which about pays for stopping it.
		f.plan.Remove(saving.Little.Times(0.5), cause.Only(goruntime.TimerArm).Charges())
		f.plan.Remove(saving.Most.Times(retained), s.collector())
		f.plan.Remove(saving.Little.Times(retained), s.Charges.OfOverhead(report.Allocation))
		f.plan.RemoveCacheMisses(cause.Entries)
		return f
	},
	scan: func(s *Subject) []*Finding { return []*Finding{s.unreadTimers()} },
}

func (s *Subject) leakedTimers(at *attribute.Entry, fired *evidence.Stats) *Finding {
	f := s.finding(at.Site, "timers set here are never stopped, so each stays in memory until it fires")
	f.Remedy = "keep the timer and Stop it as soon as the work that it guards is done"
	if strings.HasPrefix(at.Via, "context.") || at.Via == "" {
		f.Headline = "timeouts set here are never cancelled, so each one later fires and starts a goroutine"
		f.Remedy = "call cancel on every path once nothing uses the context, " +
			"usually with `defer cancel()` on the next line; " +
			"in a loop, at the end of each pass"
	}
	f.callerRemedy = "clear the deadline or timeout, or close what holds it, as soon as the work is done; or set none"
	f.WontHelp = []string{"a goroutine pool: the runtime starts these goroutines itself"}
	if at.Line().IsZero() {
		f.Headline = "timeouts are left to fire, and the evidence does not show where they are set"
		f.AddNote("a heap profile would show the line")
	}
	if fired.Count > 0 {
		f.AddMeasured("%s", s.counted(fired.Count, "timers fired"))
	} else if s.countsEvents() {
		f.AddNote("none has fired yet; they will cost more once they do, so a longer run would show a larger saving")
	}
	if makesTimer(at) && s.hasOldTimers() {
		adviseNewTimers(f)
	}
	return f
}

// pileUp returns the entry whose timers fill the heap, or nil.
func (s *Subject) pileUp(cause *attribute.Cause) *attribute.Entry {
	// Stopped timers linger only briefly, in smaller numbers than these.
	const leastTimers, leastShare = 50_000, 0.25
	for _, e := range cause.Only(goruntime.TimerArm) {
		t := s.TimersAt(e)
		if t != nil && t.Live >= leastTimers && t.LiveShare >= leastShare && outnumbers*t.Live >= t.Made &&
			!isStopped(cause) {
			return e
		}
	}
	return nil
}

// isStopped reports whether a cause's timers are seen to be stopped. Stopping a timer costs
// far less than setting it, so a small share of CPU in Stop is enough to show that.
func isStopped(cause *attribute.Cause) bool {
	return cause.Only(goruntime.TimerStop).Share() > fairPart/2*cause.Only(goruntime.TimerArm).Share()
}

// isMeantToFire reports whether timers do real work, repeat, or end a wait that relies on them.
func (s *Subject) isMeantToFire(cause *attribute.Cause, fires attribute.Entries, fired *evidence.Stats) bool {
	if fired.Run.Median() > tiny || len(rearmsIn(cause)) > 0 {
		return true
	}
	woken := s.Entries.Flows(func(f *attribute.Flow) bool {
		return f.Kind == evidence.Woken && f.Op != goruntime.Lock && f.Waker != nil && slices.Contains(fires, f.Waker.Start)
	})
	// The timers are relied on if most of them wake a goroutine that then waits again, or if the others are stopped.
	// One that only waits to be cancelled ends when it is woken, and so does not count.
	return 2*woken.Count > fired.Count && (2*woken.Futile > woken.Count || isStopped(cause))
}

// channelTimers are the functions that make or set a timer that sends on a channel.
var channelTimers = []string{"time.NewTicker", "time.Tick", "time.(*Ticker).Reset", "time.After", "time.NewTimer"}

// unreadTimers finds tickers and timers that fire though no goroutine is waiting for them.
// Since Go 1.23 they do so only if the main module's go line is older, or GODEBUG asks for that.
func (s *Subject) unreadTimers() *Finding {
	// One firing costs some microseconds even in an idle process. If the firings cost this
	// much for each goroutine that they woke, most of them must have woken nobody.
	const mostPerWakeUp = 200 * time.Microsecond
	if !s.hasOldTimers() {
		return nil
	}
	unread := s.Entries.Only(goruntime.TimerFire).Where(func(e *attribute.Entry) bool {
		wakeUps := e.Events()
		return slices.Contains(channelTimers, e.Via) && (wakeUps == 0 || s.PerEvent(e.Share(), wakeUps) > mostPerWakeUp)
	})
	if unread.Share() < smallestLead {
		return nil
	}
	f := s.finding(unread[0].Site, "tickers or timers made here keep firing though nothing is waiting for them, "+
		"and each firing wakes a thread")
	f.Remedy = "Stop each while nothing reads it"
	adviseNewTimers(f)
	f.cause = &attribute.Cause{Entries: unread}
	f.plan.Remove(saving.NearlyAll, unread.Charges())
	// A process with nothing to wake it lets its monitor thread sleep too.
	f.plan.Remove(saving.Most.Times(ratio(unread.Share(), s.Charges.In(report.Scheduler).Share()-s.monitor().Share())),
		s.monitor())
	return f
}

// hasOldTimers reports whether the program runs with the timers of Go 1.22, on a release that has better ones.
func (s *Subject) hasOldTimers() bool {
	return slices.Contains(strings.Split(s.Program.GODEBUG, ","), "asynctimerchan=1")
}

func adviseNewTimers(f *Finding) {
	f.Env = []string{"GODEBUG=asynctimerchan=0"}
	f.Remedy = "switch to the timers of Go 1.23, which do not fire while nobody waits: set GODEBUG=asynctimerchan=0, " +
		"or put '//go:debug asynctimerchan=0' above package main"
	f.callerRemedy = ""
	f.AddNote("the program keeps the old timers because the go line of its go.mod is below 1.23; " +
		"the new ones differ only for code that tests len(t.C), or relies on a stale tick after Stop or Reset")
}
