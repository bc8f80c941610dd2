package rules

import (
	"regexp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

const stopPolling = "block on a channel or sync.Cond that is signalled when there is work; if you must poll and may notice later, do it ten times less often, or from one goroutine"

// limiter matches a rate limiter, whose caller wakes on a timer but has an item in hand.
var limiter = regexp.MustCompile(`(?i)limit|throttl|bucket`)

var polling = Rule{
	Name: "polling", Summary: "wake-ups by ticker or sleep that find nothing to do",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		if f := s.rearming(cause); f != nil {
			return f
		}
		at, ticks := s.poller(cause.Entries)
		// A longer look is still empty if waking for it costs more than it does.
		if at == nil || ticks.Run.Median() > max(brief, s.PerEvent(cause.Share(), ticks.Count)/2) {
			return nil
		}
		f := s.pollingAt(at, ticks, "goroutines wake on a timer here and nearly always find nothing to do")
		f.note("the evidence shows how briefly they run, not what they do; if each wake-up is useful, do more in each at a slower tick")
		// The median run is an empty one, and the long ones are the polls that found work.
		empty := float64(ticks.Run.Median()) / float64(max(s.PerEvent(1, ticks.Count), 1))
		loop := append(s.beside(attribute.Entries{at}, goruntime.Lock, goruntime.Syscall, goruntime.TrySelect), cause.Entries...)
		f.plan.Remove(saving.NearlyAll, loop.Charges()).RemoveGarbage(saving.NearlyAll, cause.Entries).Remove(saving.Some, s.monitor()).
			RemoveUpTo(empty, saving.Most, s.workOf(attribute.Entries{at}))
		return f
	},
	Scan: (*Subject).costlyLooks,
}

// poller returns the entry where timers most often wake goroutines that wake nobody, and those wake-ups.
func (s *Subject) poller(entries attribute.Entries) (at *attribute.Entry, ticks *exectrace.Stats) {
	for _, e := range s.own(entries) {
		one := attribute.Entries{e}
		here := one.Flows(isTick)
		if e.Op == goruntime.Network && len(s.Evidence.Recordings) == 0 && s.readsTimeOut(entries) {
			here = one.Waits(exectrace.Polled)
		} else if !isPaced(one) || limiter.MatchString(e.Origin.Func) && !e.Remote {
			continue
		}
		if ratio(here.Futile, here.Count) >= mostly && (at == nil || here.Count > 2*ticks.Count) {
			at, ticks = e, here
		}
	}
	if at != nil && 4*ticks.Count < entries.Waits(exectrace.Woken).Count {
		return nil, nil
	}
	return at, ticks
}

func (s *Subject) pollingAt(at *attribute.Entry, ticks *exectrace.Stats, headline string) *Finding {
	f := s.finding(at.Site, headline)
	f.measured("%s; %s went back to sleep without waking anyone, after a median of %s",
		s.seen(ticks.Count, "timer wake-ups"), units.Percent(ratio(ticks.Futile, ticks.Count)), units.Duration(ticks.Run.Median()))
	f.Remedy, f.forCaller = stopPolling, "if it may notice later, set a ten times longer interval; or share one instance in place of many, and close those that are not in use"
	if at.Op == goruntime.Network {
		f.Remedy, f.forCaller = "let the read block with no short deadline, and close the connection or set a past deadline when it must stop", ""
	}
	return f
}

// readsTimeOut reports whether deadlines, not data, end the waits on a socket. A trace shows both alike, but only deadlines cost anything to fire.
func (s *Subject) readsTimeOut(entries attribute.Entries) bool {
	expiring := s.Charges.Where(func(c *attribute.Charge) bool { return goruntime.IsSocketDeadline(c.Stack) })
	return len(entries.Only(goruntime.TimerArm)) > 0 && expiring.Share() > entries.Share()/30
}

// rearming finds a timer whose function does little but set it again.
func (s *Subject) rearming(cause *attribute.Cause) *Finding {
	fired, rearms := cause.Only(goruntime.TimerFire).Waits(exectrace.Created), rearmsIn(cause)
	if len(rearms) == 0 || fired.Run.Median() > brief {
		return nil
	}
	f := s.finding(lead(rearms).Site, "this timer sets itself again and again, and its function nearly always finds nothing to do")
	f.measured("%s; median run time %s", s.seen(fired.Count, "timers fired"), units.Duration(fired.Run.Median()))
	f.Remedy, f.forCaller = "set the timer only when there is something to do; if you must poll and may notice later, do it ten times less often", "set a longer interval, or use fewer instances"
	f.plan.Remove(saving.NearlyAll, cause.Charges()).RemoveGarbage(saving.NearlyAll, rearms).Remove(saving.Some, s.monitor()).Remove(saving.Most, s.workOf(rearms))
	return f
}

// rearmsIn returns where a timer's function sets a timer itself.
func rearmsIn(cause *attribute.Cause) attribute.Entries {
	return cause.Only(goruntime.TimerArm).Where(func(e *attribute.Entry) bool {
		for family := range (attribute.Entries{e}).Families() {
			if family.Start != nil && family.Start.Op == goruntime.TimerFire {
				return e.Charges.Share() > cause.Share()/50
			}
		}
		return false
	})
}

// costlyLooks finds the dearest polling whose every look is real work, such as
// a scan of a table. Only the source can tell that from work that is due on each tick.
func (s *Subject) costlyLooks() (best *Finding) {
	const slowestPoll, leastShare = 100 * time.Millisecond, 0.2
	most := leastShare
	for _, e := range s.Entries.Only(goruntime.Sleep, goruntime.Select, goruntime.Receive) {
		at, ticks := s.poller(attribute.Entries{e})
		if at == nil || ticks.Count < often/4 || ticks.Run.Median() <= brief || ticks.Waiting.Time > slowestPoll*time.Duration(ticks.Count) {
			continue
		}
		l, _ := s.loopAround(fullStack(e))
		looks := s.workOf(attribute.Entries{e})
		if l.Loop != nil {
			looks = s.loopWork(e, l)
		}
		share := min(looks.Share(), float64(ticks.Run.Mean())/float64(max(s.PerEvent(1, ticks.Count), 1)))
		if share < most {
			continue
		}
		most, best = share, s.pollingAt(at, ticks, "goroutines wake on a timer here, and each look for something to do is costly")
		best.measured("%s of CPU is what they do between those wake-ups", units.Percent(share))
		best.Remedy = "if most looks find nothing new, " + stopPolling
		if l.Loop == nil || !s.onlyLooks(l, looks.Dearest()) {
			best.Headline = "goroutines wake on a timer here, do a lot, and wake nobody"
			best.Uncertain = "the evidence cannot show whether that work finds anything; if each tick has something due, there is nothing to save"
		}
		best.plan.Remove(saving.NearlyAll, e.Charges).Remove(saving.Some, s.monitor()).RemoveUpTo(share, saving.NearlyAll.Times(0.9), looks).RemoveGarbage(saving.Most, attribute.Entries{e})
	}
	return best
}

// onlyLooks reports whether a loop, and the user's functions that it calls on the way to a sample, can run without changing anything.
func (s *Subject) onlyLooks(l loop, sample *attribute.Charge) bool {
	i := slices.IndexFunc(sample.Stack, func(f callstack.Frame) bool { return f.Func == l.frame.Func })
	callsUser := func(i int) bool { return i > 0 && s.Owners.Of(sample.Stack[i-1]).User }
	if i < 0 || !l.CanIdle(map[bool]int{true: sample.Stack[i].Line}[callsUser(i)]) {
		return false
	}
	for ; callsUser(i); i-- {
		if callee := sample.Stack[i-1]; !s.Source.Function(callee).CanIdleAt(callee.Line, callsUser(i-1)) {
			return false
		}
	}
	return true
}
