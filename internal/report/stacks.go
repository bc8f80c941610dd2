package report

import "github.com/schedtax/schedtax/internal/callstack"

// A Category is a part of the split of CPU.
type Category string

// The categories. Capture is the cost of profiling and tracing, which the
// bill's shares leave out.
const (
	Work      Category = "work"
	GC        Category = "gc"
	Scheduler Category = "scheduler"
	Capture   Category = "capture"
)

// Evidence says how scheduler time was tied to a line.
type Evidence string

// The kinds of evidence.
const (
	Measured     Evidence = "measured"
	Estimated    Evidence = "estimated"
	Unattributed Evidence = "unattributed"
)

// A Stack is CPU time under a call stack. Estimated scheduler time has the
// stack that caused it as its outer frames. A goroutine that lives wholly in a
// dependency has the stack that started it as its outer frames. The stacks of a
// report add up to Profile.CPUSeconds.
type Stack struct {
	Frames   callstack.Stack
	Seconds  float64
	Category Category
	// Evidence is set for the Scheduler category.
	Evidence Evidence
	// Rule names the finding that this time belongs to, if any, and Finding is
	// its rank in Report.Findings, counted from one.
	Rule    string
	Finding int
}

// A Wake is one edge of who wakes whom.
type Wake struct {
	// From is empty when no goroutine is the waker; Cause then says what is.
	From, To Location
	// Cause is "channel", "lock", "cond", "waitgroup", "go", "timer", "network" or "other".
	Cause string
	// Count is the number seen in the traces.
	Count int64
	// Share is the scheduler's estimated cost for these wake-ups; it is zero
	// with no CPU evidence.
	Share float64
}
