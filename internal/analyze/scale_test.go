package analyze

import (
	"fmt"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/evidence/evidencetest"
	"github.com/schedtax/schedtax/internal/source"
)

// BenchmarkManySites shows that the time for each site stays level as their number grows.
func BenchmarkManySites(b *testing.B) {
	for _, sites := range []int{2000, 20_000} {
		scene := evidencetest.New().CPU(30, ".chansend1 main.main:1").CPU(30, ".schedule .park_m .mcall")
		for i := range sites {
			start := fmt.Sprintf(".newproc main.f%d:%d", i, 10+2*i)
			wait := fmt.Sprintf(".chanrecv1 main.f%d:%d", i, 11+2*i)
			entry := fmt.Sprint("main.put", i)
			stats := evidence.Stats{Count: 200}
			scene.Saw(evidencetest.Events{Kind: evidence.Created, By: start, Entry: entry, Run: time.Microsecond, Stats: stats})
			scene.Saw(evidencetest.Events{At: wait, By: ".chansend1 " + entry + ":5", Run: time.Microsecond, Stats: stats})
			scene.CPU(1, wait).Phase().Samples[2+i].CPU /= time.Duration(sites / 40)
		}
		b.Run(fmt.Sprint(sites), func(b *testing.B) {
			for b.Loop() {
				Diagnose(capture.Program{}, scene.Segments, source.NewFinder(source.NewOwners(nil), nil, nil))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*sites), "µs/site")
		})
	}
}
