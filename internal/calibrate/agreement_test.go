package calibrate

import (
	"runtime"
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
	independent := map[string]func() int{nameSwitch: yieldToPartner, nameStart: startAllThenWait}
	for _, m := range meters {
		run := independent[m.name]
		if run == nil {
			continue
		}
		b.Run(m.name, func(b *testing.B) {
			var times, ratios []float64
			for b.Loop() {
				m.sample(DefaultPlan.Sample) // also sets GOMAXPROCS
				start := time.Now()
				operations := run()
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

func startAllThenWait() (starts int) {
	starts = 200_000
	var wg sync.WaitGroup
	for range starts {
		wg.Add(1)
		go func() { wg.Done() }()
	}
	wg.Wait()
	return starts
}
