package bench

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/schedtax/schedtax/bench/internal/cputime"
	"github.com/schedtax/schedtax/queue"
)

// A record is 32 bytes long and holds pointers, as most real items do.
type record struct {
	number int64
	name   string
	owner  *int
}

// BenchmarkRecords passes records from some senders to some receivers. One
// receiver ranges over All; several share the items through Recv.
//
// An operation is a stream through a queue and then one through a channel. They
// take turns so closely because a shared machine's speed changes all the time.
func BenchmarkRecords(b *testing.B) {
	const total = 500_000
	for _, c := range []crowd{{1, 1, total}, {64, 1, total}, {4, 4, total}} {
		b.Run(fmt.Sprintf("shape=%dto%d", c.senders, c.receivers), func(b *testing.B) {
			perItem := func(stream func(context.Context) int64) float64 {
				return float64(cputime.Of(b, func() {
					if sum, want := stream(b.Context()), int64(total*(total-1)/2); sum != want {
						b.Fatalf("items add up to %d, want %d", sum, want)
					}
				})) / total
			}
			var viaQueue, viaChan float64
			for b.Loop() {
				viaQueue += perItem(c.viaQueue)
				viaChan += perItem(c.viaChan)
			}
			b.ReportMetric(viaQueue/float64(b.N), "queue-cpu-ns/item")
			b.ReportMetric(viaChan/float64(b.N), "chan-cpu-ns/item")
			b.ReportMetric(viaChan/viaQueue, "chan/queue")
		})
	}
}

type crowd struct{ senders, receivers, total int }

// run starts the senders and receivers, calls done after the last send, and adds
// up what the receivers return.
func (c crowd) run(send func(lo, hi int), done func(), receive func() int64) int64 {
	var sum atomic.Int64
	var receivers sync.WaitGroup
	for range c.receivers {
		receivers.Go(func() { sum.Add(receive()) })
	}
	stream[[1]int64]{senders: c.senders, total: c.total}.start(send, done)
	receivers.Wait()
	return sum.Load()
}

func (c crowd) viaQueue(ctx context.Context) int64 {
	q, owner := queue.New[record](ctx, capacity), new(int)
	return c.run(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if q.Send(record{int64(i), "name", owner}) != nil {
				return
			}
		}
	}, q.Close, func() (sum int64) {
		if c.receivers == 1 {
			for r := range q.All() {
				sum += r.number
			}
			return sum
		}
		for r, ok := q.Recv(); ok; r, ok = q.Recv() {
			sum += r.number
		}
		return sum
	})
}

func (c crowd) viaChan(context.Context) int64 {
	ch, owner := make(chan record, capacity), new(int)
	return c.run(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			ch <- record{int64(i), "name", owner}
		}
	}, func() { close(ch) }, func() (sum int64) {
		for r := range ch {
			sum += r.number
		}
		return sum
	})
}
