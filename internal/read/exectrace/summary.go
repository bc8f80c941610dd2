// Package exectrace streams execution traces into counts and edges. It never
// holds a trace's events.
//
// Every time a goroutine becomes runnable is counted on an Edge, which says
// where it waited and who readied it. The edge also collects what followed: the
// time that Ps spent getting to it, the idle Ps that were started for it, and
// how long it then ran.
package exectrace

import (
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A Stack is a call stack, interned so that equal stacks are equal pointers.
type Stack struct {
	Frames callstack.Stack
	// Class holds the operation and its caller, as goruntime.Locate finds them.
	goruntime.Class
	site timeline.Site
}

// A Family is the goroutines that one go statement starts. Those that were
// running before any trace saw them have no Creator, and are grouped by Entry.
type Family struct {
	// Entry is the goroutines' first function.
	Entry string
	// Creator is the stack of the go statement, and Parent the family that ran it.
	Creator *Stack
	Parent  *Family
	// Callback is set for goroutines that a timer starts.
	Callback bool
	// System is set for the runtime's and the capture's own goroutines.
	System bool

	wrapped bool // Entry is still the wrapper that WaitGroup.Go starts
	capture bool // the tracer's or the profiler's
}

// A Kind is the way a goroutine became runnable.
type Kind uint8

// The kinds of edge.
const (
	// Woken is a wake-up by another goroutine.
	Woken Kind = iota
	// Timer is a wake-up by a timer, inferred from the absence of a waker.
	Timer
	// Polled is a wake-up by the network poller.
	Polled
	// Created is a goroutine's start.
	Created
	// Yielded is a call of runtime.Gosched.
	Yielded
	// Preempted is the end of a time slice.
	Preempted
	// Syscall is a system call, whether or not it lost its P.
	Syscall
)

// An Edge is one way in which goroutines became runnable.
type Edge struct {
	Kind Kind
	// Op is what the goroutine waited in, and At is where; At is nil for a start.
	Op     goruntime.Op
	At     *Stack
	Family *Family
	// By and ByFamily describe the waker or creator, if a goroutine was one.
	By       *Stack
	ByFamily *Family
}

// Stats is what happened on one edge.
type Stats struct {
	Count int64
	// Guessed counts those whose wait began before the trace, so that the next one stands in for it.
	Guessed int64
	// Calls counts the waker's calls; one broadcast wakes many.
	Calls int64
	// Futile counts the goroutines that went back to the same wait, having woken
	// and started nobody.
	Futile int64
	// Slow counts the system calls that took long enough to have slept, and
	// LostP those whose P was given away.
	Slow, LostP int64
	// Pinned counts the goroutines that resumed by waking their own thread.
	Pinned int64
	// ProcStarts counts the idle Ps that were started on this edge's account,
	// and Gap is the time that Ps spent with no goroutine on it.
	ProcStarts int64
	Gap        time.Duration
	// Run is the time from resuming to the next wait or the exit, leaving out
	// waits for locks. For a system call it is the call's length.
	Run Histogram
	// Waiting is what came before the goroutines were ready, and Affinity where they then ran.
	Waiting  Waiting
	Affinity Affinity
}

// Add adds other to s.
func (s *Stats) Add(other *Stats) {
	s.Count += other.Count
	s.Guessed += other.Guessed
	s.Calls += other.Calls
	s.Futile += other.Futile
	s.Slow += other.Slow
	s.LostP += other.LostP
	s.Pinned += other.Pinned
	s.ProcStarts += other.ProcStarts
	s.Gap += other.Gap
	s.Run.Merge(&other.Run)
	s.Waiting.Add(other.Waiting)
	s.Affinity.Add(other.Affinity)
}

// A Census counts one family's goroutines in one trace.
type Census struct {
	Created, Exited int64
	// Alive is the number at the trace's end.
	Alive int64
	// Life is the whole running time of those that both started and exited.
	Life Histogram
	// Run is the running time of them all.
	Run   time.Duration
	Heads Headcount
}

// A Summary is what one trace held.
type Summary struct {
	// Events counts all that the reader returned, Goroutines the distinct ids in
	// state transitions, and Blocks the transitions from running to waiting.
	Events, Goroutines, Blocks int64
	Span                       time.Duration
	// GOMAXPROCS is the last value, or zero if the trace gives none.
	GOMAXPROCS int
	// Busy is the time that Ps spent running goroutines.
	Busy     time.Duration
	Edges    map[Edge]*Stats
	Families map[*Family]*Census
	// Partial holds the waits that Edges lacks, because they began before the
	// trace or outlasted it. Its keys have no waker. A wait that did not end is
	// of kind Woken, or Syscall.
	Partial   map[Edge]Waiting
	Occupancy Occupancy
	// Heads counts all goroutines but the runtime's own.
	Heads Headcount
	// Timeline holds the long waits, and what the Ps did meanwhile.
	Timeline *timeline.Timeline
	// Cut is why the trace ended early, if it did. The rest is still valid.
	Cut error
}
