package schedtrace

import (
	"math"
	"slices"
	"sort"
)

// Child processes inherit GODEBUG, and no record names its process. So records
// are told apart by the collector's prefix, if any, and by how well each continues
// a process: its clock is one interval on, and its Ps and threads are alike.

// A process is what one process wrote.
type process struct {
	name, file string
	// records are oldest first.
	records []*record
	// confusable is set if a record fitted this process and another about equally.
	confusable bool
	// round is the turn in which it last wrote. Every live process writes once a turn.
	round int
}

func (p *process) last() *record { return p.records[len(p.records)-1] }

// splitProcesses returns each writer's processes, in the order of their first records.
func splitProcesses(records []*record) (all []*process) {
	// A record with no prefix may belong with any other, so then all stay together.
	together := slices.ContainsFunc(records, func(r *record) bool { return r.writer == "" })
	var writers []string
	written := map[string][]*record{}
	for _, r := range records {
		writer := r.writer
		if together {
			writer = ""
		}
		written[writer] = append(written[writer], r)
		if len(written[writer]) == 1 {
			writers = append(writers, writer)
		}
	}
	for _, writer := range writers {
		all = append(all, deal(oldestFirst(written[writer]))...)
	}
	return all
}

// oldestFirst turns round a log service's export. Read the wrong way, it takes far
// more processes to explain. It also returns the usual step between records, in ms.
func oldestFirst(records []*record) (ordered []*record, interval int64) {
	reversed := slices.Clone(records)
	slices.Reverse(reversed)
	runs, steps := risingRuns(records)
	if fewer, back := risingRuns(reversed); runs >= 2*fewer && runs > 2 {
		records = reversed
		steps = back
	}
	if len(steps) == 0 {
		return records, 1
	}
	slices.Sort(steps)
	return records, steps[len(steps)*3/4] // shorter steps lead from one process to another
}

// risingRuns deals clocks into the fewest sequences that only rise, and returns the steps within them.
func risingRuns(records []*record) (count int, steps []int64) {
	var ends []int64 // highest first
	for _, r := range records {
		if i := sort.Search(len(ends), func(i int) bool { return ends[i] < r.ms }); i < len(ends) {
			steps = append(steps, r.ms-ends[i])
			ends[i] = r.ms
		} else if r.ms > 0 || len(ends) == 0 || ends[i-1] > 0 { // a build's many brief processes show no direction
			ends = append(ends, r.ms)
		}
	}
	return len(ends), steps
}

// deal gives each record to the process that it continues best, or to a new one.
func deal(records []*record, interval int64) (all []*process) {
	const mostAlive, newProcessCost, closeCall = 64, 2.9, 0.1
	var alive []*process // the latest writer is last
	round := 0
	for i, r := range records {
		var best, rival *process
		least, second := newProcessCost, math.Inf(1)
		for _, p := range slices.Backward(alive) { // a tie goes to the one that has waited longest
			cost := p.mismatch(r, interval)
			if cost <= newProcessCost && round-p.round >= 3 { // it has probably ended
				cost = min(cost+1.5, newProcessCost)
			}
			if cost >= least+closeCall || p.awaitsAnother(r, records[i+1:min(i+mostAlive, len(records))], interval) {
				continue
			} else if cost <= least {
				rival = best
				second = least
				best = p
				least = cost
			} else if cost < second {
				rival = p
				second = cost
			}
		}
		if best == nil {
			best = &process{round: round - 1}
			all = append(all, best)
		} else if rival != nil && second-least < closeCall && best.last().ms > 0 && rival.last().ms > 0 {
			// Records at 0ms are in no figure, so they confuse nothing.
			best.confusable = true
			rival.confusable = true
		}
		round = max(round, best.round+1)
		best.records = append(best.records, r)
		best.round = round
		alive = slices.DeleteFunc(alive, func(p *process) bool { return p == best })
		alive = append(alive[max(0, len(alive)+1-mostAlive):], best)
	}
	return all
}

// awaitsAnother reports whether p's next record is still to come. Where a log
// begins, another process's first record would pass for a late or early one.
func (p *process) awaitsAnother(r *record, upcoming []*record, interval int64) bool {
	onTime := func(next *record) bool {
		const lateness = 12 // how long a record may wait for the runtime's monitor to wake, in ms
		off := next.ms - p.last().ms - interval
		return next.ms > p.last().ms && max(off, -off) <= lateness+interval/20
	}
	established := len(p.records) > 1 && (r.ms-p.last().ms)*2 < 5*interval
	return !established && !onTime(r) && slices.ContainsFunc(upcoming, func(next *record) bool { return onTime(next) && next.ms <= r.ms })
}

// mismatch scores how badly next continues p.
func (p *process) mismatch(next *record, interval int64) float64 {
	last := p.last()
	if next.ms <= last.ms || last.writer != next.writer && last.writer != "" && next.writer != "" {
		return math.Inf(1)
	}
	off := max(0, math.Abs(math.Log2(float64(next.ms-last.ms)/float64(interval)))-0.05)
	// A long gap may be a hole in the log, so alone it never starts a process.
	cost := min(off, 2) + off/1000
	if last.procs != next.procs {
		cost++
	}
	before := float64(last.threads + 1)
	after := float64(next.threads + 1)
	if after < before { // threads are added often, and seldom end
		return cost + 0.4 + 0.4*(1-after/before)
	}
	return cost + 0.3*(1-before/after)
}
