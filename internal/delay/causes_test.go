package delay

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
)

func TestACallThatKeepsTheWorldWaitingIsBlamedAndNotTheCollector(t *testing.T) {
	hashing := site("crypto/md5.block crypto/md5.(*digest).Write main.hash:70 main.chore:5")
	forced := site("runtime.gcStart runtime.GC main.chore:5")
	for name, test := range map[string]struct {
		turn evidence.Turn
		// ran is for how long of the 60 ms it had a CPU.
		ran  time.Duration
		want string
	}{
		"it shares its CPU":     {evidence.Turn{Stack: hashing, Born: starter}, 20 * ms, "stop-the-world:70"},
		"one goroutine runs on": {evidence.Turn{Stack: hashing, Born: starter}, 60 * ms, "stop-the-world:70"},
		"the collector works":   {evidence.Turn{Collecting: true}, 60 * ms, "gc-pressure:5"},
	} {
		t.Run(name, func(t *testing.T) {
			s := server(4 * time.Second)
			s.everySecond(60*ms, func(at evidence.Span) {
				s.queue(at)
				s.fill(span(at.Began, test.ran), 1, test.ran, test.turn)
				s.Pauses = append(s.Pauses, evidence.Pause{Span: at, Collecting: true, Site: forced})
			})
			_, findings := s.diagnose()
			if got := names(findings); got != test.want {
				t.Fatalf("got %q, want %q", got, test.want)
			}
			if advised := strings.Contains(findings[0].Remedy, "work in pieces"); advised != (test.turn.Stack != nil) {
				t.Errorf("the remedy is %q", findings[0].Remedy)
			}
		})
	}
}

func TestWokenComputationsAreNamedWhereTheyCompute(t *testing.T) {
	waker := site("runtime.closechan main.refresh:80")
	for _, each := range []time.Duration{ms, 5 * ms, 20 * ms} {
		s := server(4 * time.Second)
		s.everySecond(60*ms, func(at evidence.Span) {
			s.queue(at)
			s.fill(at, 2, each, evidence.Turn{Stack: merge, Born: starter, By: waker, Position: 20})
		})
		_, findings := s.diagnose()
		if len(findings) != 1 {
			t.Fatalf("turns of %v gave %q, want one finding", each, names(findings))
		}
		if f := findings[0]; f.Line != 20 && !strings.Contains(fmt.Sprint(f.Others), "main.merge") {
			t.Errorf("turns of %v gave %q, with no word of the line that computes: %+v", each, names(findings), f.Others)
		}
	}
}

func TestALockWhoseHolderWaitsForAnotherIsNoSecondFinding(t *testing.T) {
	innerWait := site("sync.(*Mutex).Lock main.lookup:90")
	innerRelease := site("sync.(*Mutex).Unlock main.lookup:91")
	for gap, want := range map[time.Duration]int{ms / 10: 1, 300 * ms: 2} {
		s := server(4 * time.Second)
		s.everySecond(60*ms, func(at evidence.Span) {
			s.lock(at, unlock)
			second := evidence.Holdup{Kind: evidence.OnLock, Site: innerWait, By: innerRelease, Waker: 1 << 41}
			s.hold(span(at.Began+gap, at.Length()), second)
		})
		_, findings := s.diagnose()
		if len(findings) != want || !strings.Contains(names(findings), "slow-holder:41") {
			t.Errorf("a second lock released %v later gave %q, want %d findings", gap, names(findings), want)
		}
	}
}

func TestJobsThatQueueForALimiterAreNoRequests(t *testing.T) {
	acquire := site("runtime.chansend1 main.job:100")
	release := site("runtime.chanrecv1 main.job:102")
	for run, want := range map[time.Duration]int{5 * ms: 0, 20 * time.Microsecond: 1} {
		s := server(4 * time.Second)
		s.everySecond(60*ms, func(at evidence.Span) {
			s.hold(at, evidence.Holdup{
				Kind: evidence.OnSlot, Site: acquire, By: release, Waker: 1 << 40, Trigger: evidence.Trigger{Hops: 1},
			})
		})
		admitted := evidence.Flow{Edge: evidence.Edge{Kind: evidence.Woken, At: acquire, By: release}}
		admitted.Count = 200
		admitted.Run.AddN(run, 200)
		s.flows = append(s.flows, admitted)
		if _, findings := s.diagnose(); len(findings) != want {
			t.Errorf("waiters that then run for %v gave %q, want %d findings", run, names(findings), want)
		}
	}
}

func TestADelayThatRestsOnALateSocketSaysSo(t *testing.T) {
	for unseen, want := range map[time.Duration]bool{0: false, 3 * ms: true} {
		s := server(4 * time.Second)
		s.everySecond(60*ms, func(at evidence.Span) {
			s.hold(at, evidence.Holdup{Site: s.inlet, Unseen: unseen})
			s.fill(at, 2, 60*ms, evidence.Turn{Stack: merge, Born: starter})
		})
		latency, findings := s.diagnose()
		for _, said := range []string{latency.Summary(), findings[0].Delay.String()} {
			if strings.Contains(said, "inferred") != want {
				t.Errorf("with %v of each wait unseen, got %q", unseen, said)
			}
		}
	}
}

func TestTheEpisodeShownHasTheWorstDelay(t *testing.T) {
	s := server(4 * time.Second)
	// The first episode lasts longer, but none of its requests waits for more than 20 ms.
	for at := 500 * ms; at < 900*ms; at += 16 * ms {
		s.queue(span(at, 20*ms))
	}
	s.fill(span(500*ms, 420*ms), 2, 420*ms, evidence.Turn{Stack: merge, Born: starter})
	worst := span(2*time.Second, 80*ms)
	s.queue(worst)
	s.fill(worst, 2, 80*ms, evidence.Turn{Stack: merge, Born: starter})
	latency, _ := s.diagnose()
	if e := latency.Episodes[0]; e.AtSeconds != 2 || e.DelaySeconds != 0.08 || latency.Series[e.Column].Finding != 1 {
		t.Errorf("got the episode at %v s with a delay of %v s, want that at 2 s with 80 ms", e.AtSeconds, e.DelaySeconds)
	}
}

func TestAStopsLengthDoesNotDependOnTheNumberOfPs(t *testing.T) {
	hashing := site("crypto/md5.block crypto/md5.(*digest).Write main.hash:70 main.chore:5")
	suspending := site("runtime.suspendG runtime.markroot runtime.gcBgMarkWorker")
	for _, procs := range []int{2, 4} {
		s := server(4 * time.Second)
		s.Procs = procs
		s.Sampled = false
		s.everySecond(60*ms, func(at evidence.Span) {
			s.queue(at)
			s.fill(at, 1, 60*ms, evidence.Turn{Stack: hashing, Born: starter})
			for proc := 1; proc < procs; proc++ {
				s.Turns = append(s.Turns, evidence.Turn{Span: at, Proc: proc, Collecting: true, Stack: suspending})
			}
		})
		_, findings := s.diagnose()
		if len(findings) == 0 || !strings.Contains(fmt.Sprint(findings[0].Measured), "waiting for up to 60 ms") {
			t.Errorf("with %d Ps, got %q: %+v", procs, names(findings), findings)
		}
	}
}
