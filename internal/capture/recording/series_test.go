package recording

import (
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/evidence/evidencetest"
)

const second = time.Second

// leaking returns the nth second of a program that starts 200 goroutines in each, and ends some.
func leaking(n int, ended int64) *Recording {
	var b Builder
	start := b.Site(evidencetest.Stack(".newproc main.leak:10"), 0)
	b.Length = time.Duration(n+1) * second
	b.Waits = []Wait{{End: Created, Site: start, Born: start, Count: 200}}
	b.Lives = []Life{{Born: start, Count: ended}}
	b.Samples = []Sample{{At: b.Length, CPU: time.Millisecond, Stack: start}}
	return &b.Recording
}

func TestALongRunKeepsEveryStartAndItsLeak(t *testing.T) {
	const seconds = 3600
	var series Series
	for n := range seconds {
		series.Add(leaking(n, 50), evidence.Counters{}, evidence.Gauges{})
	}
	segments := series.Segments()
	var starts int64
	for _, s := range segments {
		starts += s.Flows[0].Count
		if want := 150 * int64(s.End/second); s.Census.Groups[0].Alive != want {
			t.Errorf("at %s, %d are alive, want %d", s.End, s.Census.Groups[0].Alive, want)
		}
	}
	if starts != 200*seconds || len(segments) > 64 || segments.Span().Length() != seconds*second {
		t.Errorf("%d segments hold %d starts in %s", len(segments), starts, segments.Span().Length())
	}
}

func TestEndsThatWereLostAreNoLeak(t *testing.T) {
	var series Series
	for n := range 10 {
		series.Add(leaking(n, 0), evidence.Counters{}, evidence.Gauges{Goroutines: 4})
	}
	for _, s := range series.Segments() {
		if alive := s.Census.Groups[0].Alive; alive > 4 {
			t.Errorf("%d of 4 goroutines are alive", alive)
		}
	}
}

func TestOnlyTheTurnsNearAHoldUpAreAllKept(t *testing.T) {
	// There is a sample each millisecond on each of 256 cores.
	const samples = 256_000
	heldUp := evidence.Span{Began: 950 * time.Millisecond, Ended: 1020 * time.Millisecond}
	var series Series
	for n := range 2 {
		var b Builder
		site := b.Site(evidencetest.Stack("main.work:10"), 0)
		b.Length = time.Duration(n+1) * second
		for i := range samples {
			b.Samples = append(b.Samples, Sample{At: b.Length - second + second/samples*time.Duration(i), CPU: time.Millisecond, Stack: site})
		}
		if n == 1 {
			b.Holdups = []Holdup{{Count: 1, Due: heldUp.Began, Ended: heldUp.Ended}}
		}
		series.Add(&b.Recording, evidence.Counters{}, evidence.Gauges{GOMAXPROCS: 256})
	}
	timelines := series.Segments().Timelines()
	var busy time.Duration
	for _, turn := range timelines[0].Turns {
		busy += turn.Overlap(heldUp)
	}
	if cores := busy / heldUp.Length(); len(timelines) != 1 || cores < 255 || len(timelines[0].Turns) > samples/5 {
		t.Errorf("%d timelines kept %d turns, which show %d cores busy", len(timelines), len(timelines[0].Turns), cores)
	}
}

func TestAStoredRecordingKeepsItsTotals(t *testing.T) {
	r := leaking(9, 0)
	r.Uses = []Use{{Site: 1, Count: 1001}}
	var uses, sleeps int64
	var cpu time.Duration
	for _, s := range r.Segments(evidence.Counters{Span: r.Length, ThreadSleeps: 3200}, evidence.Gauges{}) {
		uses += s.Uses[0].Count
		sleeps += s.Counters.ThreadSleeps
		cpu += s.CPU()
	}
	if uses != 1001 || sleeps != 3200 || cpu != time.Millisecond {
		t.Errorf("got %d uses, %d sleeps and %s of CPU", uses, sleeps, cpu)
	}
}
