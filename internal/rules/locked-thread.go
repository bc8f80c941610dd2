package rules

import (
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var lockedThread = Rule{
	Name: "locked-thread", Summary: "hand-offs to a goroutine locked to its thread",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		if cause.Charges().Where(handsOverProc).Share() < max(fairPart*cause.Share(), smallestCause) {
			return nil
		}
		// A goroutine that is not locked pays for handing its P to one that is. The finding is the locked one's.
		if !wakesLocked(cause) && slices.ContainsFunc(s.Causes, wakesLocked) {
			return nil
		}
		at := mainEntry(cause.Entries, handOffOps...)
		if s.isProtocol(cause.Entries[0]) {
			at = cause.Entries[0]
		}
		f := s.finding(at.Site, "each wake-up here switches OS threads, because a goroutine is locked to its thread")
		waits := cause.Waits(evidence.Woken, evidence.Timer, evidence.Polled)
		if waits.Pinned > 0 {
			f.AddMeasured("%s; median run time %s",
				s.counted(waits.Pinned, "switches to a goroutine's own thread"), units.Duration(waits.Run.Median()))
		}
		f.Remedy = "if nothing needs the thread, drop runtime.LockOSThread; " +
			"else do this waiting on a goroutine that is not locked"
		if slices.Contains(handOffOps, at.Op) && !s.isProtocol(at) {
			f.BatchSize = batchSize(waits.Run.Median())
			f.Remedy = "hand over about " + units.Count(int64(f.BatchSize)) +
				" items at a time; or, if nothing needs the thread, drop runtime.LockOSThread"
			f.AddNote("package initialisation, and Go code that a C thread calls, are always locked")
		}
		f.WontHelp = []string{"more Ps: the goroutine can run only on its own thread"}
		locked := cause.Families()
		for _, flow := range s.Flows {
			if locked[flow.Waiter] && 2*flow.Pinned > waits.Pinned && flow.Waiter.Start != nil {
				f.AddOther(flow.Waiter.Start.User, "starts the locked goroutine")
			}
		}
		s.planUnlocking(f, cause, locked)
		return f
	},
}

// handsOverProc reports whether a charge is the handing of a P to or from a goroutine's own thread.
func handsOverProc(c *attribute.Charge) bool { return c.Pool == goruntime.LockedThreads }

// wakesLocked reports whether any goroutine that waits in a cause resumes by waking its own thread.
func wakesLocked(cause *attribute.Cause) bool {
	return cause.Flows(func(f *attribute.Flow) bool { return f.Pinned > 0 }).Pinned > 0
}

func (s *Subject) planUnlocking(f *Finding, cause *attribute.Cause, locked map[*attribute.Family]bool) {
	// Every wait of a locked goroutine pays, whatever it waits for.
	otherWaits := s.Entries.Only(goruntime.Network, goruntime.Lock).Where(func(e *attribute.Entry) bool {
		byLocked := attribute.Entries{e}.Flows(func(f *attribute.Flow) bool { return locked[f.Waiter] })
		return 2*byLocked.Pinned > e.Events()
	})
	entries := append(otherWaits, cause.Entries...)
	switching := entries.Charges().Where(func(c *attribute.Charge) bool { return handsOverProc(c) || c.WakesThread() })
	for _, other := range s.Causes {
		if other != cause && !wakesLocked(other) {
			switching = append(switching, other.Charges().Where(handsOverProc)...)
		}
	}
	f.plan.Remove(saving.NearlyAll, switching)
	// The hand-offs themselves stay if the fix only drops runtime.LockOSThread, so not all of their cost goes.
	f.plan.Remove(saving.Most, s.withoutProtocols(entries).Charges())
	f.plan.Remove(saving.Most, s.monitor())
	f.plan.RemoveCacheMisses(entries)
}
