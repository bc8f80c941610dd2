package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var lockContention = Rule{
	Name: "lock-contention", Summary: "spinning and parking on a mutex, or on a channel's lock", General: true,
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		locks := s.own(cause.Only(goruntime.Lock))
		if locks.Share() < cause.Share()/2 {
			return s.channelLock(cause)
		}
		waiting := locks.Where(func(e *attribute.Entry) bool { return !strings.HasSuffix(strings.ToLower(e.Via), "unlock") })
		if len(waiting) == 0 {
			waiting = locks
		}
		at := lead(waiting)
		f := s.finding(at.Site, "goroutines spin and park here, waiting for one another's lock")
		if parks := locks.Waits(exectrace.Woken); parks.Count > 0 {
			f.measured("%s", s.seen(parks.Count, "goroutines parked on the lock"))
		}
		f.Remedy = "share less: give each goroutine or shard its own copy and merge them later, use an atomic for a counter, or take the lock once for many items"
		s.adviseCaller(f, at, "takes a lock", "if the callers need not share one instance, give each goroutine or shard its own; else call it less often, with more in each call",
			"spread the load over several instances or connections, or look for an option that shards it")
		f.WontHelp = []string{"more goroutines or more Ps: they queue for the same lock"}
		s.doubtForNetwork(f, at)
		s.planUnsharing(f, cause.Entries)
		return f
	},
}

// planUnsharing counts a lock's waits, and the cache lines that no longer move between cores. The
// lock's fast path is one such line, so its cost gives the price of the lines that the lock guards.
func (s *Subject) planUnsharing(f *Finding, entries attribute.Entries) {
	holding := s.work(func(c *attribute.Charge) bool {
		return slices.ContainsFunc(c.Stack, func(frame callstack.Frame) bool { return entries.InFunction(frame.Func) })
	}).Without(goruntime.InKernel)
	fastPath := holding.With(goruntime.Uncontended)
	moving := min(fastPath.Share(), 3*entries.Share()) // a lock that is seldom contended stays in one core's cache
	f.plan.Remove(saving.NearlyAll, entries.Charges()).RemoveUpTo(moving, saving.Most, fastPath).
		RemoveUpTo(saving.GuardedLines*moving, saving.Most, holding.Without(goruntime.Uncontended))
	if fastPath.Share() > entries.Share()/10 { // the lock is taken so often that the work between suffers
		f.plan.RemoveCacheMisses(entries)
	}
}

// channelLock finds a loop that works, but looks at channels that have nothing for it at every small step.
func (s *Subject) channelLock(cause *attribute.Cause) *Finding {
	checks := cause.Only(goruntime.Select, goruntime.TrySelect)
	if len(checks) == 0 || !s.findsNothing(cause, checks[0]) {
		return nil
	}
	if waits, _, _ := s.onlyWaits(checks[0]); waits {
		return nil
	}
	f := s.finding(checks[0].Site, "this select runs at every small step of the work, and takes its channels' locks only to find nothing")
	if missed := checks.Uses().Missed; missed > 0 {
		f.measured("%s", s.seen(missed, "selects that took the default case"))
	}
	if locking := checks.Charges().With(goruntime.OnChannelLock).Share(); locking > 0 {
		f.measured("%s of CPU is taking and releasing the channels' locks", units.Percent(locking))
	}
	f.Remedy = "if it may notice a little later, look less often: once in about 1,000 steps, or test an atomic flag that is set when a channel has something"
	f.forCaller = "call it less often, with more in each call, or pass a context that cannot be cancelled if it need not be"
	f.WontHelp = []string{"removing the default case: the loop has work to do, and would block"}
	f.plan.Remove(saving.NearlyAll, checks.Charges()).RemoveCacheMisses(checks)
	return f
}
