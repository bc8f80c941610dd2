// Package story tells the scheduler's side of things from the traces: whether
// the Ps were used, what goroutines waited for, where they resumed, and how
// many there were. It counts and times; what that costs is the bill's business.
package story

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
)

// A Subject is what the story is told of.
type Subject struct {
	// Bill is drawn up from the segments that have a schedule.
	Bill *attribute.Bill
	// Lifetime is the whole time that was captured, and CPUs is how many the program could use. Either may be zero.
	Lifetime time.Duration
	CPUs     int
	Locate   func(callstack.Frame) report.Location
}

// A teller fills in a Story from the traces.
type teller struct {
	*report.Story
	bill     *attribute.Bill
	traces   evidence.Segments
	lifetime time.Duration
	cpus     int
	locate   func(callstack.Frame) report.Location
	// idleForRequests is the part of the network's idle share that is a server awaiting clients.
	idleForRequests float64
}

// Tell returns the story, or nil if no segment has a schedule.
func Tell(s Subject) *report.Story {
	t := &teller{
		Story: &report.Story{}, bill: s.Bill, traces: s.Bill.Segments.WithSchedule(),
		lifetime: s.Lifetime, cpus: s.CPUs, locate: s.Locate,
	}
	for _, trace := range t.traces {
		t.Windows++
		t.Seconds += trace.Watched.Seconds()
	}
	if t.Seconds <= 0 {
		return nil
	}
	t.addProcs()
	t.addSeries()
	t.addWaits()
	t.addAffinity()
	t.addGoroutines()
	t.addSummary()
	t.addNotes()
	return t.Story
}

// isProgram reports whether an edge is the program's, not the runtime's or the
// capture's. The handlers of net/http/pprof run on the program's goroutines.
func isProgram(edge evidence.Edge) bool {
	return !edge.Family.IsSystem() && (edge.At == nil || !edge.At.Class.Capture)
}

// A tally sums figures by line.
type tally[V any] map[callstack.Frame]*V

func (t tally[V]) at(line callstack.Frame) *V {
	if t[line] == nil {
		t[line] = new(V)
	}
	return t[line]
}

// top returns the heaviest lines that weigh anything, in the same order on every reading.
func (t tally[V]) top(weight func(*V) float64) []callstack.Frame {
	var lines []callstack.Frame
	for line, value := range t {
		if !line.IsZero() && weight(value) > 0 {
			lines = append(lines, line)
		}
	}
	slices.SortFunc(lines, func(x, y callstack.Frame) int {
		return cmp.Or(cmp.Compare(weight(t[y]), weight(t[x])), compareLines(x, y))
	})
	return lines[:min(len(lines), report.MaxStoryLines)]
}

// flowLine returns the line that the bill gives a flow, or the zero Frame.
func flowLine(e *attribute.Entry) callstack.Frame {
	if e == nil {
		return callstack.Frame{}
	}
	return e.Line()
}

func compareLines(x, y callstack.Frame) int {
	return cmp.Or(cmp.Compare(x.File, y.File), cmp.Compare(x.Line, y.Line), cmp.Compare(x.Func, y.Func))
}
