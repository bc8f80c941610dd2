//go:build go1.21

package procs

import (
	"math"
	"time"
)

// How often the load is read.
const (
	// quickInterval applies while GOMAXPROCS is lowered, or is about to be.
	// Waking for a reading costs about as much as a small request, so it is as long as it can be: a
	// burst that begins too late to show in one reading is still seen by the next within 20 ms.
	quickInterval = 14 * time.Millisecond
	// slowInterval applies at all other times. It keeps the cost to an idle process below 0.1% of a CPU.
	slowInterval = 500 * time.Millisecond
)

// When to lower GOMAXPROCS.
const (
	// startUp leaves the default in place while libraries size their pools from it.
	startUp = time.Second
	// trialLength is how long the load must have fitted a lower value, in every reading, before that is used.
	trialLength = 250 * time.Millisecond
	// targetUse is how busy the remaining Ps may be on average. Queues grow quickly above a half.
	targetUse = 0.5
	// A process that uses less than worthwhileCPUs would save less than the quick readings cost.
	// Below idleCPUs it gets the default back. The gap between the two keeps it from going back and forth.
	worthwhileCPUs = 0.05
	idleCPUs       = 0.03
	// GOMAXPROCS cannot change during a garbage collection. Each P is given at most
	// this much memory to scan, so that a collection cannot keep the other Ps back for long.
	scanBytesPerProc = 64 << 20
	// averageOver is the time over which the use of CPU is averaged.
	averageOver = 100 * time.Millisecond
)

// When to restore it.
const (
	// The Ps are too few if they are this busy in one reading, or this busy on average.
	fullUse      = 0.85
	sustainedUse = 0.7
	// They are also too few if this many goroutines are waiting for each, on average.
	longQueue = 1.5
	// noticeable is a delay that shows in a request's latency. Timers are up to a millisecond late in any case.
	noticeable = 3 * time.Millisecond
)

// How long to keep the default afterwards.
const (
	// The pause doubles from shortestPause to longestPause while lowering keeps failing.
	shortestPause = 250 * time.Millisecond
	longestPause  = 5 * time.Minute
	// Lowering has failed if it lasted less than briefSpell, or delayed goroutines and lasted less than longSpell.
	// Each longSpell that it lasts halves the pause again.
	briefSpell = time.Second
	longSpell  = 10 * time.Second
	// Each delay is paid for by this many times its length without one. Lowering
	// then delays goroutines for at most 0.25% of the time, which leaves p99 alone.
	delayCost = 400
)

// A reading describes the time since the one before.
type reading struct {
	elapsed time.Duration
	// cpu is the CPU time that the process used. It may be too high by up to cpuError.
	cpu, cpuError time.Duration
	// late is how overdue the reading was. It shows a computation that keeps a P from all other work.
	late time.Duration
	// waited is the time that goroutines spent waiting for a P, added up, and longestWait is the longest wait.
	// They show a shortage of Ps even where a CPU limit or a busy machine keeps the CPU time low.
	waited, longestWait time.Duration
	// scanBytes is how much memory a garbage collection would have to scan.
	scanBytes uint64
}

// leastUse returns how many CPUs were certainly in use.
func (r reading) leastUse() float64 { return float64(r.cpu-r.cpuError) / float64(r.elapsed) }

// queue returns the average number of goroutines that were waiting for a P.
func (r reading) queue() float64 { return float64(r.waited) / float64(r.elapsed) }

// busyDelay returns the longest delay that the program's own work can have caused on so many Ps.
// A delay that used no CPU came from the operating system, and more Ps would not have prevented it.
func (r reading) busyDelay(procs int) time.Duration {
	delay := max(r.late, r.longestWait)
	if r.cpu < delay*time.Duration(procs) {
		return 0
	}
	return delay
}

// A policy decides on GOMAXPROCS. It is a plain value, and next is a pure function of it and a reading.
type policy struct {
	floor int
	// lowered is the value to use, or zero for the default.
	lowered int
	// reason says why lowered last changed.
	reason string
	// use is the average number of CPUs in use.
	use float64
	// spell is how long the value has been lowered.
	spell time.Duration
	// rest is how much longer the default must stay, and pause is the least that the next rest will be.
	rest, pause time.Duration
	trial       trial
}

// A trial gathers quick readings, to find the fewest Ps that would have served them all.
type trial struct {
	running      bool
	elapsed, cpu time.Duration
	// needed is the most Ps that any one reading called for.
	needed int
}

func newPolicy(floor int) policy {
	return policy{floor: max(floor, 1), rest: startUp, pause: shortestPause}
}

// interval returns how long to wait before the next reading.
func (p policy) interval() time.Duration {
	switch {
	case p.lowered > 0 || p.trial.running:
		return quickInterval
	case p.rest > 0:
		return min(max(p.rest, quickInterval), slowInterval)
	}
	return slowInterval
}

// next returns the policy after a reading. The limit is the default value of GOMAXPROCS.
func (p policy) next(r reading, limit int) policy {
	if r.elapsed <= 0 {
		return p
	}
	weight := min(float64(r.elapsed)/float64(averageOver), 1)
	p.use += weight * (float64(r.cpu)/float64(r.elapsed) - p.use)
	if p.lowered == 0 {
		return p.atDefault(r, limit)
	}
	p.spell += r.elapsed
	if shortage := p.shortage(r); shortage != "" {
		return p.backOff(r).restore(shortage)
	}
	switch {
	case procsToCollect(r) > p.lowered:
		return p.backOff(r).restore("the heap has grown")
	case p.use < idleCPUs:
		return p.backOff(r).restore("the process is idle")
	}
	return p.try(r, p.lowered)
}

// atDefault waits until lowering is allowed and looks worthwhile, and then runs a trial.
func (p policy) atDefault(r reading, limit int) policy {
	p.rest = max(p.rest-r.elapsed, 0)
	fewest := max(p.floor, procsFor(p.use, targetUse), procsToCollect(r))
	switch {
	case p.rest > 0 || p.use < worthwhileCPUs || fewest > limit/2:
		p.trial = trial{}
	case !p.trial.running:
		p.trial = trial{running: true}
	default:
		p = p.try(r, limit)
	}
	return p
}

// try adds a reading to the trial. At its end, it lowers the value if at most half
// of the current Ps would have done. A smaller step would not be worth stopping the world.
func (p policy) try(r reading, current int) policy {
	t := &p.trial
	t.elapsed += r.elapsed
	t.cpu += r.cpu
	t.needed = max(t.needed, procsFor(r.leastUse(), fullUse), procsFor(r.queue(), longQueue))
	if t.elapsed < trialLength {
		return p
	}
	average := float64(t.cpu) / float64(t.elapsed)
	fewest := max(p.floor, t.needed, procsFor(average, targetUse), procsToCollect(r))
	p.trial = trial{}
	if fewest > current/2 {
		return p
	}
	if p.lowered == 0 {
		p.spell = 0
	}
	p.lowered = fewest
	p.reason = "the load is light"
	return p
}

// shortage says why the lowered value is too low, or returns "".
func (p policy) shortage(r reading) string {
	procs := float64(p.lowered)
	switch {
	case r.leastUse() > fullUse*procs || p.use > sustainedUse*procs:
		return "the Ps are busy"
	case r.queue() > longQueue*procs:
		return "goroutines are waiting"
	case r.busyDelay(p.lowered) >= noticeable:
		return "a long computation delayed other work"
	}
	return ""
}

// backOff works out how long the default must stay, after a spell that ended with the given reading.
func (p policy) backOff(r reading) policy {
	procs := float64(p.lowered)
	delay := r.busyDelay(p.lowered)
	overloaded := r.queue() > longQueue*procs && r.leastUse() > targetUse*procs
	hurt := delay >= noticeable || overloaded
	if p.spell < briefSpell || p.spell < longSpell && hurt {
		p.pause = min(2*p.pause, longestPause)
	} else {
		p.pause = max(p.pause>>(p.spell/longSpell), shortestPause)
	}
	p.rest = min(max(p.pause, delayCost*delay-p.spell), longestPause)
	return p
}

func (p policy) restore(reason string) policy {
	p.lowered = 0
	p.reason = reason
	p.trial = trial{}
	return p
}

// procsFor returns how many Ps it takes for none to carry more than its share of a load.
func procsFor(load, share float64) int { return int(math.Ceil(load / share)) }

func procsToCollect(r reading) int { return procsFor(float64(r.scanBytes), scanBytesPerProc) }
