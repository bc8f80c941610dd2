package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var timerChurn = Rule{
	Name: "timer-churn", Summary: "a timer made or re-armed for every item",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		if f := s.limiting(cause); f != nil {
			return f
		}
		timers := s.own(cause.Only(goruntime.TimerArm, goruntime.TimerStop))
		arms := timers.Only(goruntime.TimerArm)
		// Timers that are left to fire, or that come with a goroutine each, have another cause.
		if len(arms) == 0 || isPaced(cause.Entries) || cause.Only(goruntime.TimerFire, goruntime.Go).Share() > timers.Share()/4 || s.pileUp(cause) != nil {
			return nil
		}
		at := lead(arms)
		f := s.finding(at.Site, "a timer is set here for every item, and costs more than it is worth at this rate")
		if armed := arms.Uses().Armed; armed > 0 {
			f.measured("%s", s.seen(armed, "timers set by "+at.Via))
		}
		waits := cause.Only(goruntime.Select, goruntime.Receive).Charges()
		onTimer, selecting := waits.With(goruntime.OnTimer), waits.Without(goruntime.OnTimer).Where(func(c *attribute.Charge) bool { return !c.Blocks() })
		s.adviseCaller(f, at, "sets a timer", "make one call for many items, or turn its timeout off if you have another", "if you have another limit on time, turn this timeout off")
		switch {
		case strings.HasPrefix(at.Via, "internal/poll.") || at.Origin.Package() == "net":
			f.Remedy = "move the deadline only when a good part of it has passed, not before every read or write"
			if callee, _ := s.callee(at); strings.HasSuffix(callee.Func, "Deadline") || callee.IsZero() && !at.Remote {
				f.forCaller = ""
			} else if i := slices.IndexFunc(at.Stack, s.isDependency); i >= 0 {
				f.Site.Origin = at.Stack[i] // the library that sets the deadline, not package net
			}
		case at.Via == "time.After" || at.Via == "time.NewTimer":
			f.Remedy = "make one timer outside the loop and Reset it; to save more, try the channel first and set the timer only when you must wait"
			if at.Origin.IsZero() { // Reset still sets the timer, and the select still looks at it
				f.plan.Remove(saving.NearlyAll, timers.Charges().With(goruntime.Allocating)).RemoveGarbage(saving.NearlyAll, arms).
					Remove(saving.Some, timers.Charges()).Remove(saving.Little, onTimer)
				return f
			}
		case strings.HasPrefix(at.Via, "context."):
			f.Remedy = "if the items need no deadline each, set one for a batch of them or for the whole call"
		default:
			f.Remedy = "leave one timer running and note when the last item came; re-arm it only when it fires"
		}
		f.plan.RemovePerItem(timers).Remove(saving.Most, onTimer).Remove(saving.Little, selecting).Remove(saving.Most, s.work(func(c *attribute.Charge) bool {
			return c.Has(goruntime.OnClock) && slices.ContainsFunc(timers, func(e *attribute.Entry) bool { return e.User.Func == c.User.Func })
		}))
		return f
	},
}

// limiting finds a rate limiter that sleeps for every item.
func (s *Subject) limiting(cause *attribute.Cause) *Finding {
	limiters := cause.Where(func(e *attribute.Entry) bool { return limiter.MatchString(e.Origin.Func) && !e.Remote })
	ticks := limiters.Waits(exectrace.Timer)
	// A limiter that wakes less than once in a few milliseconds is taking many tokens already.
	if ticks.Count < often || ticks.Run.Median() > tiny || s.Watched > 5*time.Millisecond*time.Duration(ticks.Count) {
		return nil
	}
	f := s.finding(limiters[0].Site, "the rate limiter sleeps on a timer for every item here")
	f.measured("%s; median run time %s", s.seen(ticks.Count, "timer wake-ups"), units.Duration(ticks.Run.Median()))
	f.Remedy = "if short bursts are allowed, take tokens for twenty or more items at once (WaitN, with a burst as large)"
	f.plan.RemovePerItem(cause.Entries).Remove(saving.Some, s.monitor())
	return f
}
