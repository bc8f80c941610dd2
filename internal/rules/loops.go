package rules

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/source"
)

// A loop is a for statement, and the frame of a sample that is inside it. Loop is nil if there is none.
type loop struct {
	*source.Loop
	frame callstack.Frame
}

// loopAround returns the innermost loop among a stack's first few callers, if their source shows one.
// sourceKnown is false if the source of even the first caller is missing.
func (s *Subject) loopAround(stack callstack.Stack) (l loop, sourceKnown bool) {
	// A loop that is further out than this has other things to do than the operation.
	const maxCalls = 4
	stack = stack[goruntime.Locate(stack).Caller:]
	for i, frame := range stack[:min(len(stack), maxCalls)] {
		fn := s.Source.Function(frame)
		if fn == nil {
			return loop{}, i > 0
		}
		if found := fn.LoopAt(frame.Line); found != nil {
			return loop{found, frame}, true
		}
	}
	return loop{}, len(stack) > 0
}

// holds reports whether a frame is on one of the loop's lines.
func (l loop) holds(f callstack.Frame) bool {
	return f.File == l.frame.File && l.Line <= f.Line && f.Line <= l.Line+strings.Count(l.Text, "\n")
}

// linesAbove returns the lines of the loop on which, with all that they call, some work takes more than a share of the CPU.
// A call such as decoder.Decode reads like a check for something to do, and only its cost shows that it is the job itself.
func (l loop) linesAbove(share float64, work attribute.Charges) (lines []int) {
	lineOf := func(c *attribute.Charge) int { return c.Stack[slices.IndexFunc(c.Stack, l.holds)].Line }
	for _, charges := range attribute.GroupBy(work, lineOf) {
		if charges.Share() > share {
			lines = append(lines, lineOf(charges[0]))
		}
	}
	return lines
}

// fullStack returns a stack of an entry that has all its callers. The entry's own may end at the user's line.
func fullStack(e *attribute.Entry) callstack.Stack {
	if c := e.Charges.Where(func(c *attribute.Charge) bool { return c.At() == e.At() }).Largest(); c != nil {
		return c.Stack
	}
	return e.Stack
}

// workInLoop returns all the work that was sampled inside a loop.
func (s *Subject) workInLoop(l loop) attribute.Charges {
	return s.work(func(c *attribute.Charge) bool { return slices.ContainsFunc(c.Stack, l.holds) })
}

// waiting is what is known of whether the loop around an operation is there only to wait.
type waiting struct {
	onlyWaits bool
	// fromSource is set if the source shows the answer. Otherwise it is a guess from the costs.
	fromSource bool
	// checks is the part of the loop's work that is its checking for something to do.
	checks attribute.Charges
}

// waitingAt judges whether the loop around an entry only waits, from its source if that is at hand.
func (s *Subject) waitingAt(e *attribute.Entry) waiting {
	stack := fullStack(e)
	l, sourceKnown := s.loopAround(stack)
	var work attribute.Charges
	if l.Loop != nil {
		work = s.workInLoop(l)
	} else {
		work = s.work(func(c *attribute.Charge) bool { return c.At().Func == e.At().Func })
	}
	// What the loop calls when it does find something is real work.
	w := waiting{fromSource: sourceKnown}
	w.checks = work.Without(goruntime.InKernel).Where(func(c *attribute.Charge) bool {
		return c.Has(goruntime.OnAtomic|goruntime.Uncontended|goruntime.OnClock) || stack.Has(c.At().Func)
	})
	switch {
	case l.Loop != nil:
		// If the operation is in a function that the loop calls, it must be a fair part of the loop's cost.
		isMainCost := l.frame == e.At() || e.Share() > fairPart*w.checks.Share()
		working := l.linesAbove(outnumbers*(e.Share()+w.checks.Share()), work)
		w.onlyWaits = !l.Advances() && l.CanIdle(l.frame.Line, working...) && isMainCost && !s.takesItemEachPass(l, e)
	case !sourceKnown:
		w.onlyWaits = w.checks.Share() < e.Share()/2
	}
	return w
}

// takesItemEachPass reports whether a loop receives an item somewhere about as often as a select in it finds nothing.
func (s *Subject) takesItemEachPass(l loop, check *attribute.Entry) bool {
	received := s.Entries.Where(func(e *attribute.Entry) bool { return l.holds(e.At()) }).Uses().Received
	return check.Uses.Missed > 0 && outnumbers*received >= check.Uses.Missed
}

// findsNothing reports whether a channel operation runs over and over with no item to show for it.
func (s *Subject) findsNothing(cause *attribute.Cause, e *attribute.Entry) bool {
	empty := e.Uses.Missed + e.Uses.Closed
	if items := e.Uses.Sent + e.Uses.Received; empty+items > 0 {
		return empty > outnumbers*items
	}
	// With no counts, go by cost. A hand-off costs both of its ends about the same, so an operation that costs
	// many times what its other ends do passes few items. Any send that never waits could be such an end.
	const lopsided = 8
	otherEnds := cause.Where(func(other *attribute.Entry) bool { return other != e && other.Op.IsChannel() })
	otherEnds = append(otherEnds, s.Entries.Only(goruntime.Send).Where(func(send *attribute.Entry) bool {
		return send != e && send.Events() == 0 && !slices.Contains(otherEnds, send)
	})...)
	blocking := e.Charges.Where((*attribute.Charge).Blocks).Share()
	return e.Share()-blocking > lopsided*(blocking+otherEnds.Share())
}
