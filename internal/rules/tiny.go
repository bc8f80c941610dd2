package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A goroutine that runs longer than this pays for its start.
	tinyJob = 50 * time.Microsecond
	// One that waits more often than this in its life is a stage, not a job.
	maxWaitsPerJob = 4
)

func findTinyGoroutines(l *ledger) {
	for seed := range l.seeds(goruntime.Go) {
		j := l.jobsOf(seed)
		if l.hasTraces() && !j.areTiny() {
			continue
		}
		g := l.jobGroup(j)
		if j.overlapWaits() {
			l.claim(g)
			continue
		}
		f := newFinding(TinyGoroutines, l.lead(j.starts).Site, "goroutines started here do too little work to pay for their scheduling")
		if j.created > 0 {
			f.measured("%s; median run time %s", l.seen(j.created, "starts"), units.Duration(j.life.Median()))
		}
		adviseChunks(f, j.life.Median())
		f.WontHelp = []string{"a goroutine pool: it still pays a hand-off for every task"}

		p := l.predict()
		p.remove(g.charges(), nearlyAll)
		p.removeAllocation(j.starts.atLines, nearlyAll)
		p.removePerItemOverhead(g)
		p.removeColdness(g, func(name string) bool { return j.functions[name] || l.runs(j.starts, name) })
		l.conclude(f, g, p)
	}
}

func adviseChunks(f *Finding, perJob time.Duration) {
	f.BatchSize = batchSize(perJob)
	f.Remedy = fmt.Sprintf("do the work inline, or give each goroutine about %s items; github.com/schedtax/schedtax/parallel finds the size for a slice, and .../fanout serves a stream",
		units.Count(int64(f.BatchSize)))
}

// jobs describes the goroutines that some go statements start.
type jobs struct {
	starts    group
	families  map[*exectrace.Family]bool
	functions map[string]bool
	// waits counts how often they blocked.
	created, waits int64
	life           exectrace.Histogram
	// outside is their waiting for the network or a clock.
	outside exectrace.Waiting
}

// areTiny is false for goroutines that mostly outlive the trace, however little they have run.
func (j jobs) areTiny() bool {
	return 20*j.life.Count > j.created && j.life.Median() <= tinyJob && j.waits <= maxWaitsPerJob*j.created
}

// overlapWaits reports whether the goroutines are there to wait side by side. Done inline, their waits would add up.
func (j jobs) overlapWaits() bool {
	return 2*j.outside.Ended > j.created && j.outside.Time > tinyJob*time.Duration(j.outside.Ended)
}

// jobsOf gathers the go statements that run for the same items as the seed.
func (l *ledger) jobsOf(seed *bill.Entry) jobs {
	j := jobs{families: map[*exectrace.Family]bool{}, functions: map[string]bool{}}
	j.starts = l.grow(group{seed}, func(member, other *bill.Entry) bool {
		return other.Op == goruntime.Go && (sameLine(member, other) || sameFunction(member, other) && l.inStep(member, other))
	})
	for _, e := range j.starts {
		for _, f := range e.Waits {
			if !j.families[f.Family] {
				census := l.census(f.Family)
				j.families[f.Family], j.functions[f.Family.Entry] = true, true
				j.created += census.Created
				j.life.Merge(&census.Life)
			}
		}
	}
	for _, f := range l.Flows {
		if j.families[f.Family] && f.Kind <= exectrace.Polled && f.Op != goruntime.Lock {
			j.waits += f.Count
			if f.Kind != exectrace.Woken || f.To != nil && l.isNetworkPlumbing(f.To) {
				j.outside.Add(f.Waiting)
			}
		}
	}
	return j
}

// jobGroup adds what goes with a goroutine for each job: its WaitGroup, its
// semaphore, and the channel that carries its result.
func (l *ledger) jobGroup(j jobs) group {
	startCost := l.cost(j.starts...)
	insideJobs := func(e *bill.Entry) bool {
		var inside int64
		for family := range j.families {
			inside += l.links[e].families[family]
		}
		if events := l.links[e].events; events > 0 {
			return 2*inside > events
		}
		for name := range j.functions {
			if l.links[e].goroutines[name] {
				return true
			}
		}
		return false
	}
	joins := func(e *bill.Entry) bool { return e.Op.IsChannel() || e.Op == goruntime.WaitGroup }
	g := l.with(slices.Clone(j.starts), func(e *bill.Entry) bool {
		if e.Op == goruntime.Lock || e.Op == goruntime.StackGrowth {
			return insideJobs(e) && l.cost(e) < startCost
		}
		beside := slices.ContainsFunc(j.starts, func(start *bill.Entry) bool { return sameFunction(start, e) || sameLine(start, e) })
		if e.Op == goruntime.TimerArm || e.Op == goruntime.TimerStop {
			return beside && !e.Origin.IsZero()
		}
		return joins(e) && (insideJobs(e) || beside && l.links[e].events <= maxWaitsPerJob*j.created)
	})
	members := slices.Clone(g)
	return l.with(g, func(e *bill.Entry) bool {
		return joins(e) && slices.ContainsFunc(members, func(m *bill.Entry) bool { return l.wakeEachOther(m, e) })
	})
}
