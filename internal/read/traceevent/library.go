package traceevent

import (
	"fmt"
	"io"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/callstack"
)

var libraryStates = map[trace.GoState]State{
	trace.GoNotExist: Absent, trace.GoRunnable: Runnable, trace.GoRunning: Running, trace.GoWaiting: Waiting, trace.GoSyscall: Syscall,
}

func readByLibrary(in io.Reader, observe Observer) (err error) {
	defer func() {
		// The library's getters panic on corrupt input.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("corrupt data: %v", cause)
		}
	}()
	events, err := trace.NewReader(in)
	if err != nil {
		return err
	}
	c := converter{stacks: map[trace.Stack]*Stack{}}
	for {
		event, err := events.ReadEvent()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut trace
			return nil
		} else if err != nil {
			return err
		}
		if err := observe(c.convert(&event)); err != nil {
			return err
		}
	}
}

// A converter turns the library's events into ours.
type converter struct {
	event  Event
	stacks map[trace.Stack]*Stack
}

func (c *converter) convert(from *trace.Event) *Event {
	e := &c.event
	*e = Event{Time: Time(from.Time()), Thread: ThreadID(from.Thread()), Proc: ProcID(from.Proc()), Actor: GoID(from.Goroutine())}
	switch from.Kind() {
	case trace.EventSync:
		e.Kind = Boundary
		clear(c.stacks) // every key keeps its generation's tables alive
	case trace.EventMetric:
		if m := from.Metric(); m.Name == "/sched/gomaxprocs:threads" {
			e.Kind, e.Subject = MaxProcs, int64(m.Value.Uint64())
		}
	case trace.EventStateTransition:
		change := from.StateTransition()
		if change.Resource.Kind == trace.ResourceProc {
			e.Kind, e.Subject = procKind(change.Proc()), int64(change.Resource.Proc())
			break
		}
		before, after := change.Goroutine()
		e.Kind, e.Subject, e.From, e.To = Transition, int64(change.Resource.Goroutine()), libraryStates[before], libraryStates[after]
		e.At, e.Own, e.Reason = c.stack(from.Stack()), c.stack(change.Stack), change.Reason
	}
	return e
}

func procKind(from, to trace.ProcState) Kind {
	switch {
	case from == trace.ProcIdle && to == trace.ProcRunning:
		return ProcStart
	case from == trace.ProcRunning && to == trace.ProcIdle:
		return ProcStop
	}
	return Other
}

func (c *converter) stack(key trace.Stack) *Stack {
	if key == trace.NoStack {
		return nil
	}
	stack := c.stacks[key]
	if stack == nil {
		stack = &Stack{Frames: func() (frames callstack.Stack) {
			for f := range key.Frames() {
				frames = append(frames, callstack.Frame{Func: f.Func, File: f.File, Line: int(f.Line)})
			}
			return frames
		}}
		c.stacks[key] = stack
	}
	return stack
}
