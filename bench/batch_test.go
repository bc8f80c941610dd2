package bench

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schedtax/schedtax/batch"
	"github.com/schedtax/schedtax/bench/internal/cputime"
)

// BenchmarkBatch has many callers add items as fast as they can, to a flush that
// takes no time or a little. Starting the callers is not measured.
func BenchmarkBatch(b *testing.B) {
	for _, takes := range []time.Duration{0, 100 * time.Microsecond} {
		for _, size := range []int{10, 100, 1000} {
			for _, callers := range []int{100, 10_000} {
				name := fmt.Sprintf("flush=%dus/size=%d/callers=%d", takes.Microseconds(), size, callers)
				b.Run(name, func(b *testing.B) { addFrom(b, callers, size, takes) })
			}
		}
	}
}

func addFrom(b *testing.B, callers, size int, takes time.Duration) {
	flushed := 0
	batcher := batch.New(func(items []int) error {
		flushed += len(items)
		time.Sleep(takes)
		return nil
	}, batch.Limits{Size: size})

	var ready, finished sync.WaitGroup
	var claimed atomic.Int64
	start, ctx := make(chan struct{}), b.Context()
	ready.Add(callers)
	for caller := range callers {
		finished.Go(func() {
			ready.Done()
			<-start
			for claimed.Add(1) <= int64(b.N) {
				if _, err := batcher.Add(ctx, caller); err != nil {
					b.Error(err)
				}
			}
		})
	}
	ready.Wait()
	cputime.Measure(b, func() {
		close(start)
		finished.Wait()
		if err := batcher.Close(); err != nil || flushed != b.N {
			b.Fatalf("flushed %d of %d items; error %v", flushed, b.N, err)
		}
	})
}
