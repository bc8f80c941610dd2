package evidence

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// These bound the size of a merged segment, however long it is.
const (
	maxSamples        = 8000
	maxRows           = 4000
	maxTimelineEvents = 10_000
)

// Merge adds up segments of one process, which must be in order of their start.
//
// Sums are exact. A list that has grown past its limit is cut down in a way that
// keeps its total and favours no part of the time.
func Merge(segments ...*Segment) *Segment {
	var b Builder
	b.Name = segments[0].Name
	b.Replica = segments[0].Replica
	b.Start = segments[0].Start
	for _, s := range segments {
		b.addSamples(s)
		b.addEvents(s)
		b.End = max(b.End, s.End)
		b.Timelines = append(b.Timelines, s.Timelines...)
		b.Census = cmp.Or(s.Census, b.Census)
		b.Heap = mergeHeaps(b.Heap, s.Heap)
		b.Counters.Add(s.Counters)
		b.Gauges.Update(s.Gauges)
		b.Records += s.Records
		b.Lost += s.Lost
	}
	merged := b.Finish()

	// The seed makes the same segments merge in the same way each time.
	random := rand.New(rand.NewPCG(uint64(merged.Start), uint64(merged.End)))
	merged.Samples = resample(merged.Samples, random)
	merged.Timelines = boundTimelines(merged.Timelines)
	merged.Flows = keepLargest(merged.Flows, func(f Flow) int64 { return f.Count })
	merged.Uses = keepLargest(merged.Uses, func(u Use) int64 { return u.Count })
	merged.Lives = keepLargest(merged.Lives, func(l Lives) int64 { return l.Ran.Count })
	merged.Stops = keepLargest(merged.Stops, func(s Stop) int64 { return int64(s.Time) })
	return merged
}

func (b *Builder) addSamples(s *Segment) {
	for _, sample := range s.Samples {
		b.AddSample(sample.Circumstances, sample.Weight)
	}
	b.Sampled += s.Sampled
	b.HasCauses = b.HasCauses || s.HasCauses
	b.PeakCPUs = max(b.PeakCPUs, s.PeakCPUs)
	// A shorter segment has too few samples to show a peak.
	if s.Sampled >= time.Second/2 {
		b.PeakCPUs = max(b.PeakCPUs, float64(s.CPU())/float64(s.Sampled))
	}
	b.Unsampled += s.Unsampled
	b.TraceBytes += s.TraceBytes
}

func (b *Builder) addEvents(s *Segment) {
	for i := range s.Flows {
		b.Flow(s.Flows[i].Edge).Add(&s.Flows[i].Stats)
	}
	for _, use := range s.Uses {
		b.AddUse(use.Operation, use.Count)
	}
	for i := range s.Lives {
		b.LivesOf(s.Lives[i].Family).Merge(&s.Lives[i].Ran)
	}
	for _, stop := range s.Stops {
		b.AddStops(stop.Site, stop.Count, stop.Time)
	}
	b.Watched += s.Watched
	b.Counting = max(b.Counting, s.Counting)
}

// mergeHeaps adds up the allocations. What is live is what the later heap says.
func mergeHeaps(earlier, later *Heap) *Heap {
	if earlier == nil || later == nil {
		return cmp.Or(earlier, later)
	}
	var sums Table[*Site, Allocation]
	for _, a := range later.Allocations {
		sums.Row(a.Site, a)
	}
	for _, a := range earlier.Allocations {
		sum := sums.Row(a.Site, Allocation{Site: a.Site})
		sum.Objects += a.Objects
		sum.Bytes += a.Bytes
	}
	return &Heap{keepLargest(sums.Rows, func(a Allocation) int64 { return a.Bytes + a.LiveBytes })}
}

// keepLargest drops the smallest rows of a list that is too long.
func keepLargest[Row any](rows []Row, size func(Row) int64) []Row {
	if len(rows) <= maxRows {
		return rows
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(size(b), size(a)) })
	return slices.Clone(rows[:maxRows])
}

// resample shortens a list of samples that is too long. It pairs off the
// lightest, and gives each pair's time to one of the two, chosen with a chance
// in proportion to its time. So every stack keeps its time on average.
func resample(samples []Sample, random *rand.Rand) []Sample {
	for len(samples) > maxSamples {
		slices.SortStableFunc(samples, func(a, b Sample) int { return cmp.Compare(b.CPU, a.CPU) })
		// Pairing more than half at once would pair light samples with heavy ones.
		pairs := min(len(samples)-maxSamples, len(samples)/4)
		kept := slices.Clone(samples[:len(samples)-2*pairs])
		for pair := range slices.Chunk(samples[len(kept):], 2) {
			kept = append(kept, chooseOne(pair[0], pair[1], random))
		}
		samples = kept
	}
	return samples
}

func chooseOne(a, b Sample, random *rand.Rand) Sample {
	total := a.CPU + b.CPU
	chosen := a
	if random.Float64()*float64(total) >= float64(a.CPU) {
		chosen = b
	}
	// The choice adds to the error as much as if both times had been in one sample.
	chosen.Squares = a.Squares + b.Squares + 2*a.CPU.Seconds()*b.CPU.Seconds()
	chosen.CPU = total
	chosen.Count = a.Count + b.Count
	return chosen
}

// boundTimelines drops whole timelines until the rest fit. Those that stay are
// a random choice, so that percentiles stay fair, plus the one with the longest hold-up.
func boundTimelines(timelines []Timeline) []Timeline {
	const fewestThatFit = 4
	timelines = joinTimelines(timelines, maxTimelineEvents/fewestThatFit)
	size := 0
	var longest time.Duration
	for i := range timelines {
		size += timelines[i].size()
		longest = max(longest, timelines[i].longestHoldup())
	}
	if size <= maxTimelineEvents {
		return timelines
	}

	// A timeline draws the same lot in every merge, so one that has survived earlier merges has no worse a chance.
	lot := func(t *Timeline) uint64 {
		if longest > 0 && t.longestHoldup() == longest {
			return 0
		}
		return rand.NewPCG(uint64(t.Began), 0).Uint64()
	}
	slices.SortStableFunc(timelines, func(a, b Timeline) int { return cmp.Compare(lot(&a), lot(&b)) })
	for size > maxTimelineEvents && len(timelines) > 1 {
		last := len(timelines) - 1
		size -= timelines[last].size()
		timelines = timelines[:last]
	}
	timelines = slices.Clone(timelines)
	slices.SortStableFunc(timelines, func(a, b Timeline) int { return cmp.Compare(a.Began, b.Began) })
	return timelines
}
