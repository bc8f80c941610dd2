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

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// A Family is the goroutines that one go statement starts. Those that were
// running before any trace saw them have no Creator, and are grouped by Entry.
type Family struct {
	// Entry is the goroutines' first function.
	Entry string
	// Creator is the stack of the go statement, and Parent the family that ran it.
	Creator *evidence.Site
	Parent  *Family
	// Callback is set for goroutines that a timer starts.
	Callback bool
	// System is set for the runtime's and the capture's own goroutines.
	System bool

	wrapped bool // Entry is still the wrapper that WaitGroup.Go starts
	capture bool // the tracer's or the profiler's
}

// An Edge is one way in which goroutines became runnable.
type Edge struct {
	Kind evidence.Kind
	// Op is what the goroutine waited in, and At is where; At is nil for a start.
	Op     goruntime.Op
	At     *evidence.Site
	Family *Family
	// By and ByFamily describe the waker or creator, if a goroutine was one.
	By       *evidence.Site
	ByFamily *Family
}

// A Census counts one family's goroutines in one trace.
type Census struct {
	Created, Exited int64
	// Alive is the number at the trace's end.
	Alive int64
	// Life is the whole running time of those that both started and exited.
	Life evidence.Histogram
	// Run is the running time of them all.
	Run   time.Duration
	Heads evidence.Turnover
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
	Edges    map[Edge]*evidence.Stats
	Families map[*Family]*Census
	// Partial holds the waits that Edges lacks, because they began before the
	// trace or outlasted it. Its keys have no waker. A wait that did not end is
	// of kind Woken, or Syscall.
	Partial   map[Edge]evidence.Waiting
	Occupancy evidence.Occupancy
	// Heads counts all goroutines but the runtime's own.
	Heads evidence.Turnover
	// Timeline holds the long waits, and what the Ps did meanwhile.
	Timeline evidence.Timeline
	// Cut is why the trace ended early, if it did. The rest is still valid.
	Cut error
}
