package exectrace

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
)

// The library holds each generation of a trace, about a second of it, in memory.
// A trace from before Go 1.22 is one generation, and takes 14 times its size.
const maxGeneration, maxOldTrace = 512 << 20, 128 << 20

var errTooDense = errors.New("the limit is 512 MiB for one second of a trace, or 128 MiB for a whole one from Go 1.21 or older, and this is over it; " +
	"trace for a shorter time, or under less load")

// An eventKind says which of an event's fields are set.
type eventKind uint8

const (
	// An event of the zero kind tells nothing about the scheduler but the time.
	_ eventKind = iota
	// boundary comes before each generation, and after the last.
	boundary
	// transition is a goroutine's change of state. It only restates the state
	// if From equals To or is undetermined.
	transition
	// procStart is a thread taking an idle P, and procStop a P becoming idle.
	procStart
	procStop
	// procsSet tells GOMAXPROCS.
	procsSet
	// rangeBegin and rangeEnd bound a stop of the world, or other work of the runtime's that Reason names.
	rangeBegin
	rangeEnd
)

// An event is what the library's getters, which are slow, say of one step of a trace.
type event struct {
	Kind     eventKind
	From, To trace.GoState
	Time     trace.Time
	// Thread, Proc, Actor and At say who acted, and where: in a wake-up, the waker.
	Thread trace.ThreadID
	Proc   trace.ProcID
	Actor  trace.GoID
	At     *evidence.Site
	// Subject is the goroutine or the P that changed, or the value of GOMAXPROCS.
	Subject int64
	// Own is the subject's stack, and Reason why it stopped running.
	Own    *evidence.Site
	Reason string
}

// eachEvent gives observe each event, which is valid until it returns, and stops
// at its error. A cut trace gives its whole generations, and then an error.
func (r *Reader) eachEvent(in io.Reader, observe func(*event) error) (err error) {
	buffered := bufio.NewReader(in)
	generation := &io.LimitedReader{R: buffered, N: maxGeneration}
	if header, _ := buffered.Peek(len("go 1.22")); string(header) < "go 1.22" {
		generation.N = maxOldTrace
	}
	defer func() {
		if cause := recover(); cause != nil { // the library's getters panic on corrupt input
			err = fmt.Errorf("corrupt data: %v", cause)
		} else if generation.N == 0 {
			err = errTooDense
		}
		clear(r.interned)
	}()
	events, err := trace.NewReader(generation)
	if err != nil {
		return err
	}
	var e event
	for {
		raw, err := events.ReadEvent()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut trace
			return nil
		} else if err != nil {
			return err
		}
		r.convert(&raw, &e)
		if e.Kind == boundary && generation.N > 0 {
			generation.N = maxGeneration
			clear(r.interned) // every key keeps its generation's tables alive
		}
		if err := observe(&e); err != nil {
			return err
		}
	}
}

func (r *Reader) convert(raw *trace.Event, e *event) {
	*e = event{Time: raw.Time(), Thread: raw.Thread(), Proc: raw.Proc(), Actor: raw.Goroutine()}
	switch raw.Kind() {
	case trace.EventSync:
		e.Kind = boundary
	case trace.EventMetric:
		if m := raw.Metric(); m.Name == "/sched/gomaxprocs:threads" {
			e.Kind = procsSet
			e.Subject = int64(m.Value.Uint64())
		}
	case trace.EventRangeBegin:
		e.Kind = rangeBegin
		e.Reason = raw.Range().Name
		e.At = r.stack(raw.Stack())
	case trace.EventRangeEnd:
		e.Kind = rangeEnd
		e.Reason = raw.Range().Name
	case trace.EventStateTransition:
		change := raw.StateTransition()
		if change.Resource.Kind == trace.ResourceGoroutine {
			e.From, e.To = change.Goroutine()
			e.Kind = transition
			e.Subject = int64(change.Resource.Goroutine())
			e.Reason = change.Reason
			e.Own = r.stack(change.Stack)
			e.At = e.Own
			// Only in these cases can another goroutine have acted.
			if e.From == trace.GoWaiting || e.From == trace.GoNotExist {
				e.At = r.stack(raw.Stack())
			}
		} else if from, to := change.Proc(); from == trace.ProcIdle && to == trace.ProcRunning {
			e.Kind = procStart
			e.Subject = int64(change.Resource.Proc())
		} else if from == trace.ProcRunning && to == trace.ProcIdle {
			e.Kind = procStop
			e.Subject = int64(change.Resource.Proc())
		}
	}
}

// stack interns a generation's stack, once.
func (r *Reader) stack(raw trace.Stack) *evidence.Site {
	if raw == trace.NoStack {
		return nil
	}
	stack, known := r.interned[raw]
	if !known {
		var frames callstack.Stack
		for f := range raw.Frames() {
			frames = append(frames, callstack.Frame{Func: callstack.Canonical(f.Func), File: f.File, Line: int(f.Line)})
		}
		stack = evidence.NewSite(frames, nil)
		r.interned[raw] = stack
	}
	return stack
}
