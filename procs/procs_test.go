package procs

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// patience is long, since lowering waits for a quiet quarter of a second, which a busy machine seldom gives.
const patience = 2 * time.Minute

// atDefault gives a test the runtime's own value, and skips it if there is nothing to lower.
func atDefault(t testing.TB) int {
	t.Setenv("GOMAXPROCS", "")
	before := runtime.GOMAXPROCS(0)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
	limit := goRuntime{}.setDefault()
	if limit < 2 || testing.Short() {
		t.Skip("it takes two CPUs, and a few seconds")
	}
	return limit
}

// follow runs Follow beside a light load. Stop ends both, and waits for them.
func follow(t testing.TB) (changes <-chan Change, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	seen := make(chan Change, 1000)
	var running sync.WaitGroup
	running.Go(func() {
		if err := Follow(ctx, Options{OnChange: func(c Change) { seen <- c }}); err != nil {
			t.Error(err)
		}
	})
	running.Go(func() {
		for ctx.Err() == nil {
			spin(200 * time.Microsecond)
			time.Sleep(time.Millisecond)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return seen, stop
}

func spin(length time.Duration) {
	for began := time.Now(); time.Since(began) < length; {
		continue
	}
}

func await(t testing.TB, changes <-chan Change, wanted func(Change) bool) {
	t.Helper()
	timeout := time.After(patience)
	for {
		select {
		case c := <-changes:
			if wanted(c) {
				return
			}
		case <-timeout:
			t.Fatalf("no such change came; GOMAXPROCS is %d", runtime.GOMAXPROCS(0))
		}
	}
}

func falls(c Change) bool { return c.To < c.From }
func rises(c Change) bool { return c.To > c.From }

// burst keeps every CPU busy with short requests until it is stopped.
func burst() (stop func()) {
	var over atomic.Bool
	var running sync.WaitGroup
	for range 8 * runtime.NumCPU() {
		running.Go(func() {
			for !over.Load() {
				spin(50 * time.Microsecond)
				runtime.Gosched()
			}
		})
	}
	return func() {
		over.Store(true)
		running.Wait()
	}
}

func TestItLowersRaisesAndRestores(t *testing.T) {
	limit := atDefault(t)
	changes, stop := follow(t)
	await(t, changes, falls)
	if err := Follow(t.Context(), Options{}); err == nil {
		t.Error("a second call was accepted")
	}
	endBurst := burst()
	await(t, changes, func(c Change) bool { return c.To == limit })
	endBurst()
	await(t, changes, falls)
	stop()
	if got := runtime.GOMAXPROCS(0); got != limit {
		t.Errorf("it was left at %d, not %d", got, limit)
	}
}

func TestItGivesWayToCodeThatSetsTheValue(t *testing.T) {
	chosen := atDefault(t) + 1
	changes, stop := follow(t)
	await(t, changes, falls)
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() {
			for range 50 {
				runtime.GOMAXPROCS(chosen)
				time.Sleep(time.Millisecond)
			}
		})
	}
	rivals.Wait()
	await(t, changes, func(c Change) bool { return c.From == c.To })
	stop()
	if got := runtime.GOMAXPROCS(0); got != chosen {
		t.Errorf("it is %d, not %d", got, chosen)
	}
}

func TestItStandsAsideForTheEnvironment(t *testing.T) {
	t.Setenv("GOMAXPROCS", "3")
	if err := Follow(t.Context(), Options{}); err == nil {
		t.Error("there was no error")
	}
}

func TestTheMeterSeesWaitingGoroutines(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	m := newMeter()
	defer m.stop()
	stop := burst()
	r, _ := m.next(t.Context(), 200*time.Millisecond)
	stop()
	if r.queue() < longQueue || r.longestWait == 0 || r.cpu == 0 || r.scanBytes == 0 {
		t.Errorf("got %+v", r)
	}
}

// BenchmarkBurst reports how long a sudden full load waits to have every P back. Run it with -benchtime 20x.
func BenchmarkBurst(b *testing.B) {
	atDefault(b)
	var waits []time.Duration
	for b.Loop() {
		changes, stop := follow(b)
		await(b, changes, falls)
		time.Sleep(time.Duration(len(waits)%10) * time.Millisecond) // so that it comes at every phase of the readings
		began := time.Now()
		endBurst := burst()
		await(b, changes, rises)
		waits = append(waits, time.Since(began))
		endBurst()
		stop()
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(waits[len(waits)/2].Seconds()*1e3, "median-ms")
	b.ReportMetric(waits[len(waits)-1].Seconds()*1e3, "longest-ms")
}

// BenchmarkIdle reports the share of a CPU that Follow adds to an idle process. Run it with -benchtime 3x.
func BenchmarkIdle(b *testing.B) {
	const length = 5 * time.Second
	atDefault(b)
	idle := func() time.Duration {
		before, _ := processCPU()
		time.Sleep(length)
		after, _ := processCPU()
		return after - before
	}
	var added time.Duration
	for b.Loop() {
		added -= idle()
		ctx, cancel := context.WithCancel(b.Context())
		var running sync.WaitGroup
		running.Go(func() { _ = Follow(ctx, Options{}) })
		added += idle()
		cancel()
		running.Wait()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*added.Seconds()/length.Seconds()/float64(b.N), "%-of-a-CPU")
}
