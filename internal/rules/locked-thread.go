package rules

import (
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var lockedThread = Rule{
	Name: "locked-thread", Summary: "hand-offs to a goroutine locked to its thread",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		handingOver := func(c *attribute.Charge) bool { return c.Pool == goruntime.LockedThreads }
		pinned := func(c *attribute.Cause) bool { return c.Flows(func(*attribute.Flow) bool { return true }).Pinned > 0 }
		if cause.Charges().Where(handingOver).Share() < max(cause.Share()/10, smallestCause) || !pinned(cause) && slices.ContainsFunc(s.Causes, pinned) {
			return nil
		}
		// Every wait of a locked goroutine pays, whatever it waits for.
		locked := cause.Families()
		entries := append(s.Entries.Only(goruntime.Network, goruntime.Lock).Where(func(e *attribute.Entry) bool {
			return 2*attribute.Entries{e}.Flows(func(f *attribute.Flow) bool { return locked[f.Waiter] }).Pinned > e.Events()
		}), cause.Entries...)
		at := lead(cause.Entries, handOffOps...)
		if s.isProtocol(cause.Entries[0]) {
			at = cause.Entries[0]
		}
		f := s.finding(at.Site, "each wake-up here switches OS threads, because a goroutine is locked to its thread")
		waits := cause.Waits(exectrace.Woken, exectrace.Timer, exectrace.Polled)
		if waits.Pinned > 0 {
			f.measured("%s; median run time %s", s.seen(waits.Pinned, "switches to a goroutine's own thread"), units.Duration(waits.Run.Median()))
		}
		f.Remedy = "if nothing needs the thread, drop runtime.LockOSThread; else do this waiting on a goroutine that is not locked"
		if slices.Contains(handOffOps, at.Op) && !s.isProtocol(at) {
			f.BatchSize = batchSize(waits.Run.Median())
			f.Remedy = "hand over about " + units.Count(int64(f.BatchSize)) + " items at a time; or, if nothing needs the thread, drop runtime.LockOSThread"
			f.note("package initialisation, and Go code that a C thread calls, are always locked")
		}
		f.WontHelp = []string{"more Ps: the goroutine can run only on its own thread"}
		for _, flow := range s.Flows {
			if start := flow.Waiter.Start; locked[flow.Waiter] && 2*flow.Pinned > waits.Pinned && start != nil && !start.User.IsZero() {
				f.Others = []Other{{start.User, "starts the locked goroutine"}}
			}
		}
		// The hand-offs themselves stay if only the lock goes.
		switching := entries.Charges().Where(func(c *attribute.Charge) bool { return handingOver(c) || c.WakesThread() })
		// A goroutine that is not locked pays for handing its P to one that is.
		for _, other := range s.Causes {
			if other != cause && !pinned(other) {
				switching = append(switching, other.Charges().Where(handingOver)...)
			}
		}
		f.plan.Remove(saving.NearlyAll, switching).Remove(saving.Most, s.own(entries).Charges()).Remove(saving.Most, s.monitor()).RemoveCacheMisses(entries)
		return f
	},
}
