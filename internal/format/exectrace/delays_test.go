package exectrace

import (
	"testing"
	"time"
)

// The goroutine that restarts the world looks at the sockets, so the trace names it as the waker.
func TestASocketIsLateForAsLongAsTheWorldWasStopped(t *testing.T) {
	for waker, want := range map[string]time.Duration{"runtime.startTheWorld": 50 * ms, "internal/poll.(*FD).Close": 0} {
		s := newScript(t, NewReader(), 0)
		s.move(0, 10, unknown, running)
		s.move(1, 11, unknown, running)
		s.stop(1, 11, running, waiting, "network", s.reading())
		s.emit(0, 10, event{Kind: rangeBegin, Reason: "stop-the-world (all goroutines stack trace)"})
		s.pass(50 * ms)
		s.emit(0, 10, event{Kind: transition, Subject: 11, From: waiting, To: runnable, At: s.stackOf(waker, "app.status")})
		s.emit(0, 10, event{Kind: rangeEnd, Reason: "stop-the-world (all goroutines stack trace)"})
		s.move(1, 11, runnable, running)
		var got time.Duration
		for _, h := range s.end().Timeline.Holdups {
			got += h.Length()
		}
		equal(t, "the hold-up of a socket woken by "+waker, got, want)
	}
}

func TestASocketIsNotLateInAnIdleProcessWhoseGOMAXPROCSIsUnknown(t *testing.T) {
	s := newScript(t, NewReader(), 0)
	s.move(0, 10, unknown, running)
	s.stop(0, 10, running, waiting, "network", s.reading())
	s.pass(50 * ms)
	s.wake(0, nobody, 10)
	s.move(0, 10, runnable, running)
	equal(t, "hold-ups", len(s.end().Timeline.Holdups), 0)
}
