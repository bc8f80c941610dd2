package analyze

// This file lays the bill out as call stacks, for the flame graph and the pprof export.

import (
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// otherGoroutine stands between the frames of two goroutines.
var otherGoroutine = callstack.Stack{{Func: report.OtherGoroutine}}

// addStacks gives each charge a stack that passes through the line of its row in the bill.
// The bill leaves out the windows that tracing distorted, so the stacks are scaled up to the whole profile.
func (a *analysis) addStacks() {
	if a.subject.CPU == 0 {
		return
	}
	callers := a.outerCallers()
	locations := map[callstack.Frame]*report.Location{}
	secondsPerShare := a.Profile.CPUSeconds / a.subject.Charges.Share()
	for _, c := range a.subject.Charges {
		line := chargedLine(c)
		stack := report.Stack{
			Frames:   withoutRuntimeRoots(a.framesOf(c, callers)),
			Seconds:  c.Share * secondsPerShare,
			Category: c.Overhead(),
			Evidence: c.Evidence,
			Finding:  a.owners[c].id,
			Rule:     a.owners[c].rule,
		}
		if index := indexOfLine(stack.Frames, line); index >= 0 {
			if locations[line] == nil {
				locations[line] = a.places.optional(line)
			}
			stack.Line = locations[line]
			stack.LineIndex = index
		}
		a.Stacks = append(a.Stacks, stack)
	}
}

// chargedLine returns the line of a charge's row in the bill, or the zero Frame.
func chargedLine(c *attribute.Charge) callstack.Frame {
	if category := c.Overhead(); category == report.Work || category == report.Capture {
		return callstack.Frame{}
	}
	return keyOf(c).line
}

// indexOfLine returns the index of the innermost frame at a line, or -1.
func indexOfLine(frames callstack.Stack, line callstack.Frame) int {
	if line.IsZero() {
		return -1
	}
	return slices.Index(frames, line)
}

// framesOf returns a charge's own frames, followed by those that it ran for.
func (a *analysis) framesOf(c *attribute.Charge, callers map[string]callstack.Stack) callstack.Stack {
	line := chargedLine(c)
	outer := a.contextOf(c)
	if !line.IsZero() && !slices.Contains(c.Stack, line) && !slices.Contains(outer, line) {
		// The sample does not show the line that pays for it, as when a go statement pays for a growing stack.
		outer = callstack.Stack{line}
		if c.Pool == goruntime.NoPool {
			outer = slices.Concat(otherGoroutine, outer)
		}
	}
	return slices.Concat(c.Stack, outer, callers[outer.Root().Func])
}

// contextOf returns the frames that a charge ran for, without the calls that it was no part of.
// A woken goroutine's work is not time in the channel send that woke it, and marking is not time in the allocator.
func (a *analysis) contextOf(c *attribute.Charge) callstack.Stack {
	context := c.Context
	switch {
	case len(context) == 0:
		return nil
	case c.Category == report.GC:
		context = context[goruntime.Locate(context).Caller:]
	case c.Pool == goruntime.NoPool:
		return a.handedOverBy(context)
	}

	// The context is the stack of the goroutine that parked or allocated. If that goroutine lives
	// wholly in a library, the stack of the one that gave it work follows, and begins in the runtime.
	for i := goruntime.Locate(context).Caller; i < len(context); i++ {
		if a.subject.Owners.Of(context[i]).User {
			break
		}
		if context[i].Package() == "runtime" {
			return slices.Concat(context[:i], a.handedOverBy(context[i:]))
		}
	}
	return context
}

// handedOverBy cuts the stack that started or woke a goroutine back to the user's line.
// With no such line it cuts only the runtime's operation.
func (a *analysis) handedOverBy(stack callstack.Stack) callstack.Stack {
	first := slices.IndexFunc(stack, func(f callstack.Frame) bool { return a.subject.Owners.Of(f).User })
	if first < 0 {
		first = goruntime.Locate(stack).Caller
	}
	if first >= len(stack) {
		return nil
	}
	return slices.Concat(otherGoroutine, stack[first:])
}

// outerCallers returns the commonest callers of each function of the user's. A recorded
// site ends at the user's line, and would otherwise be drawn apart from that line's own samples.
func (a *analysis) outerCallers() map[string]callstack.Stack {
	callers := map[string]callstack.Stack{}
	largest := map[string]float64{}
	for _, c := range a.subject.Charges {
		for i, f := range c.Stack {
			if c.Share > largest[f.Func] && a.subject.Owners.Of(f).User {
				callers[f.Func] = c.Stack[i+1:]
				largest[f.Func] = c.Share
			}
		}
	}
	return callers
}

// withoutRuntimeRoots drops the callers that only some kinds of evidence record.
// They would split the time of one function in two.
func withoutRuntimeRoots(frames callstack.Stack) callstack.Stack {
	if len(frames) == 0 {
		return frames
	}
	callers := slices.DeleteFunc(frames[1:], func(f callstack.Frame) bool {
		return f.Func == "runtime.main" || f.Func == "runtime.goexit"
	})
	return frames[:1+len(callers)]
}
