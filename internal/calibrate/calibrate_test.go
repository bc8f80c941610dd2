package calibrate

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"
)

var quickPlan = Plan{Rounds: 3, Sample: time.Millisecond, Limit: time.Hour}

func runPlan(tb testing.TB, plan Plan) *Result {
	tb.Helper()
	r, err := Run(tb.Context(), plan, func(int) {})
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func TestRunMeasuresEverything(t *testing.T) {
	procs := runtime.GOMAXPROCS(0)
	r := runPlan(t, quickPlan)
	if got := runtime.GOMAXPROCS(0); got != procs {
		t.Errorf("GOMAXPROCS is left at %d, was %d", got, procs)
	}
	for _, name := range []string{nameSwitch, nameStart, nameHandoff, "select", "timer", "timer-fired", "syscall", "thread-switch"} {
		if wall := r.price(name).Wall; !(0 < wall.Low && wall.Low <= wall.Median && wall.Median <= wall.High) {
			t.Errorf("%s: wall time %+v", name, wall)
		}
	}
	if r.Procs > 1 && r.price(nameHandoffAcross).Name == "" {
		t.Errorf("nothing was measured across %d Ps", r.Procs)
	}
	if size := r.Memory[0].Reserved.Median; size < 2<<10 {
		t.Errorf("a goroutine reserves %v bytes, less than the smallest stack", size)
	}
	if runtime.GOOS == "linux" && (len(r.Memory) != 2 || r.Memory[1].Reserved.Median <= r.Memory[0].Reserved.Median) {
		t.Errorf("want a thread that reserves more than a goroutine; got %+v", r.Memory)
	}
}

func TestOnePAndNoTime(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	r := runPlan(t, Plan{Rounds: 3, Sample: time.Millisecond})
	text := r.Text()
	if strings.Contains(text, "idle P") || !strings.Contains(text, "only one CPU or P") || !strings.Contains(text, "after 1 of 3 rounds") {
		t.Errorf("got:\n%s", text)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Run(ctx, DefaultPlan, func(int) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSpread(t *testing.T) {
	if got, want := spreadOf([]float64{900, 2, 4, 1, 3}), (Spread{3, 2, 4}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, want := spreadOf([]float64{4, 2}), (Spread{3, 2, 4}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestConclusionsAsText(t *testing.T) {
	price := func(name string, cpu, wall, published float64) Price {
		return Price{name, "so", Spread{cpu, cpu * 0.9, cpu * 1.2}, Spread{Median: wall}, published}
	}
	r := &Result{
		GoVersion: "go1.26", Platform: "linux/amd64", Procs: 2, Rounds: 3, Available: 0.5,
		Prices: []Price{price(nameSwitch, 50, 100, 54), price(nameStart, 400, 200, 400), price(nameHandoff, 100, 100, 0), price(nameHandoffAcross, 10_000, 2000, 0)},
		Memory: []Footprint{{"goroutine", Spread{2560, 2048, 3072}, &Spread{2048, 2048, 2048}, 2048}},
	}
	r.conclude(quickPlan)
	const want = `Measured with go1.26 on linux/amd64, GOMAXPROCS 2: the median of 3 rounds (and their middle half).

operation                  CPU               wall    published  what is timed
goroutine-switch           50 ns (45-60)     100 ns  54 ns      so
goroutine-start            400 ns (360-480)  200 ns  400 ns     so
channel-handoff            100 ns (90-120)   100 ns  -          so
channel-handoff-across-ps  10 µs (9-12)      2 µs    -          so

memory of a  reserved      resident    published stack
goroutine    2.5 KB (2-3)  2 KB (2-2)  2 KB

Published figures are from other machines: compare the shape, not the values.

warning: the machine was busy: only 50% of its CPU was to be had, so wall times and prices across Ps are unreliable; run it again when the machine is quiet

Rule of thumb: to keep the tax under 5%, do at least
  1.9 µs of work per hand-off while every P is busy, and 190 µs if each wakes an idle P
  7.6 µs of work per goroutine
`
	if got := r.Text(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
