package schedtrace

import (
	"cmp"
	"slices"
	"sort"
)

// Neighbouring records may come from different processes, and then the step
// between their clocks is only the difference in age. So the direction and the
// interval of a log are read from each record and all those shortly before it.

// newestFirst reports whether the clocks run backwards, as in the exports of
// many log services. Read the wrong way, a log takes far more processes to explain.
func newestFirst(records []*record) bool {
	forward, back := 0, 0
	for _, written := range byWriter(records) {
		clocks := clocksOf(written)
		asGiven, _ := risingRuns(clocks)
		slices.Reverse(clocks)
		switch reversed, _ := risingRuns(clocks); {
		case asGiven >= 2*reversed:
			back += len(clocks) - 1
		case reversed >= 2*asGiven:
			forward += len(clocks) - 1
		}
	}
	return back >= 2 && back > forward
}

// clocksOf keeps one zero only: a build's many brief processes show no direction.
func clocksOf(records []*record) (clocks []int64) {
	sawZero := false
	for _, r := range records {
		if ms := r.values[clock]; ms > 0 || !sawZero {
			clocks, sawZero = append(clocks, ms), sawZero || ms == 0
		}
	}
	return clocks
}

// risingRuns deals clocks into the fewest sequences that only rise, and returns the steps within them.
func risingRuns(clocks []int64) (count int, steps []int64) {
	var ends []int64 // highest first
	for _, ms := range clocks {
		i := sort.Search(len(ends), func(i int) bool { return ends[i] < ms })
		if i == len(ends) {
			ends = append(ends, ms)
			continue
		}
		steps, ends[i] = append(steps, ms-ends[i]), ms
	}
	return len(ends), steps
}

// A pace is the setting of schedtrace, as far as a log shows it.
type pace struct {
	interval int64 // in milliseconds
	// steady is set if most records keep to the interval, so that one that comes early is another process's.
	steady bool
}

// lateness is how long a record may wait for the runtime's monitor to wake, in milliseconds.
const lateness = 12

func paceOf(records []*record) pace {
	if step, ok := commonStep(records); ok {
		return pace{interval: step, steady: step >= 8*lateness}
	}
	_, steps := risingRuns(clocksOf(records))
	if len(steps) == 0 {
		return pace{interval: 1}
	}
	slices.Sort(steps)
	return pace{interval: steps[len(steps)/2]}
}

// commonStep returns the shortest step by which most records follow an earlier
// one. The offset between two processes fits only the records of one of them.
func commonStep(records []*record) (int64, bool) {
	const fewestFollowers = 4
	steps, sampled := sampleSteps(records)
	// followers[i] counts the records with a step from steps[i] to lateness more.
	followers, middles := make([]int, len(steps)), make([]int64, len(steps))
	inBand, distinct, end := make([]int, sampled), 0, 0
	for i, s := range steps {
		for ; end < len(steps) && steps[end].ms <= s.ms+lateness; end++ {
			if inBand[steps[end].follower]++; inBand[steps[end].follower] == 1 {
				distinct++
			}
		}
		followers[i], middles[i] = distinct, steps[(i+end)/2].ms
		if inBand[s.follower]--; inBand[s.follower] == 0 {
			distinct--
		}
	}
	if len(steps) == 0 {
		return 0, false
	}
	most := slices.Max(followers)
	if most < fewestFollowers || most*3 < sampled*2 {
		return 0, false
	}
	// Multiples of the interval fit about as many.
	return middles[slices.IndexFunc(followers, func(n int) bool { return n*4 >= most*3 })], true
}

// A step is the time to a sampled record from one that it could continue.
type step struct {
	ms       int64
	follower int
}

// sampleSteps returns the steps, shortest first, and the number of records that they lead to.
func sampleSteps(records []*record) (steps []step, sampled int) {
	const burst, mostBursts = 64, 16 // single records at a stride could all be one process's
	for start := 0; start < len(records); start += max(burst, len(records)/mostBursts) {
		for i := start; i < min(start+burst, len(records)); i++ {
			r, before := records[i], len(steps)
			for _, earlier := range records[max(0, i-maxCandidates):i] {
				if mayContinue(earlier, r) && earlier.values[threads] <= r.values[threads] {
					steps = append(steps, step{gapBetween(earlier, r), sampled})
				}
			}
			if len(steps) > before {
				sampled++
			}
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.ms, b.ms) })
	return steps, sampled
}

func gapBetween(previous, next *record) int64 { return next.values[clock] - previous.values[clock] }
