package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var timerChurn = Rule{
	Name: "timer-churn", Summary: "a timer made or re-armed for every item",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		if f := s.sleepingLimiter(cause); f != nil {
			return f
		}
		timers := s.withoutProtocols(cause.Only(goruntime.TimerArm, goruntime.TimerStop))
		setters := timers.Only(goruntime.TimerArm)
		if len(setters) == 0 || isPaced(cause.Entries) {
			return nil
		}
		// Timers that are left to fire, or that come with a goroutine each, have another cause.
		if outnumbers*cause.Only(goruntime.TimerFire, goruntime.Go).Share() > timers.Share() || s.pileUp(cause) != nil {
			return nil
		}
		at := mainEntry(setters)
		if isNeverCancelled(cause, at) {
			return nil
		}
		f := s.finding(at.Site, "a timer is set here for every item, and costs more than it is worth at this rate")
		if armed := setters.Uses().Armed; armed > 0 {
			f.AddMeasured("%s", s.counted(armed, "timers set by "+at.Via))
		}
		s.adviseOnTimers(f, at)

		waits := cause.Only(goruntime.Select, goruntime.Receive).Charges()
		checkingTimer := waits.With(goruntime.OnTimer)
		if makesTimer(at) && at.Origin.IsZero() {
			// One timer is made in place of many, but Reset still sets it, and the select still checks it.
			f.plan.Remove(saving.NearlyAll, timers.Charges().With(goruntime.Allocating))
			f.plan.RemoveGarbage(saving.NearlyAll, setters)
			f.plan.Remove(saving.Some, timers.Charges())
			f.plan.Remove(saving.Little, checkingTimer)
			return f
		}
		f.plan.RemovePerItem(timers)
		f.plan.Remove(saving.Most, checkingTimer)
		f.plan.Remove(saving.Little, waits.Without(goruntime.OnTimer).Where(func(c *attribute.Charge) bool {
			return !c.Blocks()
		}))
		f.plan.Remove(saving.Most, s.work(func(c *attribute.Charge) bool {
			return c.Has(goruntime.OnClock) && slices.ContainsFunc(timers, func(e *attribute.Entry) bool {
				return e.User.Func == c.User.Func
			})
		}))
		return f
	},
}

// isNeverCancelled reports whether an entry's contexts are seen to expire and not to be cancelled. Advice
// to set fewer deadlines would then pass over the missing cancel, which is the fix that keeps behaviour.
func isNeverCancelled(cause *attribute.Cause, at *attribute.Entry) bool {
	expire := cause.Only(goruntime.TimerFire).Share() >= fairPart*cause.Share()
	return strings.HasPrefix(at.Via, "context.") && expire && !isStopped(cause)
}

// makesTimer reports whether an entry makes a new timer with a channel.
func makesTimer(e *attribute.Entry) bool { return e.Via == "time.After" || e.Via == "time.NewTimer" }

func (s *Subject) adviseOnTimers(f *Finding, at *attribute.Entry) {
	s.adviseCaller(f, at, "sets a timer",
		"if you have another limit on time, turn its timeout off; otherwise the cost falls only with fewer calls",
		"if you have another limit on time, turn this timeout off")
	switch {
	case strings.HasPrefix(at.Via, "internal/poll.") || at.Origin.Package() == "net":
		f.Remedy = "move the deadline only when a good part of it has passed, not before every read or write"
		callee, _ := s.callee(at)
		if strings.HasSuffix(callee.Func, "Deadline") || callee.IsZero() && !at.OnBehalf {
			f.callerRemedy = "" // the user's own line sets the deadline
		} else if i := slices.IndexFunc(at.Stack, s.isDependency); i >= 0 {
			f.Site.Origin = at.Stack[i] // the library that sets the deadline, not package net
		}
	case makesTimer(at):
		f.Remedy = "make one timer outside the loop and Reset it; to save more, " +
			"try the channel first and set the timer only when you must wait"
	case strings.HasPrefix(at.Via, "context."):
		f.Remedy = "if the items need no deadline each, set one for a batch of them or for the whole call"
	default:
		f.Remedy = "leave one timer running and note when the last item came; re-arm it only when it fires"
	}
}

// sleepingLimiter finds a rate limiter that sleeps for every item.
func (s *Subject) sleepingLimiter(cause *attribute.Cause) *Finding {
	// A limiter that wakes less often than this is taking many tokens at once already.
	const longestPeriod = 5 * time.Millisecond
	limiters := cause.Where(isLimiter)
	ticks := limiters.Waits(evidence.Timer)
	if ticks.Count < often || ticks.Run.Median() > tiny || s.Watched > longestPeriod*time.Duration(ticks.Count) {
		return nil
	}
	f := s.finding(limiters[0].Site, "the rate limiter sleeps on a timer for every item here")
	f.AddMeasured("%s; median run time %s", s.counted(ticks.Count, "timer wake-ups"), units.Duration(ticks.Run.Median()))
	f.Remedy = "if short bursts are allowed, take tokens for twenty or more items at once (WaitN, with a burst as large)"
	f.plan.RemovePerItem(cause.Entries)
	f.plan.Remove(saving.Some, s.monitor())
	return f
}
