package calibrate

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

// BenchmarkAgreement times a switch and a start in the ordinary way, sharing no
// code with the meters, and reports a calibration's wall time as a ratio of each.
func BenchmarkAgreement(b *testing.B) {
	calibrated := runPlan(b, DefaultPlan)
	compare := func(b *testing.B, name string, operations int) {
		own := float64(b.Elapsed()) / float64(operations)
		b.ReportMetric(own, "ns/op")
		b.ReportMetric(calibrated.price(name).Wall.Median/own, "calibrate/benchmark")
	}
	b.Run("switch", func(b *testing.B) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		var stop atomic.Bool
		partnerTurns := make(chan int)
		go func() {
			turns := 0
			for ; !stop.Load(); turns++ {
				runtime.Gosched()
			}
			partnerTurns <- turns
		}()
		for b.Loop() {
			runtime.Gosched()
		}
		stop.Store(true)
		compare(b, nameSwitch, b.N+<-partnerTurns)
	})
	b.Run("start", func(b *testing.B) {
		var wg sync.WaitGroup
		for range b.N {
			wg.Add(1)
			go func() { wg.Done() }()
		}
		wg.Wait()
		compare(b, nameStart, b.N)
	})
}
