package calibrate

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// BenchmarkAgreement times a switch and a start in the way that an ordinary
// benchmark would, sharing no code with the meters. It takes turns with the
// meter, and reports the median ratio of their wall times.
func BenchmarkAgreement(b *testing.B) {
	procs := runtime.GOMAXPROCS(0)
	defer runtime.GOMAXPROCS(procs)
	meters, closeAll, err := newMeters(procs)
	if err != nil {
		b.Fatal(err)
	}
	defer closeAll()
	for _, independent := range []struct {
		name, price string
		run         func() (operations int)
	}{
		{"switch", nameSwitch, yieldToPartner},
		{"start=chain", nameStart, startInAChain},
		{"start=hundreds", nameStart, func() int { return startAndWaitEvery(100) }},
		// Last, because the dead goroutines of its backlog slow all that follows.
		{"start=unbounded", nameStart, func() int { return startAndWaitEvery(starts) }},
	} {
		m := meters[slices.IndexFunc(meters, func(m *meter) bool { return m.name == independent.price })]
		b.Run(independent.name, func(b *testing.B) {
			var times, ratios []float64
			for b.Loop() {
				m.sample(DefaultPlan.Sample) // also sets GOMAXPROCS
				start := time.Now()
				operations := independent.run()
				each := float64(time.Since(start)) / float64(operations)
				times, ratios = append(times, each), append(ratios, m.wall[len(m.wall)-1]/each)
			}
			runtime.GOMAXPROCS(procs)
			b.ReportMetric(spreadOf(times).Median, "ns/op")
			b.ReportMetric(spreadOf(ratios).Median, "calibrate/benchmark")
		})
	}
}

func yieldToPartner() (switches int) {
	const turns = 200_000
	var stop atomic.Bool
	partnerTurns := make(chan int)
	go func() {
		n := 0
		for ; !stop.Load(); n++ {
			runtime.Gosched()
		}
		partnerTurns <- n
	}()
	for range turns {
		runtime.Gosched()
	}
	stop.Store(true)
	return turns + <-partnerTurns
}

const starts = 200_000

func startInAChain() int {
	done := make(chan struct{})
	var link func(left int)
	link = func(left int) {
		if left == 1 {
			close(done)
			return
		}
		go link(left - 1)
	}
	go link(starts)
	<-done
	return starts
}

func startAndWaitEvery(n int) int {
	var wg sync.WaitGroup
	for range starts / n {
		for range n {
			wg.Add(1)
			go func() { wg.Done() }()
		}
		wg.Wait()
	}
	return starts
}
