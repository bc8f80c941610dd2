package rules

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

const blockInstead = "block instead: receive from a channel, or wait on a sync.Cond or a mutex, " +
	"and have whoever changes the state wake it"

var busyLoop = Rule{
	Name: "busy-loop", Summary: "spinning while waiting, in the scheduler or on a lock, an atomic or the clock",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		return cmp.Or(s.relayedWakeUps(cause), s.spinning(cause))
	},
	scan: func(s *Subject) []*Finding { return []*Finding{s.silentSpinning()} },
}

// spinning finds a loop that waits by yielding, or by a channel operation that does not block.
func (s *Subject) spinning(cause *attribute.Cause) *Finding {
	e := cause.Entries[0]
	if e.Op != goruntime.Yield && e.Op != goruntime.Sleep && !e.Op.IsChannel() {
		return nil
	}
	w := s.waitingAt(e)
	yields := cause.Waits(evidence.Yielded)
	f := s.finding(e.Site, "")
	f.Remedy = blockInstead
	f.callerRemedy = "use a blocking form of the call if there is one, or a library that blocks while it waits"
	switch {
	case e.Op == goruntime.Yield && w.onlyWaits && yields.Run.Median() <= brief:
		f.Headline = "this loop spins on runtime.Gosched while it waits"
		f.WontHelp = []string{"a short time.Sleep in place of Gosched: that turns spinning into polling"}
		if yields.Count > 0 {
			f.AddMeasured("%s, a median of %s apart", s.counted(yields.Count, "yields"),
				units.Duration(yields.Run.Median()))
		}
	case e.Op == goruntime.Sleep && e.Events() < often && s.findsNothing(cause, e):
		f.Headline = "this sleep runs over and over without sleeping, as it does for a duration of zero"
	case !e.Op.IsChannel() || e.Op == goruntime.Send || !s.findsNothing(cause, e):
		return nil
	case e.Uses.Closed > e.Uses.Missed || e.Uses.Missed == 0 && e.Op == goruntime.Receive:
		w.fromSource = true // whatever else the loop does, this receive is no use
		f.Headline = "this receives from a closed channel over and over"
		f.Remedy = "test the second result of the receive; once the channel is closed, return, " +
			"or set it to nil so that the select ignores it"
		if e.Uses.Closed > 0 {
			f.AddMeasured("%s", s.counted(e.Uses.Closed, "receives from a closed channel"))
		}
	case w.onlyWaits:
		f.Headline = "this select runs over and over without blocking or receiving anything"
		f.Remedy = s.selectRemedy(e, w)
		if e.Uses.Missed > 0 {
			f.AddMeasured("%s", s.counted(e.Uses.Missed, "selects that took the default case"))
		}
	default:
		return nil
	}
	if !w.fromSource {
		f.Remedy = "if the loop does no work of its own between checks, " + f.Remedy
		f.AddNote("the source was not at hand to show that the loop only waits; give --source")
	}
	inLoop := s.inSameFunctions(attribute.Entries{e},
		goruntime.TrySelect, goruntime.Select, goruntime.Yield, goruntime.Preempt, goruntime.Lock, e.Op)
	f.plan.Remove(saving.NearlyAll, inLoop.Charges())
	// A loop's checks cost a few times its operation at the most. More than that is real work.
	f.plan.RemoveUpTo(outnumbers*e.Share(), saving.Most, w.checks)
	return f
}

// selectRemedy says how to make a spinning select block.
// A default case that does more than wait cannot just be removed.
func (s *Subject) selectRemedy(e *attribute.Entry, w waiting) string {
	hasJob, known := s.Source.Function(e.At()).DefaultHasJob(e.At().Line)
	readsClock := w.checks.With(goruntime.OnClock).Share() > fairPart*w.checks.Share()
	switch {
	case readsClock && (hasJob || !known):
		return "the loop is checking a deadline: replace the default case with a case that receives from a timer " +
			"or a ticker, and do the check there"
	case hasJob:
		return "the loop checks something else that no channel announces, so the default case cannot simply go: " +
			"add a channel that is signalled when that changes, or a ticker, and do the check in that case instead"
	}
	return "if all that the loop waits for comes on these channels, remove the default case so that it blocks; " +
		"if one has been closed, return or set it to nil"
}

// relayedWakeUps finds idle workers that keep waking one another. Each is woken by
// a send that does not block and carries no item, and at once makes the same send.
func (s *Subject) relayedWakeUps(cause *attribute.Cause) *Finding {
	const nearlyAll = 0.9
	relayed := cause.Flows(func(f *attribute.Flow) bool {
		if f.Kind != evidence.Woken || f.From == nil || f.Waker != f.Waiter {
			return false
		}
		return f.From.Op == goruntime.TrySelect || f.From.Op == goruntime.Select && f.From != f.To
	})
	uses := cause.Uses()
	carriesItems := uses.Signals < (uses.Sent+uses.Received)/2
	if relayed.Count < often || ratio(relayed.Count, cause.Waits(evidence.Woken).Count) < nearlyAll {
		return nil
	}
	if relayed.Run.Median() > brief || carriesItems {
		return nil
	}
	at := mainEntry(cause.Entries, goruntime.TrySelect, goruntime.Select)
	f := s.finding(at.Site, "workers wake one another here over and over, without passing any work")
	f.AddMeasured("%s by a worker of the same kind, which had run for a median of %s",
		s.counted(relayed.Count, "wake-ups"), units.Duration(relayed.Run.Median()))
	f.Remedy = "pass a wake-up on only while work is queued, so that idle workers stay asleep"
	f.callerRemedy = "use fewer workers if it has an option for that"
	f.AddNote("if each of these wake-ups does find a task, take many tasks for each instead")
	f.plan.Remove(saving.NearlyAll, cause.Charges())
	// Most wake-ups find no task, so the median run is the waste of each. The longer runs are real tasks, and stay.
	f.plan.RemoveUpTo(s.shareOfEvents(relayed.Run.Median(), relayed.Count), saving.Most, s.workOf(cause.Entries))
	return f
}

// readsSharedState matches the ways in which a loop can see what another goroutine or the clock has done.
var readsSharedState = regexp.MustCompile(`\b(R?Lock|TryR?Lock|Load\w*|CompareAndSwap\w*|Swap|Now|Since|Until)\(`)

// isCheck reports whether a sample is of code that reads a lock, an atomic or the clock.
func (s *Subject) isCheck(c *attribute.Charge) bool {
	text, _ := s.Source.Line(c.At(), c.At().Line)
	return c.Has(goruntime.Uncontended|goruntime.OnClock|goruntime.OnAtomic) || readsSharedState.MatchString(text)
}

// silentSpinning finds the most expensive loop that waits and never enters the scheduler. A profile shows it as work.
func (s *Subject) silentSpinning() *Finding {
	l, spin := s.findSilentSpin()
	if spin == nil {
		return nil
	}
	site := attribute.Site{User: l.frame}
	if l.Loop != nil {
		site.User.Line = l.Line
	}
	if !s.Owners.Of(l.frame).User {
		site = attribute.Site{User: spin.Largest().User, Origin: site.User}
	}
	f := s.finding(site, "this loop spins without entering the scheduler, so its waiting counts as work")
	f.AddMeasured("%s of CPU was sampled in the loop's checks of a lock, an atomic or the clock",
		units.Percent(spin.Share()))
	f.Remedy = blockInstead
	f.callerRemedy = "use a blocking form of the call if there is one, or make sure that it need not wait"
	if spin.With(goruntime.OnClock).Share() > spin.Share()/2 {
		f.Remedy = "if it may wake up to a millisecond late, wait with time.Sleep or a timer in place of reading the clock"
	}
	if l.Loop == nil {
		f.doubt("the source was not at hand to show that this is a loop that only waits; give --source")
	}
	f.overhead = spin
	f.plan.Remove(saving.NearlyAll, spin)
	f.plan.Remove(saving.NearlyAll, s.entriesIn(l.frame.Func, goruntime.Lock, goruntime.Preempt).Charges())
	return f
}

// findSilentSpin returns the loop, and the work that is its spinning. The loop has only a frame if there is no source.
func (s *Subject) findSilentSpin() (best loop, spin attribute.Charges) {
	// A spin is among the few hottest stacks.
	const hottest = 20
	work := s.Charges.In(report.Work)
	slices.SortStableFunc(work, func(x, y *attribute.Charge) int { return cmp.Compare(y.Share, x.Share) })
	var withoutSource attribute.Charges
	tried := map[callstack.Frame]bool{}
	for _, c := range work[:min(len(work), hottest)] {
		if c.Share < smallestCause || !s.isCheck(c) {
			continue
		}
		l, sourceKnown := s.loopAround(c.Stack)
		if !sourceKnown && !c.Contended {
			withoutSource = append(withoutSource, c)
		}
		if l.Loop == nil || tried[l.frame] || l.Advances() || !l.CanIdle(0) {
			continue
		}
		tried[l.frame] = true
		if found := s.spinIn(l); found.Share() > spin.Share() {
			best = l
			spin = found
		}
	}
	// With no source to show a loop, checks that take most of the program's CPU are still worth a lead.
	const mostOfCPU = 0.5
	if spin == nil && withoutSource.Share() > mostOfCPU {
		return loop{frame: withoutSource[0].At()}, withoutSource
	}
	return best, spin
}

// spinIn returns a loop's own code and its checks, or nil if the loop does more than spin.
func (s *Subject) spinIn(l loop) attribute.Charges {
	all := s.workInLoop(l)
	spin := all.Where(func(c *attribute.Charge) bool { return c.At().Func == l.frame.Func || s.isCheck(c) })
	// A loop that blocks or yields has another rule.
	pauses := s.entriesIn(l.frame.Func, goruntime.Yield, goruntime.Sleep, goruntime.Select, goruntime.TrySelect)
	if spin.Share() <= outnumbers*pauses.Share() {
		return nil
	}
	// If the checks are a small part of the loop's cost, the loop is computing, and not waiting.
	if outnumbers*all.Where(s.isCheck).Share() <= spin.Share() || outnumbers*spin.Share() <= all.Share() {
		return nil
	}
	return spin
}

// entriesIn returns the entries with one of the operations in the named function.
func (s *Subject) entriesIn(function string, ops ...goruntime.Op) attribute.Entries {
	return s.Entries.Only(ops...).Where(func(e *attribute.Entry) bool { return e.At().Func == function })
}
