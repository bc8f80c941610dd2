package rules

import (
	"cmp"
	"fmt"
	"math"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var excessProcs = Rule{
	Name: "excess-procs", Summary: "more Ps than the CPUs, the quota or the load can use",
	Scan: func(s *Subject) *Finding { return cmp.Or(s.moreProcsThanCPUs(), s.moreProcsThanLoad()) },
}

func (s *Subject) moreProcsThanCPUs() *Finding {
	program, procs := s.Evidence.Program, s.Evidence.GOMAXPROCS()
	usable, limit := program.CPUs, fmt.Sprintf("%d usable CPUs", program.CPUs)
	if quota := max(int(math.Ceil(program.Quota)), 2); program.Quota > 0 && quota < usable {
		usable, limit = quota, fmt.Sprintf("a cgroup quota of %s CPUs", units.Number(program.Quota))
	}
	if usable == 0 || procs < 2*usable {
		return nil
	}
	f := s.finding(attribute.Site{}, fmt.Sprintf("GOMAXPROCS is %d with only %s, so threads spin and push one another aside", procs, limit))
	if s.ThreadPreemptions > 0 {
		f.measured("the OS took a CPU from a running thread %s times", units.Count(s.ThreadPreemptions))
	}
	if program.Throttled > 0 {
		f.measured("the quota held the program back for %s", units.Duration(program.Throttled))
	}
	f.GOMAXPROCS, f.Remedy = usable, fmt.Sprintf("set GOMAXPROCS=%d, or remove the setting or the runtime.GOMAXPROCS call that raises it", usable)
	excess := 1 - float64(usable)/float64(procs)
	tax, work := s.Charges.In(report.Scheduler), s.Charges.In(report.Work)
	spinning := tax.Where(func(c *attribute.Charge) bool {
		return c.WakesThread() || c.Op == goruntime.Preempt || c.Pool == goruntime.Monitoring || c.Has(goruntime.OnRuntimeLock)
	})
	switches := float64(s.ThreadSleeps+s.ThreadPreemptions) * float64(saving.CrowdedSwitch) / float64(max(s.CPU, 1))
	// Every collection stops and starts every P, and flushes each one's caches.
	f.plan.Remove(saving.NearlyAll.Times(excess), spinning).Remove(saving.NearlyAll, work.With(goruntime.OnRuntimeLock)).Remove(saving.Little.Times(excess), tax).
		Remove(saving.Most.Times(excess*excess), s.Charges.In(report.GC)).RemoveUpTo(min(switches, work.Share()/3), saving.Most.Times(excess), work)
	return f
}

// moreProcsThanLoad finds idle Ps that each request wakes only to spin. It leaves the load room to double.
func (s *Subject) moreProcsThanLoad() *Finding {
	procs, enough := s.Evidence.GOMAXPROCS(), int(math.Ceil(2*s.PeakCPUs))
	// One P suits a server whose requests are short. Any other program may need two goroutines to run at once.
	polled := s.Entries.Waits(exectrace.Polled)
	if polled.Count < often || 10*polled.Count < s.Entries.Waits(exectrace.Woken, exectrace.Timer).Count {
		enough = max(enough, 2)
	}
	if s.PeakCPUs == 0 || 2*enough > procs {
		return nil
	}
	f := s.finding(attribute.Site{}, fmt.Sprintf("GOMAXPROCS is %d, but the load never used more than %s CPUs, so each wake-up starts an idle thread only to spin", procs, units.Number(s.PeakCPUs)))
	f.GOMAXPROCS, f.TradeOff = enough, true
	f.Remedy = fmt.Sprintf("if this load is the most that you expect, set GOMAXPROCS=%d; it trades peak capacity and p99 latency for CPU", enough)
	f.note("'schedtax tune' measures the values side by side; --fail-over ignores this finding")
	waking := s.Charges.In(report.Scheduler).Where((*attribute.Charge).WakesThread)
	inPoller := waking.Where(func(c *attribute.Charge) bool { return goruntime.InPoller(c.Stack) })
	spare := waking.Where(func(c *attribute.Charge) bool { return !goruntime.InPoller(c.Stack) })
	if enough == 1 { // one thread must still sleep in the poller and wake for each request
		f.plan.Remove(saving.NearlyAll, spare).Remove(saving.Some, inPoller).Remove(saving.Little.Times(waking.Share()), s.Charges.In(report.Work))
	} else {
		f.plan.Remove(saving.Little.Times(1-float64(enough)/float64(procs)), spare)
	}
	return f
}
