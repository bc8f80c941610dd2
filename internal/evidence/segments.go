package evidence

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

// Segments is all the evidence about a program, in order of replica and then of time.
type Segments []*Segment

// Sort puts the segments in order.
func (list Segments) Sort() {
	slices.SortStableFunc(list, func(a, b *Segment) int {
		return cmp.Or(cmp.Compare(a.Replica, b.Replica), cmp.Compare(a.Start, b.Start))
	})
}

// Where returns those that match.
func (list Segments) Where(match func(*Segment) bool) (found Segments) {
	for _, s := range list {
		if match(s) {
			found = append(found, s)
		}
	}
	return found
}

// Between returns those whose middle lies in a stretch of time, and those whose time is unknown.
func (list Segments) Between(from, to time.Duration) Segments {
	return list.Where(func(s *Segment) bool {
		middle := s.Start + s.Length()/2
		return !s.IsTimed() || from <= middle && middle < to
	})
}

// Of returns one replica's segments.
func (list Segments) Of(replica string) Segments {
	return list.Where(func(s *Segment) bool { return s.Replica == replica })
}

// WithSamples returns those in which the CPU was sampled.
func (list Segments) WithSamples() Segments {
	return list.Where(func(s *Segment) bool { return s.Sampled > 0 || len(s.Samples) > 0 })
}

// WithSchedule returns those in which every event of the scheduler was seen.
func (list Segments) WithSchedule() Segments {
	return list.Where(func(s *Segment) bool { return s.Schedule != nil })
}

// WithEvents returns those whose counts of events may be added up. It leaves out
// those that lost too many records, and those that repeat a moment of a segment that has causes.
func (list Segments) WithEvents() Segments {
	watched := list.Where(func(s *Segment) bool { return s.Watched > 0 && !s.IsLossy() })
	better := watched.Where(func(s *Segment) bool { return s.HasCauses })
	return watched.Where(func(s *Segment) bool {
		return s.HasCauses || !slices.ContainsFunc(better, s.overlaps)
	})
}

func (s *Segment) overlaps(other *Segment) bool {
	return s.Replica == other.Replica && s.IsTimed() && s.Start <= other.End && other.Start <= s.End
}

// Span returns the stretch that the segments cover. It is empty if their times are unknown.
func (list Segments) Span() Span {
	timed := list.Where((*Segment).IsTimed)
	if len(timed) == 0 {
		return Span{}
	}
	span := Span{timed[0].Start, timed[0].End}
	for _, s := range timed {
		span.Began = min(span.Began, s.Start)
		span.Ended = max(span.Ended, s.End)
	}
	return span
}

// Lifetime returns the time that the segments cover, added up over the replicas. It is zero if that is unknown.
func (list Segments) Lifetime() (total time.Duration) {
	for _, replica := range list.names() {
		total += list.Of(replica).Span().Length()
	}
	return total
}

// names returns the distinct values of Replica, the empty one included.
func (list Segments) names() []string {
	var names []string
	for _, s := range list {
		names = append(names, s.Replica)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Replicas returns the names of the replicas that were sampled or watched, sorted. It is empty for a lone process.
func (list Segments) Replicas() []string {
	return list.Where(func(s *Segment) bool { return s.Replica != "" && s.Sampled+s.Watched > 0 }).names()
}

// CPUsInUse returns the CPUs that the replicas together kept busy while they
// were sampled, or zero if it is unknown for how long that was.
func (list Segments) CPUsInUse() (cpus float64) {
	cpu := map[string]time.Duration{}
	sampled := map[string]time.Duration{}
	for _, s := range list.WithSamples() {
		cpu[s.Replica] += s.CPU()
		sampled[s.Replica] += s.Sampled
	}
	for _, replica := range slices.Sorted(maps.Keys(cpu)) {
		if sampled[replica] <= 0 {
			return 0
		}
		cpus += cpu[replica].Seconds() / sampled[replica].Seconds()
	}
	return cpus
}

// Gauges returns the latest settings and the largest sizes. GOMAXPROCS is the value that held for most of the time.
func (list Segments) Gauges() Gauges {
	var all Gauges
	held := map[int]time.Duration{}
	usual := 0
	for _, s := range list {
		all.Update(s.Gauges)
		if procs := s.Gauges.GOMAXPROCS; procs > 0 {
			held[procs] += max(s.Length(), s.Watched, 1)
			if held[procs] > held[usual] {
				usual = procs
			}
		}
	}
	all.GOMAXPROCS = usual
	return all
}

// Timelines returns the timelines, with those that continue one another joined.
func (list Segments) Timelines() (all []Timeline) {
	for _, replica := range list.names() {
		var own []Timeline
		for _, s := range list.Of(replica) {
			own = append(own, s.Timelines...)
		}
		all = append(all, joinTimelines(own, math.MaxInt)...)
	}
	return all
}

// Shift moves a segment in time. It is for whoever makes the segment, before it is handed on.
func (s *Segment) Shift(by time.Duration) {
	s.Start += by
	s.End += by
	for i := range s.Timelines {
		s.Timelines[i].shift(by)
	}
	if s.Census != nil {
		s.Census.At += by
	}
}

// Shifted returns a copy of a segment that is moved in time.
func (s *Segment) Shifted(by time.Duration) *Segment {
	moved := s.clone()
	moved.Shift(by)
	return moved
}
