package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/units"
)

// Hand-offs beside a timer are a cause of their own when they cost this many times what it does.
const separateHandOffs = 2

func findTimerChurn(l *ledger) {
	for seed := range l.seeds(goruntime.TimerArm) {
		// A library that starts a goroutine and a timer for each call has one fault.
		if len(l.with(nil, func(e *bill.Entry) bool {
			return e.Op == goruntime.Go && !e.Origin.IsZero() && sameFunction(seed, e) && l.cost(e) > l.cost(seed)/5
		})) > 0 {
			continue
		}
		timers := l.grow(group{seed}, func(member, other *bill.Entry) bool {
			return (other.Op == goruntime.TimerArm || other.Op == goruntime.TimerStop) && (sameFunction(member, other) || sameLine(member, other))
		})
		waits := l.with(nil, func(e *bill.Entry) bool {
			return (e.Op == goruntime.Select || e.Op == goruntime.Receive) && slices.ContainsFunc(timers, func(t *bill.Entry) bool { return sameFunction(t, e) })
		})
		lead := l.lead(timers.only(goruntime.TimerArm))
		f := newFinding(TimerChurn, lead.Site, "a timer is set here for every item, and costs more than it is worth at this rate")
		if t := l.timerSiteOf(lead); t != nil && t.Made > 0 {
			f.measured("about %s timers made by %s, going by the heap profile", units.Number(float64(t.Made)), t.Via)
		}
		p := l.predictFewerTimers(f, lead, timers, waits)

		g := timers
		if channels := l.handOffGroup(slices.Clone(waits)); len(channels) > 0 && l.cost(channels...) < separateHandOffs*p.mid {
			g = append(g, channels...)
			if rest := l.cost(channels...); rest >= 0.1 {
				f.note("the channel operations beside it cost %s; batching the items would remove those too", units.Percent(rest))
			}
		}
		l.conclude(f, g, p)
	}
}

// predictFewerTimers picks the remedy that fits how the timer is made.
func (l *ledger) predictFewerTimers(f *Finding, lead *bill.Entry, timers, waits group) *prediction {
	p, via := l.predict(), lead.Via
	allocating, arming := filter(timers.charges(), hasDetail(goruntime.Allocating))
	onTimer, selecting := filter(waits.charges(), func(c *bill.Charge) bool {
		return c.Has(goruntime.OnTimer) || c.Flow != nil && c.Flow.Kind == exectrace.Timer && c.Flow.Run.Mean() < tinyItem
	})
	_, selecting = filter(selecting, blocks)
	p.remove(allocating, nearlyAll)
	p.removeGC(func(at, user callstack.Frame, op goruntime.Op) bool {
		return op == goruntime.TimerArm && timers.atLines(at, user, op)
	}, nearlyAll)

	selectPart := fraction{0, 0.3, 0.7}
	switch {
	case strings.HasPrefix(via, "internal/poll.") || lead.Origin.Package() == "net":
		f.Remedy = "move the deadline only when a good part of it has passed, not before every read or write"
	case !lead.Origin.IsZero():
		f.Remedy = "the library sets a timer on every call: make one call for many items, turn its timeout off, or see whether a later release avoids it"
		selectPart = most
	case via == "time.After" || via == "time.NewTimer":
		f.Remedy = "make one timer outside the loop and Reset it; to save more, try the channel first and set the timer only when you must wait"
		// Reset still arms the timer, and the select still looks at it.
		p.remove(arming, fraction{0.3, 0.55, 1})
		p.remove(onTimer, fraction{0, 0.2, 1})
		p.remove(selecting, fraction{0, 0.05, 0.6})
		return p
	case strings.HasPrefix(via, "context."):
		f.Remedy = "set one deadline for a batch of items or for the whole call, not one for each item"
	default:
		f.Remedy = "leave one timer running and note when the last item came; re-arm it only when it fires"
	}
	p.remove(arming, nearlyAll)
	p.remove(onTimer, most)
	p.remove(selecting, selectPart)
	p.removePerItemOverhead(timers)
	p.remove(l.work(func(c *bill.Charge) bool {
		return goruntime.ReadsClock(c.Stack) && slices.ContainsFunc(timers, func(e *bill.Entry) bool { return e.User.Func == c.At().Func })
	}), most)
	p.removeColdness(timers, func(name string) bool { return l.runs(timers, name) })
	return p
}
