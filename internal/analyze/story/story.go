// Package story tells the scheduler's side of things from the traces: whether
// the Ps were used, what goroutines waited for, where they resumed, and how
// many there were. It counts and times; what that costs is the bill's business.
package story

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
)

// Chains of creators are followed this far.
const maxHops = 8

type teller struct {
	*report.Story
	bill   *attribute.Bill
	traces []read.Trace
	locate func(callstack.Frame) report.Location
	// starters holds the user's line for goroutines that live wholly in a dependency.
	starters map[*exectrace.Family]callstack.Frame
	// idleForRequests is the part of the network's idle share that is a server awaiting clients.
	idleForRequests float64
}

// Tell returns the story of a bill's traces, or nil if they cover no time.
func Tell(b *attribute.Bill, locate func(callstack.Frame) report.Location) *report.Story {
	t := &teller{Story: &report.Story{}, bill: b, traces: b.Evidence.Traces, locate: locate, starters: map[*exectrace.Family]callstack.Frame{}}
	for _, trace := range t.traces {
		t.Windows++
		t.Seconds += trace.Span.Seconds()
	}
	if t.Seconds <= 0 {
		return nil
	}
	for _, f := range slices.Backward(b.Flows) {
		if f.To != nil && f.To.Remote && f.Kind != exectrace.Created {
			t.starters[f.Family] = f.To.User
		}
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

// lineOf returns the user's nearest line to a stack, as the bill does: on the
// stack, or else where its goroutine was started, or else in the dependency.
func (t *teller) lineOf(at *exectrace.Stack, family *exectrace.Family) callstack.Frame {
	line := cmp.Or(t.bill.Owners.NearestUser(at.Frames), t.starters[family])
	for hops := 0; line.IsZero() && family != nil && family.Creator != nil && hops < maxHops; hops++ {
		line, family = t.bill.Owners.NearestUser(family.Creator.Frames), family.Parent
	}
	if line.IsZero() && at.Caller < len(at.Frames) {
		return at.Frames[at.Caller]
	}
	return line
}

// isProgram reports whether an edge is the program's, not the runtime's or the
// capture's. The handlers of net/http/pprof run on the program's goroutines.
func isProgram(edge exectrace.Edge) bool {
	if edge.Family == nil || edge.Family.System {
		return false
	}
	return edge.At == nil || !slices.ContainsFunc(edge.At.Frames, func(f callstack.Frame) bool { return goruntime.IsCapture(f.Func) })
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
