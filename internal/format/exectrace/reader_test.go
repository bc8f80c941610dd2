package exectrace

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/format/exectrace/tracetest"
	"github.com/schedtax/schedtax/internal/seeded"
)

// checkSums tests what holds for any trace: figures kept in two ways agree.
func checkSums(t *testing.T, s *Summary) {
	t.Helper()
	var byLevel, bySlice, idle time.Duration
	var workByLevel, workBySlice float64
	for n, length := range s.Occupancy.Working {
		byLevel, workByLevel = byLevel+length, workByLevel+float64(n)*length.Seconds()
	}
	for _, slice := range s.Occupancy.Slices {
		bySlice, workBySlice = bySlice+slice.Length, workBySlice+slice.Running*slice.Length.Seconds()
	}
	if byLevel != s.Span || bySlice != s.Span || math.Abs(workByLevel-workBySlice) > 1e-6 {
		t.Errorf("a span of %v is %v by level and %v by slice, with %g s and %g s of work", s.Span, byLevel, bySlice, workByLevel, workBySlice)
	}
	for edge, stats := range s.Edges {
		idle += stats.Waiting.Idle
		if a := stats.Affinity; a.Followed > a.OtherProc || a.OtherProc > a.Resumes || a.Resumes > a.Runs || a.Next > a.Runs || a.Runs > stats.Count {
			t.Errorf("edge %+v has %d events and %+v", edge, stats.Count, a)
		}
	}
	if idle > s.Span {
		t.Errorf("idle for %v of %v", idle, s.Span)
	}
	if h := s.Heads; h.Left() < 0 || h.Peak() < h.Left() || h.Peak() > s.Goroutines {
		t.Errorf("of %d goroutines, %+v", s.Goroutines, h)
	}
}

func smallTrace(t *testing.T) []byte {
	return tracetest.Record(t, 2, func() {
		var wg sync.WaitGroup
		for range 200 {
			wg.Go(runtime.Gosched)
		}
		wg.Wait()
	})
}

func TestUnreadableTraces(t *testing.T) {
	whole := smallTrace(t)
	const header = 16
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":        {nil, "capture it again"},
		"text":         {[]byte("this is no trace, but it is long enough"), "corrupt"},
		"header alone": {whole[:header], "holds no events"},
		"cut early":    {whole[:header+40], "cut short"},
		"too new":      {slices.Concat([]byte("go 1.99 trace\x00\x00\x00"), whole[header:]), "newer schedtax"},
	} {
		if _, err := NewReader().Read(t.Context(), bytes.NewReader(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: error %v, want one with %q", name, err, c.want)
		}
	}
}

func TestACutTraceKeepsItsWholeGenerations(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	// The runtime begins a generation each second, if its goroutine gets to run.
	whole := tracetest.Record(t, 2, func() { time.Sleep(2200 * time.Millisecond) })
	all, err := NewReader().Read(t.Context(), bytes.NewReader(whole))
	if err != nil {
		t.Fatal(err)
	}
	cut, err := NewReader().Read(t.Context(), bytes.NewReader(whole[:len(whole)-20]))
	if err != nil {
		t.Fatal(err)
	}
	if all.Cut != nil || cut.Cut == nil || cut.Span < time.Second/2 || cut.Span >= all.Span {
		t.Errorf("whole: %v, cut by %v; shortened: %v, cut by %v", all.Span, all.Cut, cut.Span, cut.Cut)
	}
	checkSums(t, cut)
}

func TestDamageNeitherPanicsNorSpoilsTheReader(t *testing.T) {
	whole := smallTrace(t)
	want, err := NewReader().Read(t.Context(), bytes.NewReader(whole))
	if err != nil {
		t.Fatal(err)
	}
	seeded.Run(t, 100, func(t *testing.T, rng *rand.Rand) {
		damaged := slices.Clone(whole)
		for range 1 + rng.IntN(4) {
			damaged[rng.IntN(len(damaged))] ^= 1 << rng.IntN(7)
		}
		r := NewReader()
		if s, err := r.Read(t.Context(), bytes.NewReader(damaged)); (s == nil) == (err == nil) {
			t.Fatalf("Read = %v, %v", s, err)
		}
		r.Forget()
		got, err := r.Read(t.Context(), bytes.NewReader(whole))
		if err != nil || got.Goroutines != want.Goroutines || got.Heads != want.Heads || got.Busy != want.Busy {
			t.Errorf("after a damaged trace: %+v, %v; want %+v", got, err, want)
		}
	})
}

func TestReadStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := NewReader().Read(ctx, bytes.NewReader(smallTrace(t))); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v, want cancellation", err)
	}
}

func TestSampleTraces(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	tracetest.EachSample(t, "*.trace", func(t *testing.T, data []byte) {
		s, err := NewReader().Read(t.Context(), bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		checkSums(t, s)
		if most := len(s.Occupancy.Working) - 1; most < 1 || s.GOMAXPROCS > 0 && most > s.GOMAXPROCS {
			t.Errorf("up to %d Ps worked, of %d", most, s.GOMAXPROCS)
		}
	})
}
