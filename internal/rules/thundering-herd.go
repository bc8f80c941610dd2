package rules

import (
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var thunderingHerd = Rule{
	Name: "thundering-herd", Summary: "many goroutines woken so that one can proceed",
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		const smallestHerd = 3
		wakesAll := func(f *attribute.Flow) bool {
			return f.From != nil && f.Op != goruntime.Lock && (strings.HasSuffix(f.From.Via, ".Broadcast") || f.From.Op == goruntime.Close)
		}
		waiters := cause.Where(func(e *attribute.Entry) bool {
			one := attribute.Entries{e}
			return 3*one.Flows(wakesAll).Count > one.Waits(exectrace.Woken).Count && e.Charges.Share() > cause.Share()/20
		})
		woken := waiters.Flows(wakesAll)
		size := ratio(woken.Count, woken.Calls)
		if size < smallestHerd || ratio(woken.Futile, woken.Count) < 0.5 || woken.Run.Median() > brief {
			return nil
		}
		// Where a library does the waking, the user decides only how many wait.
		at := waiters[0]
		if wakers := cause.Only(goruntime.Close, goruntime.CondSignal); len(wakers) > 0 && at.Origin.IsZero() && wakers[0].Origin.IsZero() {
			at = wakers[0]
		}
		f := s.finding(at.Site, "every waiter is woken at once here, and nearly all of them go straight back to waiting")
		f.measured("%s, %s at a time; %s waited again after a median of %s", s.seen(woken.Count, "wake-ups"), units.Number(size),
			units.Percent(ratio(woken.Futile, woken.Count)), units.Duration(woken.Run.Median()))
		wait := waiters[0].At()
		if len(waiters) == 1 && waiters[0].Op == goruntime.CondWait && !s.Source.Function(wait).WaitsForOwnThing(wait.Line) {
			f.Remedy = "the waiters all test the same condition: if each call frees one thing that any of them can take, use Signal there, and keep Broadcast for shutting down"
		} else {
			f.Remedy = "the waiters may want different things: give each waiter or key its own sync.Cond or channel, and wake only the one that can proceed"
			f.WontHelp = []string{"waking just any one of them: it may be the wrong one, and the program then hangs"}
		}
		f.forCaller = "let fewer goroutines wait on this at once, by limiting how many call it"
		// The herd runs straight into the lock that guards its condition.
		herd := append(s.beside(waiters, goruntime.Lock), cause.Entries...)
		if s.isProtocol(at) {
			herd = herd.Only(goruntime.CondWait, goruntime.CondSignal, goruntime.Lock)
		}
		f.plan.Remove(saving.NearlyAll.Times(1-1/size), herd.Charges()).RemoveGarbage(saving.Some, waiters).
			Remove(saving.Most, s.work(func(c *attribute.Charge) bool { return waiters.InFunction(c.At().Func) }))
		// A lone wake-up is likelier to have to wake a thread.
		f.plan.Pay(min(float64(saving.ThreadSwitch)/float64(max(s.PerEvent(1, woken.Calls), time.Nanosecond)), herd.Share()/8))
		return f
	},
}
