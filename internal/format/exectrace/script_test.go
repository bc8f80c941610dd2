package exectrace

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

const (
	ms = time.Millisecond

	unknown  = trace.GoUndetermined
	absent   = trace.GoNotExist
	runnable = trace.GoRunnable
	running  = trace.GoRunning
	waiting  = trace.GoWaiting
	inCall   = trace.GoSyscall
	nobody   = -1
)

// A script feeds a tracker made-up events, so that every figure has one right value.
// Each P has the thread of the same number.
type script struct {
	t       *testing.T
	tracker *tracker
	now     time.Duration
}

func newScript(t *testing.T, r *Reader, start time.Duration) *script {
	return &script{t: t, tracker: newTracker(r), now: time.Second + start}
}

func (s *script) pass(d time.Duration) { s.now += d }

func (s *script) emit(p trace.ProcID, actor trace.GoID, e event) {
	e.Time, e.Actor, e.Proc, e.Thread = trace.Time(s.now), actor, p, trace.ThreadID(p)
	s.tracker.observe(&e)
}

func (s *script) move(p trace.ProcID, g trace.GoID, from, to trace.GoState) {
	s.stop(p, g, from, to, "", nil)
}

func (s *script) stop(p trace.ProcID, g trace.GoID, from, to trace.GoState, reason string, at *evidence.Site) {
	s.emit(p, g, event{Kind: transition, Subject: int64(g), From: from, To: to, Reason: reason, At: at, Own: at})
}

func (s *script) wake(p trace.ProcID, waker, g trace.GoID) {
	e := event{Kind: transition, Subject: int64(g), From: waiting, To: runnable}
	if waker != nobody {
		e.At = s.stackOf("runtime.chansend1", "app.waker")
	}
	s.emit(p, waker, e)
}

func (s *script) create(creator, g trace.GoID, entry string) {
	s.emit(0, creator, event{Kind: transition, Subject: int64(g), From: absent, To: runnable, At: s.stackOf("app.creator"), Own: s.stackOf(entry)})
}

// end closes the trace with an event that changes nothing.
func (s *script) end() *Summary {
	s.t.Helper()
	s.emit(9, nobody, event{})
	summary := s.tracker.finish()
	checkSums(s.t, summary)
	return summary
}

func (s *script) stackOf(funcs ...string) *evidence.Site {
	var frames callstack.Stack
	for _, name := range funcs {
		frames = append(frames, callstack.Frame{Func: name, File: "app.go", Line: 1})
	}
	return evidence.NewSite(frames, nil)
}

func (s *script) receiving() *evidence.Site { return s.stackOf("runtime.chanrecv1", "app.worker") }
func (s *script) reading() *evidence.Site {
	return s.stackOf("internal/poll.(*pollDesc).wait", "app.client")
}

func sumKind(s *Summary, kind evidence.Kind) (sum evidence.Stats) {
	for edge, stats := range s.Edges {
		if edge.Kind == kind {
			sum.Add(stats)
		}
	}
	for edge, wait := range s.Partial {
		if edge.Kind == kind {
			sum.Waiting.Add(wait)
		}
	}
	return sum
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func TestAStateToldLateHeldFromTheStart(t *testing.T) {
	s := newScript(t, NewReader(), 0)
	s.move(0, 10, unknown, running)
	s.pass(4 * ms)
	s.stop(0, 10, running, waiting, "chan receive", s.receiving())
	s.pass(4 * ms)
	s.move(1, 11, unknown, running)
	s.move(1, 12, unknown, runnable)
	s.pass(2 * ms)
	got := s.end()

	if want := []time.Duration{0, 6 * ms, 4 * ms}; !slices.Equal(got.Occupancy.Working, want) {
		t.Errorf("Working = %v, want %v", got.Occupancy.Working, want)
	}
	equal(t, "the first slice", got.Occupancy.Slices[0], evidence.Slice{Length: finestSlice, Running: 2, Queued: 1, Alive: 3})
	equal(t, "the open wait", sumKind(got, evidence.Woken).Waiting, evidence.Waiting{Time: 6 * ms})
}

func TestTheCapturesGoroutinesAreNotCounted(t *testing.T) {
	s := newScript(t, NewReader(), 0)
	s.move(0, 10, unknown, running)
	s.create(10, 11, "runtime/pprof.profileWriter")
	s.move(1, 11, runnable, running)
	s.pass(ms)
	got := s.end()
	equal(t, "time with one P working", got.Occupancy.Working[1], ms)
	equal(t, "waits for a P", got.Occupancy.Queue.Count, 0)
	equal(t, "goroutines", got.Heads, evidence.Turnover{Inherited: 1})
}

func TestIdleTimeGoesToTheWaitThatEndsIt(t *testing.T) {
	s := newScript(t, NewReader(), 0)
	s.move(0, 10, unknown, running)
	s.move(1, 11, unknown, running)
	s.stop(1, 11, running, waiting, "network", s.reading())
	s.pass(ms)
	s.stop(0, 10, running, waiting, "chan receive", s.receiving())
	s.pass(3 * ms)
	// The runtime's own goroutine interrupts the stall, and must not take it.
	s.stop(0, 2, unknown, waiting, "", s.stackOf("runtime.bgscavenge"))
	s.wake(0, nobody, 2)
	s.move(0, 2, runnable, running)
	s.stop(0, 2, running, waiting, "system goroutine wait", s.stackOf("runtime.bgscavenge"))
	s.pass(4 * ms)
	s.wake(1, nobody, 11)
	s.move(1, 11, runnable, running)
	s.pass(ms)
	s.wake(1, 11, 10)
	got := s.end()
	equal(t, "network", sumKind(got, evidence.Polled).Waiting, evidence.Waiting{Time: 8 * ms, Ended: 1, Idle: 7 * ms})
	for edge, stats := range got.Edges {
		if edge.Op == goruntime.Receive {
			equal(t, "channel", stats.Waiting, evidence.Waiting{Time: 8 * ms, Ended: 1})
		}
	}
}

func TestAWaitAcrossTwoTraces(t *testing.T) {
	for gap, want := range map[time.Duration]evidence.Waiting{
		ms:          {Time: 30 * ms, Ended: 1, Idle: 80 * ms},
		time.Second: {}, // anything may have happened in between
	} {
		r := NewReader()
		s := newScript(t, r, 0)
		s.move(0, 10, unknown, running)
		s.stop(0, 10, running, waiting, "network", s.reading())
		s.pass(50 * ms)
		s.end()

		s = newScript(t, r, 50*ms+gap)
		s.move(0, 10, unknown, waiting)
		s.pass(30 * ms)
		s.wake(0, nobody, 10)
		equal(t, "after a gap of "+gap.String(), sumKind(s.end(), evidence.Polled).Waiting, want)
	}
}

func TestWhereAWokenGoroutineRuns(t *testing.T) {
	for _, c := range []struct {
		name         string
		waker, runOn trace.ProcID
		overtaken    bool
		want         evidence.Affinity
	}{
		{"stays", 0, 0, false, evidence.Affinity{Runs: 1, Resumes: 1, Next: 1}},
		{"stays behind another", 0, 0, true, evidence.Affinity{Runs: 1, Resumes: 1}},
		{"follows its waker", 1, 1, false, evidence.Affinity{Runs: 1, Resumes: 1, Next: 1, OtherProc: 1, OtherThread: 1, Followed: 1}},
		{"is stolen", 1, 2, false, evidence.Affinity{Runs: 1, Resumes: 1, OtherProc: 1, OtherThread: 1}},
		{"is stolen back", 1, 0, false, evidence.Affinity{Runs: 1, Resumes: 1}},
	} {
		s := newScript(t, NewReader(), 0)
		s.move(0, 10, unknown, runnable)
		s.move(0, 12, unknown, runnable)
		s.move(0, 10, runnable, running)
		s.stop(0, 10, running, waiting, "chan receive", s.receiving())
		s.move(c.waker, 11, unknown, running)
		s.wake(c.waker, 11, 10)
		s.move(c.waker, 11, running, absent)
		s.pass(ms)
		if c.overtaken {
			s.move(c.runOn, 12, runnable, running)
			s.move(c.runOn, 12, running, absent)
		}
		s.move(c.runOn, 10, runnable, running)
		got := s.end()
		equal(t, c.name, sumKind(got, evidence.Woken).Affinity, c.want)
		equal(t, "the wait for a P", got.Occupancy.Queue.Total, ms)
	}
}

func TestSystemCalls(t *testing.T) {
	s := newScript(t, NewReader(), 0)
	s.move(0, 10, unknown, runnable)
	s.move(0, 10, runnable, running)
	write := s.stackOf("syscall.write", "app.log")
	s.stop(0, 10, running, inCall, "", write)
	s.pass(time.Microsecond)
	s.move(0, 10, inCall, running)
	s.stop(0, 10, running, inCall, "", write)
	s.pass(ms)
	s.move(1, 10, inCall, runnable)
	s.move(1, 10, runnable, running)
	s.stop(1, 10, running, inCall, "", write)
	s.pass(2 * ms)
	calls := sumKind(s.end(), evidence.Syscall)
	equal(t, "calls, slow, lost P and moved", [4]int64{calls.Count, calls.Slow, calls.LostP, calls.Affinity.OtherProc}, [4]int64{3, 1, 1, 1})
	equal(t, "waiting", calls.Waiting, evidence.Waiting{Time: 3*ms + time.Microsecond, Ended: 2, Idle: ms + time.Microsecond})
}

func TestAStartThatFindsNoWorkIsWasted(t *testing.T) {
	s := newScript(t, NewReader(), 0)
	s.move(0, 10, unknown, runnable)
	for _, useful := range []bool{false, true, false} {
		s.emit(0, nobody, event{Kind: procStart})
		if useful {
			s.move(0, 10, runnable, running)
			s.move(0, 10, running, absent)
		}
		s.emit(0, nobody, event{Kind: procStop})
	}
	got := s.end().Occupancy
	equal(t, "starts and wasted starts", [2]int64{got.ProcStarts, got.WastedStarts}, [2]int64{3, 2})
}

func TestStartedAgainstAlive(t *testing.T) {
	s := newScript(t, NewReader(), 0)
	s.move(0, 10, unknown, running)
	id := trace.GoID(100)
	for _, burst := range []trace.GoID{3, 700, 5} {
		for g := range burst {
			s.create(10, id+g, "app.task")
		}
		for range burst {
			s.move(1, id, runnable, running)
			s.move(1, id, running, absent)
			id++
		}
	}
	s.stop(0, 11, unknown, waiting, "", s.receiving())
	s.stop(0, 2, unknown, waiting, "", s.stackOf("runtime.bgsweep"))
	heads := s.end().Heads
	equal(t, "started, peak and left", [3]int64{heads.Started, heads.Peak(), heads.Left()}, [3]int64{708, 702, 2})
}

func TestALongTraceKeepsItsTimelineBounded(t *testing.T) {
	s := newScript(t, NewReader(), 0)
	s.move(0, 10, unknown, running)
	s.pass(time.Hour)
	s.move(0, 10, running, absent)
	s.pass(time.Hour)
	timeline := s.end().Occupancy.Slices
	within(t, "slices", int64(len(timeline)), maxSlices/2, maxSlices)
	equal(t, "running at first and at last", [2]float64{timeline[0].Running, timeline[len(timeline)-1].Running}, [2]float64{1, 0})
}
