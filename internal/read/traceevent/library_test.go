package traceevent

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/read/exectrace/tracetest"
)

// An account is a trace told so that any two right orders of it are equal:
// each goroutine's and each P's own history.
type account struct {
	histories  map[string][]string
	events     int
	start, end Time
}

func accountOf(t *testing.T, read func(io.Reader, Observer) error, data []byte) account {
	t.Helper()
	a := account{histories: map[string][]string{}}
	err := read(bytes.NewReader(data), func(e *Event) error {
		a.events++
		var of, what string
		switch {
		case e.Kind == Other || e.Kind == Boundary:
			return nil
		case e.Kind == Transition && (e.From == e.To || e.From == Unknown):
			of, what = "G", fmt.Sprint(e.From, e.To, describe(e.Own))
		case e.Kind == Transition:
			of, what = "G", fmt.Sprint(e.From, e.To, e.Thread, e.Proc, e.Actor, e.Reason, describe(e.At), describe(e.Own))
		case e.Kind == MaxProcs:
			of = "GOMAXPROCS"
		default:
			of, what = "P", fmt.Sprint(e.Kind, e.Thread)
		}
		if e.Time <= a.end {
			t.Fatalf("time goes from %d to %d", a.end, e.Time)
		}
		if a.end = e.Time; a.start == 0 {
			a.start = e.Time
		}
		of = fmt.Sprint(of, e.Subject)
		a.histories[of] = append(a.histories[of], what)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func describe(s *Stack) string {
	if s == nil {
		return "[]"
	}
	if s.Memo == nil {
		s.Memo = fmt.Sprint(s.Frames())
	}
	return s.Memo.(string)
}

func readSpooled(in io.Reader, observe Observer) error { return read(in, &spool{}, observe) }

func agreesWithLibrary(t *testing.T, data []byte) {
	t.Helper()
	want := accountOf(t, readByLibrary, data)
	for _, read := range []func(io.Reader, Observer) error{Read, readSpooled} {
		got := accountOf(t, read, data)
		if got.events != want.events || len(got.histories) != len(want.histories) {
			t.Errorf("%d events of %d subjects, want %d of %d", got.events, len(got.histories), want.events, len(want.histories))
		}
		// The library rounds each record's ticks, and so drifts a little.
		if max(got.start.Sub(want.start).Abs(), got.end.Sub(want.end).Abs()) > 50*time.Microsecond {
			t.Errorf("from %d to %d, want %d to %d", got.start, got.end, want.start, want.end)
		}
		for of, history := range want.histories {
			if !slices.Equal(got.histories[of], history) {
				t.Fatalf("%s:\n got %.2000s\nwant %.2000s", of, fmt.Sprint(got.histories[of]), fmt.Sprint(history))
			}
		}
	}
}

// everything makes the runtime write most kinds of record.
func everything() {
	ctx, task := trace.NewTask(context.Background(), "task")
	defer task.End()
	var wg sync.WaitGroup
	var mu sync.Mutex
	items := make(chan int)
	for i := range 20 {
		wg.Go(func() {
			defer trace.StartRegion(ctx, "region").End()
			trace.Log(ctx, "key", "value")
			mu.Lock()
			time.Sleep(10 * time.Microsecond)
			mu.Unlock()
			runtime.Gosched()
			items <- i
		})
		wg.Go(func() {
			next, stop := iter.Pull(slices.Values([]int{1, <-items}))
			defer stop()
			next()
			_, _ = os.ReadDir(".")
		})
	}
	wg.Add(1)
	time.AfterFunc(time.Millisecond, wg.Done)
	runtime.GC()
	wg.Wait()
}

func TestALiveTraceAgreesWithTheLibrary(t *testing.T) {
	agreesWithLibrary(t, tracetest.Record(t, 8, func() {
		if pprof.StartCPUProfile(io.Discard) == nil {
			defer pprof.StopCPUProfile()
		}
		// A generation lasts a second.
		for start := time.Now(); time.Since(start) < 1200*time.Millisecond; {
			everything()
			time.Sleep(100 * time.Millisecond)
			runtime.GOMAXPROCS(2 + int(time.Since(start)/(200*time.Millisecond)))
		}
	}))
}

func TestSamplesAgreeWithTheLibrary(t *testing.T) {
	tracetest.EachSample(t, "*-v1.2[2-9]-*.trace", agreesWithLibrary)
}
