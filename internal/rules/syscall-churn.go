package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

// The kernel's thread switches hide inside the call, where a profile counts them
// as work. The OS's count of switches and the calls' lengths bring them out.
var syscallChurn = Rule{
	Name: "syscall-churn", Summary: "short blocking calls that switch OS threads",
	Scan: func(s *Subject) *Finding {
		const longestChurn = 5 * time.Millisecond // a longer call is a wait
		blocked := func(e *attribute.Entry) *exectrace.Stats { return attribute.Entries{e}.Waits(exectrace.Syscall) }
		calls := s.Entries.Only(goruntime.Syscall).Where(func(e *attribute.Entry) bool {
			stats := blocked(e)
			return stats.Slow >= often && ratio(stats.Slow, stats.Count) >= 0.1 && stats.Run.Median() < longestChurn && !s.isPolled(e, stats)
		})
		if len(calls) == 0 {
			return nil
		}
		// The call that blocks is the one to change; its partner only wakes it.
		longest := slices.MaxFunc(calls, func(a, b *attribute.Entry) int { return cmp.Compare(blocked(a).Run.Total, blocked(b).Run.Total) })
		at := slices.MinFunc(calls.Where(func(e *attribute.Entry) bool {
			return blocked(e).Run.Total >= blocked(longest).Run.Total/3 && e.At().Func == longest.At().Func
		}), func(a, b *attribute.Entry) int { return a.User.Line - b.User.Line })
		stats := calls.Waits(exectrace.Syscall)
		f := s.finding(at.Site, "short blocking system calls here put an OS thread to sleep and wake it again each time")
		f.measured("%s, %s of them all", s.seen(stats.Slow, "calls slow enough to have slept"), units.Percent(ratio(stats.Slow, stats.Count)))
		f.Remedy = "let Go's poller do the waiting (a non-blocking descriptor; File.Fd makes one blocking), or make fewer, larger calls"
		f.WontHelp = []string{"more goroutines: each blocked call holds an OS thread of its own"}
		f.cause = &attribute.Cause{Entries: calls}
		f.plan.Remove(saving.NearlyAll, calls.Charges())
		if s.ThreadSleeps > 0 {
			f.measured("the OS counted %s thread switches a second", units.Number(float64(s.ThreadSleeps)/s.Wall.Seconds()))
			// Only as many switches as there were calls can be these calls' doing, and the monitor's naps are not.
			switches := min(float64(s.ThreadSleeps), 2*float64(stats.Count)*s.Wall.Seconds()/s.Watched.Seconds())
			inKernel := s.work(func(c *attribute.Charge) bool {
				return c.Has(goruntime.InKernel) && slices.ContainsFunc(calls, func(e *attribute.Entry) bool { return e.User.Func == c.User.Func })
			})
			if slept := switches / (float64(stats.Slow) * s.Wall.Seconds() / s.Watched.Seconds()); slept >= 0.5 {
				f.plan.Remove(saving.Most, s.monitor()).RemoveUpTo(switches*float64(saving.ThreadSwitch)/float64(s.CPU), saving.Most, inKernel)
			}
		}
		return f
	},
}

// isPolled reports whether a call is on a descriptor that the poller waits for,
// so that it never blocks its thread. Its writes may be slow, but are work.
func (s *Subject) isPolled(e *attribute.Entry, calls *exectrace.Stats) bool {
	onSocket := slices.ContainsFunc(e.Stack, func(f callstack.Frame) bool { return f.Package() == "net" })
	waits := s.Entries.Where(func(other *attribute.Entry) bool { return other.User.Func == e.User.Func }).Waits(exectrace.Polled)
	return onSocket || 20*waits.Count >= calls.Slow
}
