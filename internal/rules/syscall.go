package rules

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// threadSwitch is a typical price for a thread to sleep and be woken.
	threadSwitch = 3 * time.Microsecond
	// After a sleep this long the core has gone idle, and the switch costs double.
	coldSleep = 100 * time.Microsecond
	// A call that blocks for longer than this is a wait, not churn.
	shortCall = 5 * time.Millisecond
)

// The kernel's thread switches hide inside the call, where a profile counts them
// as work. The OS's count of switches and the trace's slow calls bring them out.
func findSyscallChurn(l *ledger) {
	g := l.with(nil, func(e *bill.Entry) bool {
		calls := group{e}.waits(exectrace.Syscall)
		return e.Op == goruntime.Syscall && !l.isPolled(e) && calls.Slow >= 100 && ratio(calls.Slow, calls.Count) >= 0.1 && calls.Run.Median() < shortCall
	})
	if len(g) == 0 {
		return
	}
	calls := g.waits(exectrace.Syscall)
	// The call that blocks is the one to change; its partner only wakes it.
	lead := slices.MaxFunc(g, func(a, b *bill.Entry) int { return int(group{a}.waits().Run.Total - group{b}.waits().Run.Total) })
	lead = slices.MinFunc(slices.DeleteFunc(slices.Clone(g), func(e *bill.Entry) bool {
		return group{e}.waits().Run.Total < group{lead}.waits().Run.Total/3 || e.At().Func != lead.At().Func
	}), func(a, b *bill.Entry) int { return a.User.Line - b.User.Line })
	f := newFinding(SyscallChurn, lead.Site, "short blocking system calls here put an OS thread to sleep and wake it again each time")
	f.measured("%s that were slow enough to have slept, of %s; %s lost their P", l.seen(calls.Slow, "calls"), units.Count(calls.Count), units.Count(calls.LostP))
	f.Remedy = "let Go's poller do the waiting (a non-blocking descriptor; File.Fd makes one blocking), or make fewer, larger calls"
	f.WontHelp = []string{"more goroutines: each blocked call holds an OS thread of its own"}

	p := l.predict()
	p.remove(g.charges(), nearlyAll)
	inKernel := l.work(func(c *bill.Charge) bool {
		user := l.Owners.NearestUser(c.Stack)
		return c.Has(goruntime.InKernel) && slices.ContainsFunc(g, func(e *bill.Entry) bool { return e.User.Func == user.Func })
	})
	if switches, _ := l.threadSwitches(); switches > 0 && l.sum(inKernel) > 0 {
		f.measured("the OS counted %s thread switches a second", units.Number(float64(switches)/l.wall.Seconds()))
		// Only as many switches as there were slow calls can be these calls' doing.
		slept := min(float64(switches), 2*float64(calls.Count)*l.wall.Seconds()/l.traced.Seconds())
		hidden := slept * float64(threadSwitch) / float64(l.CPU)
		if calls.Run.Median() > coldSleep {
			hidden *= 2
		}
		p.remove(inKernel, fraction{0.7, 1, 1.3}.times(hidden/l.sum(inKernel)).atMost(fraction{0.5, 0.7, 0.9}))
		// Threads that sleep this often are undersampled, and the rest of their cost lands on the work.
		if rest, work := hidden-0.7*l.sum(inKernel), l.work(nil); rest > 0 {
			p.remove(work, aboutHalf.times(min(rest/l.sum(work), 0.7)))
		}
	}
	l.conclude(f, g, p)
}

// isPolled reports whether a call is on a descriptor that the poller waits for,
// so that it never blocks its thread. Its writes may be slow, but are work.
func (l *ledger) isPolled(e *bill.Entry) bool {
	onSocket := slices.ContainsFunc(e.Stack, func(f callstack.Frame) bool { return f.Package() == "net" })
	var waits int64
	for _, f := range l.Flows {
		if f.Kind == exectrace.Polled && f.To != nil && (onSocket || f.To.User.Func == e.User.Func) {
			waits += f.Count
		}
	}
	return 20*waits >= group{e}.waits().Slow
}
