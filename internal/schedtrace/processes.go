package schedtrace

import (
	"math"
	"slices"
)

// Child processes inherit GODEBUG, and no record names its process. So records
// are told apart by the collector's prefix, if any, and by how well each
// continues a process seen so far: its clock is one interval on, and its
// counts of Ps and threads are alike.

const (
	// maxCandidates bounds the processes that are taken to be alive at once.
	maxCandidates = 64
	// newProcessCost is the mismatch past which a record starts a process.
	newProcessCost = 2.9
)

// A process is the records of one process, oldest first.
type process []*record

func (p process) last() *record { return p[len(p)-1] }

func splitProcesses(records []*record) []process {
	interval := typicalInterval(records)
	var all []process
	var alive []int // indexes into all, the latest writer last
	for _, r := range records {
		best, least := -1, newProcessCost
		for rank, index := range alive {
			if cost := mismatch(all[index].last(), r, interval); cost <= least {
				best, least = rank, cost
			}
		}
		index := len(all)
		if best >= 0 {
			index = alive[best]
			alive = slices.Delete(alive, best, best+1)
		} else {
			all = append(all, nil)
		}
		all[index] = append(all[index], r)
		alive = append(alive[max(0, len(alive)+1-maxCandidates):], index)
	}
	return all
}

// mismatch scores how badly next continues the process that wrote previous.
func mismatch(previous, next *record, interval int64) float64 {
	// Below this, the runtime's own lateness hides the interval.
	const shortestRegular = 100
	gap := next.values[clock] - previous.values[clock]
	otherWriter := previous.writer != next.writer && previous.writer != "" && next.writer != ""
	tooSoon := gap <= 0 || interval >= shortestRegular && gap*4 < interval
	if otherWriter || tooSoon || previous.layout() != next.layout() {
		return math.Inf(1)
	}
	// A long gap may be a hole in the log, so alone it never starts a process.
	cost := min(math.Abs(math.Log2(float64(gap)/float64(interval))), 2)
	if cost < 0.1 {
		cost = 0 // drift says nothing
	}
	if previous.values[gomaxprocs] != next.values[gomaxprocs] {
		cost++
	}
	// Threads are added often, and seldom end.
	before, after := float64(previous.values[threads]+1), float64(next.values[threads]+1)
	if after < before {
		return cost + 0.4 + 0.4*(1-after/before)
	}
	return cost + 0.3*(1-before/after)
}

// typicalInterval estimates the setting of schedtrace, in milliseconds.
func typicalInterval(records []*record) int64 {
	type shape struct {
		writer         string
		procs, threads int64
	}
	gaps := clockGaps(records, func(r *record) shape { return shape{r.writer, r.values[gomaxprocs], r.values[threads]} })
	if len(gaps) < len(records)/4+1 {
		gaps = clockGaps(records, func(r *record) shape { return shape{writer: r.writer} })
	}
	if len(gaps) == 0 {
		return 1
	}
	// Processes that look alike add short gaps, and holes add a few long ones.
	slices.Sort(gaps)
	return gaps[(len(gaps)-1)*3/4]
}

// clockGaps returns the steps forward between records that have the same key.
func clockGaps[K comparable](records []*record, key func(*record) K) []int64 {
	var gaps []int64
	latest := map[K]int64{}
	for _, r := range records {
		k := key(r)
		if before, ok := latest[k]; ok && r.values[clock] > before {
			gaps = append(gaps, r.values[clock]-before)
		}
		latest[k] = r.values[clock]
	}
	return gaps
}
