package rules

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

const blockInstead = "block instead: receive from a channel, or wait on a sync.Cond or a mutex, and have whoever changes the state wake it"

var busyLoop = Rule{
	Name: "busy-loop", Summary: "spinning while waiting, in the scheduler or on a lock, an atomic or the clock",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		return cmp.Or(s.relayedWakeUps(cause), s.spinning(cause))
	},
	Scan: (*Subject).silentSpinning,
}

func (s *Subject) spinning(cause *attribute.Cause) *Finding {
	e := cause.Entries[0]
	waits, looking, sure := s.onlyWaits(e)
	f := s.finding(e.Site, "")
	f.Remedy, f.forCaller = blockInstead, "use a blocking form of the call if there is one, or a library that blocks while it waits"
	switch uses, yields := e.Uses, cause.Waits(exectrace.Yielded); {
	case e.Op == goruntime.Yield && waits && yields.Run.Median() <= brief:
		f.Headline, f.WontHelp = "this loop spins on runtime.Gosched while it waits", []string{"a short time.Sleep in place of Gosched: that turns spinning into polling"}
		if yields.Count > 0 {
			f.measured("%s, a median of %s apart", s.seen(yields.Count, "yields"), units.Duration(yields.Run.Median()))
		}
	case e.Op == goruntime.Sleep && e.Events() < often && s.findsNothing(cause, e):
		f.Headline = "this sleep runs over and over without sleeping, as it does for a duration of zero"
	case !e.Op.IsChannel() || e.Op == goruntime.Send || !s.findsNothing(cause, e):
		return nil
	case uses.Closed > uses.Missed || uses.Missed == 0 && e.Op == goruntime.Receive:
		f.Headline, sure = "this receives from a closed channel over and over", true
		f.Remedy = "test the second result of the receive; once the channel is closed, return, or set it to nil so that the select ignores it"
		if uses.Closed > 0 {
			f.measured("%s", s.seen(uses.Closed, "receives from a closed channel"))
		}
	case waits:
		f.Headline = "this select runs over and over without blocking or receiving anything"
		f.Remedy = "if all that the loop waits for comes on these channels, remove the default case so that it blocks; if one has been closed, return or set it to nil"
		if uses.Missed > 0 {
			f.measured("%s", s.seen(uses.Missed, "selects that took the default case"))
		}
	default:
		return nil
	}
	if !sure {
		f.Remedy = "if the loop does no work of its own between looks, " + f.Remedy
		f.note("the source was not at hand to show that the loop only waits; give --source")
	}
	inLoop := s.beside(attribute.Entries{e}, goruntime.TrySelect, goruntime.Select, goruntime.Yield, goruntime.Preempt, goruntime.Lock, e.Op)
	f.plan.Remove(saving.NearlyAll, inLoop.Charges()).RemoveUpTo(4*e.Charges.Share(), saving.Most, looking)
	return f
}

// relayedWakeUps finds idle workers that ring one another's doorbell: each is woken by
// a send that does not block and carries no item, and at once makes the same send.
func (s *Subject) relayedWakeUps(cause *attribute.Cause) *Finding {
	woken, uses := cause.Waits(exectrace.Woken), cause.Uses()
	relayed := cause.Flows(func(f *attribute.Flow) bool {
		return f.Kind == exectrace.Woken && f.From != nil && f.Waker == f.Waiter && (f.From.Op == goruntime.TrySelect || f.From.Op == goruntime.Select && f.From != f.To)
	})
	if relayed.Count < often || ratio(relayed.Count, woken.Count) < 0.9 || relayed.Run.Median() > brief || uses.Signals < (uses.Sent+uses.Received)/2 {
		return nil
	}
	f := s.finding(lead(cause.Entries, goruntime.TrySelect, goruntime.Select).Site, "workers wake one another here over and over, and no item crosses")
	f.measured("%s by a worker of the same kind, which had run for a median of %s", s.seen(relayed.Count, "wake-ups"), units.Duration(relayed.Run.Median()))
	f.Remedy = "pass a wake-up on only while work is queued, so that idle workers stay asleep"
	f.forCaller = "use fewer workers if it has an option for that"
	f.note("if each of these wake-ups does find a task, take many tasks for each instead")
	// The median run is an empty one, and the long ones are the tasks.
	empty := float64(relayed.Run.Median()) / float64(max(s.PerEvent(1, relayed.Count), 1))
	f.plan.Remove(saving.NearlyAll, cause.Charges()).RemoveUpTo(empty, saving.Most, s.workOf(cause.Entries))
	return f
}

// looksAtSharedState matches the ways in which a loop can see what another goroutine or the clock has done.
var looksAtSharedState = regexp.MustCompile(`\b(R?Lock|TryR?Lock|Load\w*|CompareAndSwap\w*|Swap|Now|Since|Until)\(`)

// silentSpinning finds the dearest loop that waits and never enters the scheduler. A profile shows it as work.
func (s *Subject) silentSpinning() *Finding {
	looks := func(c *attribute.Charge) bool {
		text, _ := s.Source.Line(c.At(), c.At().Line)
		return c.Has(goruntime.Uncontended|goruntime.OnClock|goruntime.OnAtomic) || looksAtSharedState.MatchString(text)
	}
	var best loop
	var spin, unread attribute.Charges
	tried := map[callstack.Frame]bool{}
	hot := slices.SortedStableFunc(slices.Values(s.Charges.In(report.Work)), func(x, y *attribute.Charge) int { return cmp.Compare(y.Share, x.Share) })
	for _, c := range hot[:min(len(hot), 20)] {
		if c.Share < smallestCause || !looks(c) {
			continue
		}
		l, known := s.loopAround(c.Stack)
		if !known {
			unread = append(unread, c)
		}
		if l.Loop == nil || tried[l.frame] || l.Advances() || !l.CanIdle(0) {
			continue
		}
		tried[l.frame] = true
		all := s.loopWork(nil, l)
		looking := all.Where(func(c *attribute.Charge) bool { return c.At().Func == l.frame.Func || looks(c) })
		// A loop that blocks or yields has another rule, and one that mostly computes is only checking the time.
		pauses := s.Entries.Only(goruntime.Yield, goruntime.Sleep, goruntime.Select, goruntime.TrySelect).Where(func(e *attribute.Entry) bool { return e.At().Func == l.frame.Func })
		if looking.Share() > max(spin.Share(), 4*pauses.Share()) && all.Where(looks).Share() > looking.Share()/4 && looking.Share() > all.Share()/4 {
			best, spin = l, looking
		}
	}
	if spin == nil && unread.Share() > 0.5 {
		best.frame, spin = unread[0].At(), unread
	}
	if spin == nil {
		return nil
	}
	site := attribute.Site{User: best.frame}
	if best.Loop != nil {
		site.User.Line = best.Line
	}
	if !s.Owners.Of(best.frame).User {
		site = attribute.Site{User: spin.Dearest().User, Origin: site.User}
	}
	f := s.finding(site, "this loop spins without entering the scheduler, so its waiting counts as work")
	f.measured("%s of CPU was sampled in the loop's looks at a lock, an atomic or the clock", units.Percent(spin.Share()))
	f.Remedy, f.forCaller = blockInstead, "use a blocking form of the call if there is one, or make sure that it need not wait"
	if spin.With(goruntime.OnClock).Share() > spin.Share()/2 {
		f.Remedy = "if it may wake up to a millisecond late, wait with time.Sleep or a timer in place of reading the clock"
	}
	if best.Loop == nil {
		f.Uncertain = "the source was not at hand to show that this is a loop that only waits; give --source"
	}
	locks := s.Entries.Only(goruntime.Lock, goruntime.Preempt).Where(func(e *attribute.Entry) bool { return e.At().Func == best.frame.Func })
	f.plan.Remove(saving.NearlyAll, spin).Remove(saving.NearlyAll, locks.Charges())
	return f
}
