package traceevent

import (
	"errors"
	"maps"

	"github.com/schedtax/schedtax/internal/read/idtable"
)

// A scheduler mirrors the runtime's. A record leaves out whatever follows from
// its thread's past, and can happen only from certain states.
type scheduler struct {
	goroutines idtable.Table[goroutine]
	procs      idtable.Table[proc]
	threads    map[ThreadID]*thread

	*generation
	first        uint64
	nanosPerTick float64

	// now is the time of the record being applied, and event the latest given to observe.
	now     Time
	event   Event
	observe Observer
	err     error
}

// A thread's goroutine is running or in a system call.
type thread struct {
	id        ThreadID
	proc      *proc
	goroutine *goroutine
}

// A turn orders the records that pass a goroutine or a P between threads. Each generation counts anew.
type turn struct{ generation, count uint64 }

// take moves on to count, if that comes next.
func (t *turn) take(generation, count uint64) bool {
	if t.generation != generation || t.count+1 != count {
		return false
	}
	t.count = count
	return true
}

var errNoEntry = errors.New("an event's stack or reason is missing from its generation")

func newScheduler(observe Observer) *scheduler {
	return &scheduler{threads: map[ThreadID]*thread{}, observe: observe}
}

func (s *scheduler) thread(id ThreadID) *thread {
	t := s.threads[id]
	if t == nil {
		t = &thread{id: id}
		s.threads[id] = t
	}
	return t
}

func (s *scheduler) begin(g *generation) {
	if s.nanosPerTick == 0 {
		s.first = g.number
	}
	s.generation, s.nanosPerTick = g, 1e9/float64(g.ticksPerSecond)
}

func (s *scheduler) end() {
	for range s.samples {
		s.emitKind(Other)
	}
	maps.DeleteFunc(s.threads, func(_ ThreadID, t *thread) bool { return t.proc == nil && t.goroutine == nil })
	s.generation = nil
}

// apply carries out c's record and reports true, unless it cannot happen yet.
func (s *scheduler) apply(c *cursor) bool {
	const latest = 1 << 62 // so that a corrupt time cannot overflow
	s.now = Time(min(float64(c.ticks)*s.nanosPerTick, latest))
	t, a := c.thread, &c.args
	switch c.code {
	case codeStart:
		return s.start(t, GoID(a[0]), a[1])
	case codeBlock:
		return s.stop(t, Waiting, a[0], a[1])
	case codeYield:
		return s.stop(t, Runnable, a[0], a[1])
	case codeExit:
		return s.stop(t, Absent, 0, 0)
	case codeWake:
		return s.wake(t, GoID(a[0]), a[1], a[2])
	case codeCreate:
		return s.create(t, GoID(a[0]), Runnable, a[1], a[2])
	case codeCreateParked:
		return s.create(t, GoID(a[0]), Waiting, a[1], a[2])
	case codeSwitch:
		return s.switchTo(t, GoID(a[0]), a[1], Waiting)
	case codeSwitchExit:
		return s.switchTo(t, GoID(a[0]), a[1], Absent)
	case codeStatus:
		return s.restate(t, GoID(a[0]), ThreadID(a[1]), a[2], 0)
	case codeStatusStack:
		return s.restate(t, GoID(a[0]), ThreadID(a[1]), a[2], a[3])
	case codeSyscall:
		return s.enterSyscall(t, a[0], a[1])
	case codeSyscallEnd:
		return s.leaveSyscall(t)
	case codeSyscallLostP:
		return s.leaveSyscallLate(t)
	case codeEnterFromC:
		return s.enterFromC(t, GoID(a[0]))
	case codeReturnToC:
		return s.returnToC(t)
	case codeProcStart:
		return s.startProc(t, int64(a[0]), a[1])
	case codeProcStop:
		return s.stopProc(t)
	case codeProcSteal:
		return s.stealProc(t, int64(a[0]), a[1], ThreadID(a[2]))
	case codeProcStatus:
		return s.restateProc(t, int64(a[0]), a[1])
	case codeMaxProcs:
		s.prepare(t, MaxProcs, int64(a[0]))
		s.emit()
	default:
		s.emitKind(Other)
	}
	return true
}

// prepare begins an event that t causes.
func (s *scheduler) prepare(t *thread, kind Kind, subject int64) *Event {
	e := &s.event
	e.Kind, e.Subject, e.Thread, e.Proc, e.Actor = kind, subject, t.id, None, None
	if t.proc != nil {
		e.Proc = ProcID(t.proc.id)
	}
	if t.goroutine != nil {
		e.Actor = t.goroutine.id
	}
	return e
}

func (s *scheduler) emit() {
	s.event.Time = max(s.now, s.event.Time+1)
	if s.err == nil {
		s.err = s.observe(&s.event)
	}
}

func (s *scheduler) emitKind(kind Kind) {
	s.event.Kind = kind
	s.emit()
}

func (s *scheduler) stack(id uint64) *Stack {
	stack, ok := s.stacks.get(id)
	if !ok {
		s.err = errNoEntry
	}
	return stack
}

func (s *scheduler) text(id uint64) string {
	text, ok := s.strings.get(id)
	if !ok {
		s.err = errNoEntry
	}
	return text
}
