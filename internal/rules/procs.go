package rules

import (
	"fmt"
	"math"
	"time"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// crowdedSwitch is a thread switch together with refilling the caches that other
// threads have emptied, all of which a profile shows as work.
const crowdedSwitch = 20 * time.Microsecond

const checkWithTune = "; 'schedtax tune' measures the values side by side"

// isSpinUp reports whether a charge is a thread looking for work, or being woken to.
func isSpinUp(c *bill.Charge) bool {
	return c.Pool == goruntime.Idling || c.Has(goruntime.WakingThread)
}

// findOversubscription finds more Ps than there are CPUs to run them. It comes
// first, since the extra threads inflate what every line seems to cost.
func findOversubscription(l *ledger) {
	program, procs := l.Evidence.Program, l.Evidence.GOMAXPROCS()
	usable, limit := program.CPUs, fmt.Sprintf("%d usable CPUs", program.CPUs)
	if quota := max(int(math.Ceil(program.Quota)), 2); program.Quota > 0 && quota < usable {
		usable, limit = quota, fmt.Sprintf("a cgroup quota of %s CPUs", units.Number(program.Quota))
	}
	if usable == 0 || procs < 2*usable {
		return
	}
	f := newFinding(ExcessProcs, bill.Site{}, fmt.Sprintf("GOMAXPROCS is %d with only %s, so threads spin and push one another aside", procs, limit))
	if u := program.Usage; u != nil && u.Involuntary > 0 {
		f.measured("the OS took a CPU from a running thread %s times", units.Count(u.Involuntary))
	}
	if program.Throttled > 0 {
		f.measured("the quota held the program back for %s", units.Duration(program.Throttled))
	}
	f.GOMAXPROCS = usable
	f.Remedy = fmt.Sprintf("set GOMAXPROCS=%d, or remove the setting or the runtime.GOMAXPROCS call that raises it", usable) + checkWithTune

	excess := 1 - float64(usable)/float64(procs)
	p := l.predict()
	p.remove(l.charges(report.Scheduler, func(c *bill.Charge) bool {
		return isSpinUp(c) || c.Op == goruntime.Preempt || c.Pool == goruntime.Monitoring || c.Has(goruntime.OnRuntimeLock)
	}), fraction{0.6, 0.9, 1}.times(excess))
	p.remove(l.work(hasDetail(goruntime.OnRuntimeLock)), nearlyAll)
	p.remove(l.charges(report.Scheduler, nil), fraction{0, 0.3, 0.6}.times(excess))
	// Every cycle stops and starts every P, and flushes each one's caches.
	p.remove(l.charges(report.GC, nil), fraction{0.6, 0.9, 1}.times(excess*excess))
	if voluntary, involuntary := l.threadSwitches(); voluntary+involuntary > 0 {
		hidden := float64(voluntary+involuntary) * float64(crowdedSwitch) / float64(l.CPU)
		p.remove(l.work(nil), fraction{0.3, 1, 1.7}.times(excess*min(hidden, 0.3)))
	}
	l.conclude(f, nil, p)
}

// findIdleProcs finds more Ps than the load can use. It comes last, and takes
// only the spinning that no line's fix would remove.
func findIdleProcs(l *ledger) {
	procs := l.Evidence.GOMAXPROCS()
	if l.wall == 0 || procs == 0 || len(l.findings) > 0 && l.findings[0].Rule == ExcessProcs {
		return
	}
	// The busiest window decides, with room to double.
	var busiest float64
	for _, p := range l.Profiles {
		if p.Duration > l.wall/time.Duration(4*len(l.Profiles)) {
			busiest = max(busiest, p.Total().Seconds()/p.Duration.Seconds())
		}
	}
	enough := max(int(math.Ceil(2*busiest)), 2)
	if 2*enough > procs {
		return
	}
	f := newFinding(ExcessProcs, bill.Site{}, fmt.Sprintf("GOMAXPROCS is %d, but the load never used more than %s CPUs, so idle threads are woken only to spin", procs, units.Number(busiest)))
	f.GOMAXPROCS = enough
	f.note("this holds for the load that was captured; leave room for your peak")
	f.Remedy = fmt.Sprintf("set GOMAXPROCS=%d", enough) + checkWithTune
	p := l.predict()
	spinning := l.charges(report.Scheduler, func(c *bill.Charge) bool { return isSpinUp(c) && !l.claimed[c.Entry] })
	p.remove(spinning, fraction{0, 0.3, 0.6}.times(1-float64(enough)/float64(procs)))
	l.conclude(f, nil, p)
}
