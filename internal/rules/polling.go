package rules

import (
	"regexp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

const stopPolling = "block on a channel or sync.Cond that is signalled when there is work; " +
	"if you must poll and can react later, do it ten times less often, or from one goroutine"

var polling = Rule{
	Name: "polling", Summary: "wake-ups by ticker or sleep that find nothing to do",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		if f := s.rearming(cause); f != nil {
			return f
		}
		at, ticks := s.poller(cause.Entries)
		// A poll counts as empty if it is brief, or if waking up for it costs twice as much as the poll itself.
		if at == nil || ticks.Run.Median() > max(brief, s.PerEvent(cause.Share(), ticks.Count)/2) {
			return nil
		}
		f := s.pollingAt(at, ticks, "goroutines wake on a timer here and nearly always find nothing to do")
		f.AddNote("the evidence shows how briefly they run, not what they do; if each wake-up is useful, " +
			"do more in each at a slower tick")
		inLoop := s.inSameFunctions(attribute.Entries{at}, goruntime.Lock, goruntime.Syscall, goruntime.TrySelect)
		f.plan.Remove(saving.NearlyAll, append(inLoop, cause.Entries...).Charges())
		f.plan.RemoveGarbage(saving.NearlyAll, cause.Entries)
		f.plan.Remove(saving.Some, s.monitor())
		// Most polls find nothing, so the median run is the waste of each. The longer runs found work, and stay.
		f.plan.RemoveUpTo(s.shareOfEvents(ticks.Run.Median(), ticks.Count), saving.Most, s.workOf(attribute.Entries{at}))
		return f
	},
	scan: func(s *Subject) []*Finding { return []*Finding{s.expensivePolls()} },
}

var limiterName = regexp.MustCompile(`(?i)limit|throttl|bucket`)

// isLimiter reports whether an entry is in a rate limiter, whose caller wakes on a timer but has an item in hand.
func isLimiter(e *attribute.Entry) bool { return !e.OnBehalf && limiterName.MatchString(e.Origin.Func) }

// poller returns the entry where timers most often wake goroutines that wake nobody, and those wake-ups.
func (s *Subject) poller(entries attribute.Entries) (at *attribute.Entry, ticks *evidence.Stats) {
	for _, e := range s.withoutProtocols(entries) {
		here := attribute.Entries{e}.Flows(isTick)
		if e.Op == goruntime.Network && here.Count == 0 && s.readsTimeOut(entries) {
			here = e.Waited(evidence.Polled)
		} else if !isPaced(attribute.Entries{e}) || isLimiter(e) {
			continue
		}
		// The more expensive entry comes first, and stays unless another is clearly busier.
		if ratio(here.Futile, here.Count) >= mostly && (at == nil || here.Count > 2*ticks.Count) {
			at = e
			ticks = here
		}
	}
	if at != nil && outnumbers*ticks.Count < entries.Waits(evidence.Woken).Count {
		return nil, nil
	}
	return at, ticks
}

func (s *Subject) pollingAt(at *attribute.Entry, ticks *evidence.Stats, headline string) *Finding {
	f := s.finding(at.Site, headline)
	f.AddMeasured("%s; %s went back to sleep without waking anyone, after a median of %s",
		s.counted(ticks.Count, "timer wake-ups"), units.Percent(ratio(ticks.Futile,
			ticks.Count)), units.Duration(ticks.Run.Median()))
	if at.Op == goruntime.Network {
		f.Remedy = "let the read block with no short deadline, " +
			"and close the connection or set a past deadline when it must stop"
		return f
	}
	f.Remedy = stopPolling
	f.callerRemedy = "if a later reaction is acceptable, make its interval ten times longer; " +
		"or share one instance in place of many, and close those that are not in use"
	return f
}

// readsTimeOut reports whether deadlines, not data, end the waits on a socket.
// Some evidence shows both alike, but only deadlines cost anything to fire.
func (s *Subject) readsTimeOut(entries attribute.Entries) bool {
	// Deadlines are taken to expire if firing them costs more than this part of what the entries cost.
	const leastExpiring = 1.0 / 30
	if len(entries.Only(goruntime.TimerArm)) == 0 {
		return false
	}
	expiring := s.Charges.Where(func(c *attribute.Charge) bool { return goruntime.IsSocketDeadline(c.Stack) })
	return expiring.Share() > leastExpiring*entries.Share()
}

// rearming finds a timer whose function does little but set it again.
func (s *Subject) rearming(cause *attribute.Cause) *Finding {
	fired := cause.Only(goruntime.TimerFire).Waits(evidence.Created)
	rearms := rearmsIn(cause)
	if len(rearms) == 0 || fired.Run.Median() > brief {
		return nil
	}
	f := s.finding(mainEntry(rearms).Site, "this timer sets itself again and again, "+
		"and its function nearly always finds nothing to do")
	f.AddMeasured("%s; median run time %s", s.counted(fired.Count, "timers fired"), units.Duration(fired.Run.Median()))
	f.Remedy = "set the timer only when there is something to do; if you must poll and can react later, " +
		"do it ten times less often"
	f.callerRemedy = "set a longer interval, or use fewer instances"
	f.plan.Remove(saving.NearlyAll, cause.Charges())
	f.plan.RemoveGarbage(saving.NearlyAll, rearms)
	f.plan.Remove(saving.Some, s.monitor())
	f.plan.Remove(saving.Most, s.workOf(rearms))
	return f
}

// rearmsIn returns where a timer's function sets a timer itself.
func rearmsIn(cause *attribute.Cause) attribute.Entries {
	return cause.Only(goruntime.TimerArm).Where(func(e *attribute.Entry) bool {
		for family := range (attribute.Entries{e}).Families() {
			if family.Start != nil && family.Start.Op == goruntime.TimerFire {
				return e.Share() > noticeablePart*cause.Share()
			}
		}
		return false
	})
}

// expensivePolls finds the most expensive polling whose every poll is real work, such as
// a scan of a table. Only the source can tell that from work that is due on each tick.
func (s *Subject) expensivePolls() (best *Finding) {
	// A slower loop is a scheduled job. A cheaper one is too doubtful to mention.
	const slowestPoll, leastShare = 100 * time.Millisecond, 0.2
	const fewestPolls = often / 4
	most := leastShare
	for _, e := range s.Entries.Only(goruntime.Sleep, goruntime.Select, goruntime.Receive) {
		alone := attribute.Entries{e}
		at, ticks := s.poller(alone)
		if at == nil || ticks.Count < fewestPolls || ticks.Run.Median() <= brief ||
			ticks.Waiting.Time > slowestPoll*time.Duration(ticks.Count) {
			continue
		}
		l, _ := s.loopAround(fullStack(e))
		polls := s.workOf(alone)
		if l.Loop != nil {
			polls = s.workInLoop(l)
		}
		share := min(polls.Share(), s.shareOfEvents(ticks.Run.Mean(), ticks.Count))
		if share < most {
			continue
		}
		most = share
		best = s.pollingAt(at, ticks, "goroutines wake on a timer here, and each check for something to do is expensive")
		best.AddMeasured("%s of CPU is what they do between those wake-ups", units.Percent(share))
		best.Remedy = "if most checks find nothing new, " + stopPolling
		if l.Loop == nil || !s.canChangeNothing(l, polls.Largest()) {
			best.Headline = "goroutines wake on a timer here, do a lot, and wake nobody"
			best.doubt("the evidence cannot show whether that work finds anything; if each tick has something due, " +
				"there is nothing to save")
		}
		best.plan.Remove(saving.NearlyAll, e.Charges)
		best.plan.Remove(saving.Some, s.monitor())
		// Polling ten times less often leaves a tenth.
		best.plan.RemoveUpTo(share, saving.NearlyAll.Times(0.9), polls)
		best.plan.RemoveGarbage(saving.Most, alone)
	}
	return best
}

// canChangeNothing reports whether a loop, and the user's functions that it
// calls on the way to a sample, can run without changing anything.
func (s *Subject) canChangeNothing(l loop, sample *attribute.Charge) bool {
	i := slices.IndexFunc(sample.Stack, func(f callstack.Frame) bool { return f.Func == l.frame.Func })
	if i < 0 {
		return false
	}
	callsUser := func(i int) bool { return i > 0 && s.Owners.Of(sample.Stack[i-1]).User }
	// A call of the user's own function is trusted here, since the loop below looks inside it.
	trustedLine := 0
	if callsUser(i) {
		trustedLine = sample.Stack[i].Line
	}
	if !l.CanIdle(trustedLine) {
		return false
	}
	for ; callsUser(i); i-- {
		if callee := sample.Stack[i-1]; !s.Source.Function(callee).CanIdleAt(callee.Line, callsUser(i-1)) {
			return false
		}
	}
	return true
}
