// Package evidence defines the one form that all evidence about a program takes.
//
// The probe, perf events, execution traces and profiles all convert to
// segments. A segment covers a stretch of clock time in one process, and says
// what it holds. It never says where it came from, and it holds no guess about
// which line is to blame: that is decided later, by package attribute.
//
// Segments add up. Merging neighbours keeps a long capture in bounded memory
// without changing anyone's share of it, and selecting some of them gives a
// report on one stretch of time.
package evidence

import "time"

// A Segment is what was seen of one process in one stretch of time. It is not
// changed once it has been handed on.
type Segment struct {
	// Name identifies the segment in messages, such as the file that it came from.
	Name string
	// Replica tells the processes of one service apart. It is empty for a lone process.
	Replica string
	// Start and End count from the start of the capture. Both are zero if the time is unknown.
	Start, End time.Duration

	// Samples say where the CPU time went. Sampled is the clock time in which they were taken.
	Samples []Sample
	Sampled time.Duration
	// HasCauses is set if the samples and sites say which line each thread and goroutine was working for.
	HasCauses bool
	// PeakCPUs is set in a merged segment. It is the most CPUs that the process kept busy in any of its parts.
	PeakCPUs float64
	// Unsampled is CPU time in the kernel that could not be sampled. One entry in Samples stands for it.
	Unsampled time.Duration
	// TraceBytes is how much execution trace the process wrote while it was being sampled.
	TraceBytes int64

	// Flows, Uses, Lives and Stops count what goroutines did. Watched is the clock time that
	// they stand for, and Counting says how they were counted.
	Flows    []Flow
	Uses     []Use
	Lives    []Lives
	Stops    []Stop
	Watched  time.Duration
	Counting Counting
	// Timelines hold the long waits in the order in which they happened, and what the Ps did meanwhile.
	Timelines []Timeline
	// Schedule is present only where every event of the scheduler was seen. Merging drops it.
	Schedule *Schedule

	// Census is nil unless goroutines were counted, and Heap unless the heap was profiled.
	Census *Census
	Heap   *Heap

	Counters Counters
	Gauges   Gauges

	// Records counts the records that the segment was made from, and Lost those that were dropped before they were read.
	Records, Lost int64
}

// Counting says how the events in a segment were counted. Each way is less exact than the one before.
type Counting uint8

// The ways of counting.
const (
	// Every event was seen.
	Every Counting = iota
	// AtRandom means that events were picked at random all the time, and each stands for several.
	AtRandom
	// InGlimpses means that events were seen in short windows that slowed the program, so rates are too low.
	InGlimpses
)

// Counters say how much the OS's and the runtime's counters grew.
type Counters struct {
	// Span is the time over which they grew. It is zero if they were not read.
	Span time.Duration
	CPU  time.Duration
	// ThreadSleeps counts the times that a thread gave up its CPU, and ThreadPreemptions the times that the OS took it.
	ThreadSleeps, ThreadPreemptions    int64
	GCCycles, AllocatedBytes, CgoCalls int64
}

// Add adds other to c.
func (c *Counters) Add(other Counters) {
	c.Span += other.Span
	c.CPU += other.CPU
	c.ThreadSleeps += other.ThreadSleeps
	c.ThreadPreemptions += other.ThreadPreemptions
	c.GCCycles += other.GCCycles
	c.AllocatedBytes += other.AllocatedBytes
	c.CgoCalls += other.CgoCalls
}

// Over returns how much the counters would grow in some time, at the same rate.
func (c Counters) Over(span time.Duration) Counters {
	if c.Span <= 0 {
		return Counters{}
	}
	scale := func(n int64) int64 { return int64(float64(n)*float64(span)/float64(c.Span) + 0.5) }
	return Counters{
		Span:              span,
		CPU:               time.Duration(scale(int64(c.CPU))),
		ThreadSleeps:      scale(c.ThreadSleeps),
		ThreadPreemptions: scale(c.ThreadPreemptions),
		GCCycles:          scale(c.GCCycles),
		AllocatedBytes:    scale(c.AllocatedBytes),
		CgoCalls:          scale(c.CgoCalls),
	}
}

// Gauges are the runtime's settings and sizes at the end of a segment. A zero field is unknown.
type Gauges struct {
	GOMAXPROCS, Goroutines int
	// GOGC is -1 if the collector is off. MemoryLimit is GOMEMLIMIT, in bytes.
	GOGC        int
	MemoryLimit int64
	// StartingStack is the size of a new goroutine's stack.
	StartingStack int64

	// The sizes below are the largest that were seen, since a limit on memory must allow for the peak.

	// LiveHeap is what a collection found in use, and HeapGoal the size at which the next should end.
	LiveHeap, HeapGoal int64
	// ScannableHeap is the part of the heap that may hold pointers. Roots is the size of the stacks and the globals.
	ScannableHeap, Roots int64
}

// Update takes in the gauges of a later moment.
func (g *Gauges) Update(later Gauges) {
	keepLatest(&g.GOMAXPROCS, later.GOMAXPROCS)
	keepLatest(&g.Goroutines, later.Goroutines)
	keepLatest(&g.GOGC, later.GOGC)
	keepLatest(&g.MemoryLimit, later.MemoryLimit)
	keepLatest(&g.StartingStack, later.StartingStack)
	g.LiveHeap = max(g.LiveHeap, later.LiveHeap)
	g.HeapGoal = max(g.HeapGoal, later.HeapGoal)
	g.ScannableHeap = max(g.ScannableHeap, later.ScannableHeap)
	g.Roots = max(g.Roots, later.Roots)
}

// keepLatest stores a later value, unless it is the zero that stands for unknown.
func keepLatest[T comparable](value *T, later T) {
	var unknown T
	if later != unknown {
		*value = later
	}
}

// Length returns the clock time that the segment covers.
func (s *Segment) Length() time.Duration { return s.End - s.Start }

// IsTimed reports whether the segment's place in the capture is known.
func (s *Segment) IsTimed() bool { return s.End != 0 }

// CPU returns the CPU time in all the samples.
func (s *Segment) CPU() (total time.Duration) {
	for i := range s.Samples {
		total += s.Samples[i].CPU
	}
	return total
}

// tolerableLoss is the part of a segment's records that may be lost before its counts mislead.
const tolerableLoss = 0.01

// IsLossy reports whether so many records were lost that the segment's counts cannot be trusted.
func (s *Segment) IsLossy() bool {
	return float64(s.Lost) > tolerableLoss*float64(s.Records+s.Lost)
}
