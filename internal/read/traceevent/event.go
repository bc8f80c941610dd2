package traceevent

import (
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
)

// A Time is nanoseconds on the traced process's clock.
type Time int64

// Sub returns the time since earlier.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t - earlier) }

// A GoID is a goroutine's id.
type GoID = int64

// A ProcID is a P's index.
type ProcID int64

// A ThreadID is the OS's id of a thread.
type ThreadID int64

// None is the id of no goroutine, P or thread.
const None = -1

// A State is what a goroutine is doing.
type State uint8

// The states. Those that a trace restates have the numbers that it gives them.
const (
	Unknown State = iota
	Runnable
	Running
	Syscall
	Waiting
	Absent
)

// A Kind says which of an event's fields are set.
type Kind uint8

// The kinds of event.
const (
	// Other tells nothing about the scheduler but the time.
	Other Kind = iota
	// Boundary comes before each generation, and after the last. It has no time.
	Boundary
	// Transition is a goroutine's change of state, or with From equal to To or
	// Unknown, a restatement.
	Transition
	// ProcStart is a thread taking an idle P, and ProcStop a P becoming idle.
	ProcStart
	ProcStop
	// MaxProcs tells GOMAXPROCS.
	MaxProcs
)

// An Event is one step of a trace. Each has a later time than the one before.
type Event struct {
	Kind     Kind
	From, To State
	Time     Time
	// Thread, Proc, Actor and At say who acted, and where: in a wake-up, the waker.
	Thread ThreadID
	Proc   ProcID
	Actor  GoID
	At     *Stack
	// Subject is the goroutine or the P that changed, or the value of GOMAXPROCS.
	Subject int64
	// Own is the subject's stack, and Reason why it stopped running.
	Own    *Stack
	Reason string
}

// A Stack is a call stack. Events of one generation share them.
type Stack struct {
	// Frames decodes it, innermost first.
	Frames func() callstack.Stack
	// Memo is for the caller to keep what it made of the frames.
	Memo any
}
