package rules

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var excessProcs = Rule{
	Name: "excess-procs", Summary: "more Ps than the CPUs, the quota or the load can use", WholeProcess: true,
	scan: func(s *Subject) []*Finding { return []*Finding{cmp.Or(s.moreProcsThanCPUs(), s.moreProcsThanLoad())} },
}

// moreProcsThanCPUs finds a GOMAXPROCS of at least twice the CPUs that the process can use.
func (s *Subject) moreProcsThanCPUs() *Finding {
	procs := s.Gauges.GOMAXPROCS
	usable := s.Program.CPUs
	limit := fmt.Sprintf("%d usable CPUs", usable)
	// The runtime's own default for a quota is never below two.
	if quota := max(int(math.Ceil(s.Program.Quota)), 2); s.Program.Quota > 0 && quota < usable {
		usable = quota
		limit = fmt.Sprintf("a cgroup quota of %s CPUs", units.Number(s.Program.Quota))
	}
	if usable == 0 {
		usable = s.cpusGranted()
		limit = fmt.Sprintf("about %d CPUs to run on", usable)
	}
	if usable == 0 || procs < 2*usable {
		return nil
	}
	f := s.finding(attribute.Site{}, fmt.Sprintf("GOMAXPROCS is %d with only %s, "+
		"so threads spin and push one another aside", procs, limit))
	if s.Counters.ThreadPreemptions > 0 {
		f.AddMeasured("the OS took a CPU from a running thread %s times", units.Count(s.Counters.ThreadPreemptions))
	}
	if s.Program.Throttled > 0 {
		f.AddMeasured("the quota held the program back for %s", units.Duration(s.Program.Throttled))
	}
	f.inflatesOthers = true
	f.GOMAXPROCS = usable
	f.Remedy = fmt.Sprintf("set GOMAXPROCS=%d, or remove the setting or the runtime.GOMAXPROCS call that raises it", usable)

	excess := 1 - float64(usable)/float64(procs)
	tax := s.Charges.In(report.Scheduler)
	work := s.Charges.In(report.Work)
	spinning := tax.Where(func(c *attribute.Charge) bool {
		return c.WakesThread() || c.Op == goruntime.Preempt || c.Pool == goruntime.Monitoring ||
			c.Has(goruntime.OnRuntimeLock)
	})
	f.plan.Remove(saving.NearlyAll.Times(excess), spinning)
	f.plan.Remove(saving.NearlyAll, work.With(goruntime.OnRuntimeLock))
	f.plan.Remove(saving.Little.Times(excess), tax)
	// Every collection stops and starts every P, and flushes each one's caches.
	// The excess is squared, so that little is promised unless most of the Ps go.
	f.plan.Remove(saving.Most.Times(excess*excess), s.collector())
	// The kernel's switches between threads are sampled as whatever work they interrupt.
	switches := float64(s.Counters.ThreadSleeps + s.Counters.ThreadPreemptions)
	switching := switches * float64(saving.CrowdedSwitch) / float64(max(s.CPU, 1))
	f.plan.RemoveUpTo(min(switching, work.Share()/3), saving.Most.Times(excess), work)
	return f
}

// cpusGranted infers how many CPUs a process can use, if its Ps ran goroutines
// for far longer than the CPU time that it got. Otherwise it returns zero.
func (s *Subject) cpusGranted() int {
	var busy, watched time.Duration
	for _, segment := range s.Segments.WithSchedule() {
		busy += segment.Schedule.Busy
		watched += segment.Watched
	}
	// Tracing makes a light load look a few times busier than it is, so only a larger difference shows a lack of CPUs.
	if s.PeakCPUs < 1 || ratio(busy, watched) < outnumbers*s.PeakCPUs {
		return 0
	}
	return max(int(math.Round(s.PeakCPUs)), 2)
}

// moreProcsThanLoad finds idle Ps that each request wakes only to spin.
func (s *Subject) moreProcsThanLoad() *Finding {
	procs := s.Gauges.GOMAXPROCS
	// The remedy is package procs, which adjusts GOMAXPROCS as the load changes. So what
	// counts is the usual load and not its peak, with enough Ps for that load to double.
	load := s.Cores(1)
	enough := int(math.Ceil(2 * load))
	// One P suits a server whose requests are short. Any other program may need two goroutines to run at once.
	polled := s.Entries.Waits(evidence.Polled).Count
	if polled < often || float64(polled) < fairPart*float64(s.Entries.Waits(evidence.Woken, evidence.Timer).Count) {
		enough = max(enough, 2)
	}
	if load == 0 || 2*enough > procs || s.usesProcs() {
		return nil
	}
	f := s.finding(attribute.Site{}, fmt.Sprintf(
		"GOMAXPROCS is %d, but the load keeps only %s CPUs busy, so each wake-up starts a thread that finds no work",
		procs, units.Number(load)))
	f.general = true
	f.Lever = report.ProcsLever
	f.GOMAXPROCS = enough
	f.Remedy = `add import _ "github.com/schedtax/schedtax/procs/auto" to package main: ` +
		"it lowers GOMAXPROCS while the load is light, and restores it when work arrives"
	f.AddNote("a fixed GOMAXPROCS=%d saves a little more, but gives up peak capacity; "+
		"'schedtax tune' measures fixed values", enough)
	f.AddNote("--fail-over ignores this finding, since it depends on the load and not on the code")

	f.plan.Pay(saving.FollowingLoad / load)
	waking := s.Charges.In(report.Scheduler).Where((*attribute.Charge).WakesThread)
	inPoller := waking.Where(func(c *attribute.Charge) bool { return goruntime.InPoller(c.Stack) })
	spare := waking.Where(func(c *attribute.Charge) bool { return !goruntime.InPoller(c.Stack) })
	if enough > 1 {
		f.plan.Remove(saving.Little.Times(1-float64(enough)/float64(procs)), spare)
		return f
	}
	// With one P no second thread is ever woken, but the one must still sleep in the poller between requests.
	f.plan.Remove(saving.NearlyAll, spare)
	f.plan.Remove(saving.Some, inPoller)
	// The rest of the program then stays on one CPU, whose caches stay warm.
	f.plan.Remove(saving.Little.Times(0.5), s.Charges.Where(func(c *attribute.Charge) bool {
		return c.Category != report.Capture
	}))
	return f
}

// usesProcs reports whether the program imports package procs already.
func (s *Subject) usesProcs() bool {
	for _, e := range s.Entries {
		if strings.HasSuffix(e.At().Package(), "/procs") {
			return true
		}
	}
	return false
}
