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

	// The rest are the runtime's part of what Tax counts as work.

	Allocation Category = "allocation"
	Syscall    Category = "syscall"
	Cgo        Category = "cgo"
	Atomic     Category = "atomic"
)

// Evidence says how scheduler time was tied to a line.
type Evidence string

// The kinds of evidence.
const (
	Measured     Evidence = "measured"
	Estimated    Evidence = "estimated"
	Unattributed Evidence = "unattributed"
)

// OtherGoroutine is the name of a frame that is no call. The frames inside it ran in
// a goroutine that the line outside it started or gave work to.
const OtherGoroutine = "(in another goroutine)"

// A Stack is CPU time under a call stack. Time that the runtime or a library's goroutine
// spent for a line has that line and its callers as its outer frames. The stacks of a
// report add up to Profile.CPUSeconds.
type Stack struct {
	Frames   callstack.Stack
	Seconds  float64
	Category Category
	// Evidence is set for scheduler time, and for the collector's time that was shared out among the lines.
	Evidence Evidence
	// Line is the line that the bill charges this time to, and LineIndex its place in Frames.
	// Line is nil for the program's own code, and for overhead that has no line.
	Line      *Location
	LineIndex int
	// Finding is the ID of the finding, lead or accepted finding that this time belongs to, if any.
	// Rule is that finding's rule.
	Finding, Rule string
}

// Wakes says who wakes whom.
type Wakes struct {
	// Edges come with the most expensive first.
	Edges []Wake
	// Seconds is the time in which wake-ups were counted. It is zero if they were not.
	Seconds float64
	// Sampled is set if only some wake-ups were seen, and the counts were scaled up from those.
	Sampled bool
}

// A Wake is one edge of who wakes whom.
type Wake struct {
	// From is empty when no goroutine is the waker; Cause then says what is.
	From, To Location
	// Cause is "channel", "lock", "cond", "waitgroup", "go", "timer", "network" or "other".
	Cause string
	// Count is the number in Wakes.Seconds.
	Count int64
	// Share is the scheduler's estimated cost for these wake-ups; it is zero
	// with no CPU evidence.
	Share float64
}
