package schedtrace

import (
	"cmp"
	"math"
	"slices"
)

// Child processes inherit GODEBUG, and no record names its process. So records
// are told apart by the collector's prefix, if any, and by how well each
// continues a process seen so far: its clock is one interval on, and its
// counts of Ps and threads are alike.

const (
	// maxCandidates bounds the processes of one writer that are taken to be alive at once.
	maxCandidates = 64
	// newProcessCost is the mismatch past which a record starts a process.
	newProcessCost = 2.9
	// silenceCost counts against a process that has missed silentRounds turns, and so has probably ended.
	silenceCost, silentRounds = 1.5, 3
	// closeCall is the difference in mismatch below which a choice is a guess.
	closeCall = 0.1
)

// A process is what one process wrote.
type process struct {
	// records are oldest first.
	records []*record
	// confusable is set if a record fitted this process and another about equally.
	confusable bool
	// round is the turn in which it last wrote. Every live process writes once a turn.
	round int
}

func (p *process) first() *record { return p.records[0] }
func (p *process) last() *record  { return p.records[len(p.records)-1] }

// splitProcesses returns the processes in the order of their first records.
func splitProcesses(records []*record) (all []*process) {
	for i, r := range records {
		r.position = i
	}
	for _, written := range byWriter(records) {
		s := splitter{pace: paceOf(written)}
		for i, r := range written {
			s.add(r, written[i+1:min(i+1+maxCandidates, len(written))])
		}
		all = append(all, s.all...)
	}
	slices.SortFunc(all, func(a, b *process) int { return cmp.Compare(a.first().position, b.first().position) })
	return all
}

// byWriter groups records by their prefix. If some lack one, they may belong
// with any of the others, so all stay together.
func byWriter(records []*record) (groups [][]*record) {
	indexes := map[string]int{}
	for _, r := range records {
		if r.writer == "" {
			return [][]*record{records}
		}
		index, ok := indexes[r.writer]
		if !ok {
			index, groups = len(groups), append(groups, nil)
			indexes[r.writer] = index
		}
		groups[index] = append(groups[index], r)
	}
	return groups
}

// A splitter deals records out to processes.
type splitter struct {
	pace
	all []*process
	// alive has the latest writer last.
	alive []*process
	round int
}

func (s *splitter) add(r *record, upcoming []*record) {
	p := s.choose(r, upcoming)
	if p == nil {
		p = &process{}
		s.all = append(s.all, p)
	} else {
		s.round = max(s.round, p.round+1)
		s.alive = slices.DeleteFunc(s.alive, func(other *process) bool { return other == p })
	}
	p.records, p.round = append(p.records, r), s.round
	s.alive = append(s.alive[max(0, len(s.alive)+1-maxCandidates):], p)
}

// choose returns the process that r continues, or nil, and marks a close call.
// A tie goes to the process that has waited longest, since they take turns.
func (s *splitter) choose(r *record, upcoming []*record) *process {
	var best, rival *process
	least, second := math.Inf(1), math.Inf(1)
	for _, p := range slices.Backward(s.alive) {
		if !mayContinue(p.last(), r) || s.tooSoon(p, r) {
			continue
		}
		cost := mismatch(p.last(), r, s.interval)
		if cost > newProcessCost {
			continue
		}
		if s.round-p.round >= silentRounds {
			cost += silenceCost
		}
		if cost >= least+closeCall || s.awaitsAnother(p, r, upcoming) {
			continue
		}
		if cost <= least {
			best, least, rival, second = p, cost, best, least
		} else if cost < second {
			rival, second = p, cost
		}
	}
	// Records at 0ms are in no figure, so it does not matter whose they are.
	if rival != nil && second-least < closeCall && best.last().values[clock] > 0 && rival.last().values[clock] > 0 {
		best.confusable, rival.confusable = true, true
	}
	return best
}

func mayContinue(previous, next *record) bool {
	return gapBetween(previous, next) > 0 && previous.layout() == next.layout() &&
		(previous.writer == next.writer || previous.writer == "" || next.writer == "")
}

// tooSoon spares a process that was seen to start: it may have a shorter
// interval than the rest, and any younger one has a first record of its own.
func (s *splitter) tooSoon(p *process, r *record) bool {
	return s.steady && p.first().values[clock] > 0 && gapBetween(p.last(), r)*4 < s.interval
}

// awaitsAnother reports whether p's next record is still to come. Where a log
// begins, the first record of another process would pass for a late or early one.
func (s *splitter) awaitsAnother(p *process, r *record, upcoming []*record) bool {
	established := len(p.records) > 1 && gapBetween(p.last(), r)*2 < 5*s.interval
	if established || s.onTime(p.last(), r) {
		return false
	}
	early := s.steady && p.last().values[clock] > 0 && gapBetween(p.last(), r) < s.interval
	return slices.ContainsFunc(upcoming, func(next *record) bool {
		return s.onTime(p.last(), next) && (early || gapBetween(r, next) <= 0)
	})
}

func (s *splitter) onTime(previous, next *record) bool {
	off := gapBetween(previous, next) - s.interval
	return mayContinue(previous, next) && max(off, -off) <= lateness+s.interval/20
}

// mismatch scores how badly next continues the process that wrote previous.
func mismatch(previous, next *record, interval int64) float64 {
	const drift = 0.05
	off := max(0, math.Abs(math.Log2(float64(gapBetween(previous, next))/float64(interval)))-drift)
	// A long gap may be a hole in the log, so alone it never starts a process. The shorter hole is likelier.
	cost := min(off, 2) + off/1000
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
