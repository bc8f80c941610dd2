package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var lockContention = Rule{
	Name: "lock-contention", Summary: "competing for a mutex, a read lock, an atomic or a channel's lock", general: true,
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		locks := s.withoutProtocols(cause.Only(goruntime.Lock))
		if locks.Share() < cause.Share()/2 {
			return s.channelLock(cause)
		}
		return s.contendedMutex(cause, locks)
	},
	scan: (*Subject).contendedAtomics,
}

func (s *Subject) contendedMutex(cause *attribute.Cause, locks attribute.Entries) *Finding {
	takers := locks.Where(func(e *attribute.Entry) bool { return !strings.HasSuffix(strings.ToLower(e.Via), "unlock") })
	if len(takers) == 0 {
		takers = locks
	}
	at := mainEntry(takers)
	f := s.finding(at.Site, "goroutines spin and park here, waiting for one another's lock")
	if parks := locks.Waits(evidence.Woken); parks.Count > 0 {
		f.AddMeasured("%s", s.counted(parks.Count, "goroutines parked on the lock"))
	}
	f.Remedy = "share less: give each goroutine or shard its own copy and merge them later, " +
		"use an atomic for a counter, or take the lock once for many items"
	s.adviseCaller(f, at, "takes a lock",
		"if the callers need not share one instance, give each goroutine or shard its own; "+
			"otherwise the cost falls only with fewer calls",
		"spread the load over several instances or connections, or use the library's option for sharding if it has one")
	if locks.Charges().With(goruntime.OnParentContext).Share() > locks.Share()/2 {
		f.general = false
		f.Headline = "contexts made here all have one parent, and goroutines wait for its lock to add and remove them"
		f.Remedy = "give each worker or connection a context of its own, " +
			"made once with context.WithCancel(parent), and derive from that"
		f.callerRemedy = f.Remedy
	} else {
		s.doubtBatching(f, at)
	}
	f.WontHelp = []string{"more goroutines or more Ps: they queue for the same lock"}
	s.planUnsharing(f, cause.Entries)
	return f
}

// planUnsharing predicts the saving from no longer sharing a lock: its waits, and the time that cores spend
// fetching shared memory from one another. Taking a free lock fetches one cache line, so the time sampled
// there gives a price for the cache lines of the data that the lock guards.
func (s *Subject) planUnsharing(f *Finding, entries attribute.Entries) {
	// A lock that is seldom contended stays in one core's cache, so the fetching is
	// taken to cost at most this many times what the waits do.
	const fetchingPerWait = 3
	functions := entries.Functions()
	holding := s.work(func(c *attribute.Charge) bool {
		return slices.ContainsFunc(c.Stack, func(frame callstack.Frame) bool { return functions[frame.Func] })
	}).Without(goruntime.InKernel)
	fastPath := holding.With(goruntime.Uncontended)
	fetching := min(fastPath.Share(), fetchingPerWait*entries.Share())
	f.plan.Remove(saving.NearlyAll, entries.Charges())
	f.plan.RemoveUpTo(fetching, saving.Most, fastPath)
	f.plan.RemoveUpTo(saving.GuardedLines*fetching, saving.Most, holding.Without(goruntime.Uncontended))
	if fastPath.Share() > fairPart*entries.Share() {
		f.plan.RemoveCacheMisses(entries) // the lock is taken so often that the work between suffers
	}
}

// channelLock finds a loop that works, but checks channels that have nothing for it at every small step.
func (s *Subject) channelLock(cause *attribute.Cause) *Finding {
	checks := cause.Only(goruntime.Select, goruntime.TrySelect)
	if len(checks) == 0 || !s.findsNothing(cause, checks[0]) || s.waitingAt(checks[0]).onlyWaits {
		return nil
	}
	// If the cost is mostly that of checking a timer's channel, it belongs to the timer and not to this rule.
	if checks.Charges().With(goruntime.OnTimer|goruntime.OnClock).Share() > checks.Share()/2 {
		return nil
	}
	f := s.finding(checks[0].Site, "this select runs at every small step of the work, "+
		"and takes its channels' locks only to find nothing")
	if missed := checks.Uses().Missed; missed > 0 {
		f.AddMeasured("%s", s.counted(missed, "selects that took the default case"))
	}
	if locking := checks.Charges().With(goruntime.OnChannelLock).Share(); locking > 0 {
		f.AddMeasured("%s of CPU is taking and releasing the channels' locks", units.Percent(locking))
	}
	f.Remedy = "if the loop may react a little later, check less often: once in about 1,000 steps, " +
		"or test an atomic flag that is set when a channel has something"
	f.callerRemedy = "if the call need not be interrupted, pass a context that cannot be cancelled"
	f.WontHelp = []string{"removing the default case: the loop has work to do, and would block"}
	f.plan.Remove(saving.NearlyAll, checks.Charges())
	f.plan.RemoveCacheMisses(checks)
	return f
}

// contendedAtomics finds read locks and atomic writes that several CPUs compete for. Nobody parks there.
func (s *Subject) contendedAtomics() (found []*Finding) {
	// Even a private atomic costs something, so a small share is no proof of contention.
	const leastSure = 0.15
	contended := s.Charges.OfOverhead(report.Atomic)
	for _, charges := range attribute.GroupBy(contended, func(c *attribute.Charge) string { return c.At().Func }) {
		f := s.contendedAtomic(charges)
		if charges.Share() < leastSure {
			f.doubt("an atomic operation costs some CPU even when only one goroutine uses it")
		}
		found = append(found, f)
	}
	return found
}

func (s *Subject) contendedAtomic(charges attribute.Charges) *Finding {
	// A deferred RUnlock is sampled at the function's end, so the RLock is the line to show.
	readLocks := charges.Where(func(c *attribute.Charge) bool { return c.Stack.Has("sync.(*RWMutex).RLock") })
	var f *Finding
	if readLocks.Share() > fairPart*charges.Share() {
		f = s.finding(siteOf(readLocks.Largest()),
			"readers on different CPUs compete here for the counter inside a read lock, though none of them waits")
		f.Remedy = "if the data changes seldom, keep it behind an atomic.Pointer and replace it whole; " +
			"else take the read lock once for many items, or give each shard its own"
		s.addCallers(f, readLocks.Largest().Stack)
	} else {
		sample := charges.Largest()
		f = s.finding(siteOf(sample), "goroutines on different CPUs compete here to write one atomic variable")
		if write := s.AtomicWriteBefore(sample.At()); sample.Caller == 0 && f.Site.Origin.IsZero() {
			f.Site.User = write
		}
		f.Remedy = "count in a local variable and add the total now and then, " +
			"or give each goroutine or shard its own counter, " +
			"padded to 64 bytes, and add them up when they are read"
	}
	f.callerRemedy = "if the callers need not share one instance, give each goroutine or shard its own; " +
		"otherwise call it once for many items, and keep the result"
	f.AddMeasured("%s of CPU was sampled in the atomic instructions, with up to %s CPUs busy",
		units.Percent(charges.Share()), units.Number(s.PeakCPUs))
	f.WontHelp = []string{"more goroutines or more Ps: each makes the memory move between CPUs more often"}
	f.overhead = charges
	f.plan.Remove(saving.NearlyAll, charges)
	return f
}
