package exectrace

import (
	"bytes"
	"iter"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/format/exectrace/tracetest"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// These tests trace real goroutines. They assert counts, and only lower bounds
// on times, so that a busy machine cannot fail them.

func summarise(t *testing.T, procs int, work func()) *Summary {
	t.Helper()
	s, err := NewReader().Read(t.Context(), bytes.NewReader(tracetest.Record(t, procs, work)))
	if err != nil || s.Cut != nil {
		t.Fatalf("Read = %+v, %v", s, err)
	}
	checkSums(t, s)
	return s
}

// sumEdges adds up the edges of one kind whose goroutines wait, or start, in the running test.
func sumEdges(t *testing.T, s *Summary, kind evidence.Kind, ops ...goruntime.Op) (sum evidence.Stats) {
	for edge, stats := range s.Edges {
		at := edge.At
		if edge.Kind == evidence.Created {
			at = edge.By
		}
		for _, op := range ops {
			if edge.Kind == kind && edge.Op == op && at != nil && strings.Contains(at.Stack.Key(), t.Name()+".func") {
				sum.Add(stats)
			}
		}
	}
	return sum
}

func within[T ~int64](t *testing.T, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s = %v, want %v to %v", what, got, least, most)
	}
}

func TestPingPong(t *testing.T) {
	const rounds = 2000
	s := summarise(t, 1, func() {
		ping, pong := make(chan int), make(chan int)
		go func() {
			for n := range ping {
				pong <- n
			}
		}()
		for n := range rounds {
			ping <- n
			<-pong
		}
		close(ping)
	})
	// Each exchange on an unbuffered channel wakes the side that came first.
	woken := sumEdges(t, s, evidence.Woken, goruntime.Send, goruntime.Receive)
	within(t, "wake-ups", woken.Count, 2*rounds, 2*rounds+1)
	within(t, "waits ended", woken.Waiting.Ended, woken.Count, woken.Count)
	within(t, "next on the waker's P", woken.Affinity.Next, 2*rounds*9/10, woken.Count)
	within(t, "moves with one P", woken.Affinity.OtherProc, 0, 0)
	within(t, "timers", sumEdges(t, s, evidence.Timer, goruntime.Send, goruntime.Receive).Count, 0, 0)
	if s.GOMAXPROCS != 1 || len(s.Occupancy.Working) != 2 {
		t.Errorf("GOMAXPROCS = %d, with time at %d levels of work", s.GOMAXPROCS, len(s.Occupancy.Working))
	}
}

func TestTimers(t *testing.T) {
	const rounds, pause = 5, 5 * time.Millisecond
	s := summarise(t, 2, func() {
		for range rounds {
			time.Sleep(pause)
			<-time.After(pause)
		}
		var fired sync.WaitGroup
		fired.Add(1)
		time.AfterFunc(pause, fired.Done)
		fired.Wait()
	})
	sleeps := sumEdges(t, s, evidence.Timer, goruntime.Sleep)
	within(t, "sleeps", sleeps.Count, rounds, rounds)
	// A thread that is set aside may find its timer due before it blocks.
	within(t, "waits for time.After", sumEdges(t, s, evidence.Timer, goruntime.Receive).Count, 1, rounds)
	within(t, "time asleep", sleeps.Waiting.Time, pause/2, s.Span)
	within(t, "time idle", sleeps.Waiting.Idle, pause/2, sleeps.Waiting.Time)
	var callbacks int64
	for family, census := range s.Families {
		if family.Callback {
			callbacks += census.Created
		}
	}
	within(t, "callbacks", callbacks, 1, 1)
}

func TestBroadcast(t *testing.T) {
	const waiters, rounds = 20, 30
	s := summarise(t, 1, func() {
		cond := sync.NewCond(new(sync.Mutex))
		var wg sync.WaitGroup
		waiting := 0
		for range waiters {
			wg.Go(func() {
				cond.L.Lock()
				defer cond.L.Unlock()
				for range rounds {
					waiting++
					cond.Wait()
				}
			})
		}
		for round := 0; round < rounds; runtime.Gosched() {
			cond.L.Lock()
			if waiting == waiters {
				waiting, round = 0, round+1
				cond.Broadcast()
			}
			cond.L.Unlock()
		}
		wg.Wait()
	})
	// A waiter that is preempted on its way into Wait may never block.
	woken := sumEdges(t, s, evidence.Woken, goruntime.CondWait)
	within(t, "wake-ups", woken.Count, waiters*rounds*9/10, waiters*rounds)
	within(t, "goroutines woken at once", int64(woken.WokenAtOnce()), 2, woken.Count/rounds+1)
	within(t, "futile wake-ups", woken.Futile, woken.Count/2, woken.Count)
	within(t, "next on the waker's P", woken.Affinity.Next, 0, 2*rounds)
	within(t, "goroutines started", s.Heads.Started, waiters, waiters)
	within(t, "growth", s.Heads.Peak()-s.Heads.Inherited, waiters/2, waiters)
}

func TestGosched(t *testing.T) {
	const yields = 500
	s := summarise(t, 2, func() {
		for range yields {
			runtime.Gosched()
		}
	})
	yielded := sumEdges(t, s, evidence.Yielded, goruntime.Yield)
	within(t, "yields", yielded.Count, yields, yields)
	within(t, "resumes", yielded.Affinity.Resumes, yields-1, yields)
	within(t, "time waiting", yielded.Waiting.Time, 0, 0)
	if got := s.Occupancy.Queue.Count; got < yields {
		t.Errorf("%d waits for a P, want at least %d", got, yields)
	}
}

func TestCoroutinesAreLeftOut(t *testing.T) {
	const items = 5000
	s := summarise(t, 2, func() {
		next, stop := iter.Pull(func(yield func(int) bool) {
			for n := 0; yield(n); {
				n++
			}
		})
		defer stop()
		for range items {
			next()
		}
	})
	var readied int64
	for _, stats := range s.Edges {
		readied += stats.Count
	}
	within(t, "blocks", s.Blocks, 2*items, 3*items)
	within(t, "events on edges", readied, 0, items/10)
	within(t, "waits for a P", s.Occupancy.Queue.Count, 0, items/10)
	within(t, "goroutines started", s.Heads.Started, 0, 0)
}

func TestAFamilyIsRememberedBetweenTraces(t *testing.T) {
	wake, done := make(chan int), make(chan int)
	first := tracetest.Record(t, 2, func() {
		go func() { done <- <-wake }()
	})
	second := tracetest.Record(t, 2, func() {
		wake <- 1
		<-done
	})
	for _, forget := range []bool{false, true} {
		r := NewReader()
		if _, err := r.Read(t.Context(), bytes.NewReader(first)); err != nil {
			t.Fatal(err)
		}
		if forget {
			r.Forget()
		}
		s, err := r.Read(t.Context(), bytes.NewReader(second))
		if err != nil {
			t.Fatal(err)
		}
		remembered := false
		for family, census := range s.Families {
			remembered = remembered || family.Creator != nil && strings.Contains(family.Entry, t.Name()) && census.Heads.Inherited == 1
		}
		if remembered == forget {
			t.Errorf("with Forget %v, the creator is remembered: %v", forget, remembered)
		}
	}
}
