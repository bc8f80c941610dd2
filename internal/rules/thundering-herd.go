package rules

import (
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var thunderingHerd = Rule{
	Name: "thundering-herd", Summary: "many goroutines woken so that one can proceed",
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		// Waking two so that one can go on wastes too little to matter.
		const smallestHerd = 3
		total := cause.Share()
		waiters := cause.Where(func(e *attribute.Entry) bool {
			byBroadcast := attribute.Entries{e}.Flows(wakesAll).Count
			return byBroadcast > e.Waited(evidence.Woken).Count/3 && e.Share() > fairPart/2*total
		})
		woken := waiters.Flows(wakesAll)
		size := woken.WokenAtOnce()
		if size < smallestHerd || 2*woken.Futile < woken.Count || woken.Run.Median() > brief {
			return nil
		}
		// Where a library does the waking, the user decides only how many wait.
		at := waiters[0]
		wakers := cause.Only(goruntime.Close, goruntime.CondSignal)
		if len(wakers) > 0 && at.Origin.IsZero() && wakers[0].Origin.IsZero() {
			at = wakers[0]
		}
		f := s.finding(at.Site, "every waiter is woken at once here, and nearly all of them go straight back to waiting")
		f.AddMeasured("%s, %s at a time; %s waited again after a median of %s", s.counted(woken.Count, "wake-ups"),
			units.Number(size),
			units.Percent(ratio(woken.Futile, woken.Count)), units.Duration(woken.Run.Median()))
		s.adviseOnHerd(f, waiters)

		// The herd runs straight into the lock that guards its condition.
		herd := append(s.inSameFunctions(waiters, goruntime.Lock), cause.Entries...)
		if s.isProtocol(at) {
			herd = herd.Only(goruntime.CondWait, goruntime.CondSignal, goruntime.Lock)
		}
		functions := waiters.Functions()
		f.plan.Remove(saving.NearlyAll.Times(1-1/size), herd.Charges())
		f.plan.RemoveGarbage(saving.Some, waiters)
		f.plan.Remove(saving.Most, s.work(func(c *attribute.Charge) bool { return functions[c.At().Func] }))
		// The fix has a cost of its own, since waking a single goroutine more often means waking a thread too.
		// That is taken to be at most mostPaid of what the herd costs.
		const mostPaid = 1.0 / 8
		broadcasts := int64(float64(woken.Count) / size)
		f.plan.Pay(min(s.shareOfEvents(saving.ThreadSwitch, broadcasts), mostPaid*herd.Share()))
		return f
	},
}

// wakesAll reports whether a flow's wake-ups come from a broadcast or from closing a channel.
func wakesAll(f *attribute.Flow) bool {
	return f.From != nil && f.Op != goruntime.Lock &&
		(strings.HasSuffix(f.From.Via, ".Broadcast") || f.From.Op == goruntime.Close)
}

func (s *Subject) adviseOnHerd(f *Finding, waiters attribute.Entries) {
	f.callerRemedy = "let fewer goroutines wait on this at once, by limiting how many call it"
	wait := waiters[0].At()
	if len(waiters) == 1 && waiters[0].Op == goruntime.CondWait && !s.Source.Function(wait).WaitsForOwnThing(wait.Line) {
		f.Remedy = "the waiters all test the same condition: if each call frees one thing that any of them can take, " +
			"use Signal there, and keep Broadcast for shutting down"
		return
	}
	f.Remedy = "the waiters may want different things: give each waiter or key its own sync.Cond or channel, " +
		"and wake only the one that can proceed"
	f.WontHelp = []string{"waking just any one of them: it may be the wrong one, and the program then hangs"}
}
