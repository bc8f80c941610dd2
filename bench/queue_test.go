package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/schedtax/schedtax/bench/internal/cputime"
)

func BenchmarkQueue(b *testing.B) {
	manySenders := []string{"schedtax", "chan", "chanctx", "unbuffered", "slices", "xsync-umpsc"}
	oneSender := slices.Concat(manySenders, []string{"xsync-spsc", "iterpull", "rill"})
	shapes := []struct {
		name  string
		impls []string
		run   func(b *testing.B, impl string)
	}{
		{"1to1", oneSender, func(b *testing.B, impl string) { floodSmall(b, impl, 1) }},
		{"4to1", manySenders, func(b *testing.B, impl string) { floodSmall(b, impl, 4) }},
		{"64byte", oneSender, floodLarge},
		{"trickle", []string{"schedtax", "schedtax-delay", "chan"}, trickle},
		{"lone", []string{"schedtax", "chan"}, lone},
	}
	for _, shape := range shapes {
		for _, impl := range shape.impls {
			b.Run("shape="+shape.name+"/impl="+impl, func(b *testing.B) { shape.run(b, impl) })
		}
	}
}

// A counter has a cache line to itself, so that the receiver's writes do not
// slow the senders.
type counter struct {
	_   [64]byte
	sum int64
	_   [64]byte
}

// check fails unless the counter holds the sum of 0 to b.N-1.
func (c *counter) check(b *testing.B) {
	if want := int64(b.N) * int64(b.N-1) / 2; c.sum != want {
		b.Fatalf("items add up to %d, want %d", c.sum, want)
	}
}

// floodSmall sends 8-byte items as fast as they are taken.
func floodSmall(b *testing.B, impl string, senders int) {
	var c counter
	s := stream[int64]{b.Context(), senders, b.N,
		func(i int) int64 { return int64(i) },
		func(v int64) { c.sum += v },
	}
	cputime.Measure(b, func() { s.via(impl) })
	c.check(b)
}

// floodLarge does the same with 64-byte items and one sender.
func floodLarge(b *testing.B, impl string) {
	type item struct{ id, a, b, c, d, e, f, g int64 }
	var c counter
	s := stream[item]{b.Context(), 1, b.N,
		func(i int) item { return item{id: int64(i)} },
		func(v item) { c.sum += v.id },
	}
	cputime.Measure(b, func() { s.via(impl) })
	c.check(b)
}

// trickle has the sender work for 10 µs before each item. It reports the CPU
// spent on anything but that work, and the mean wait of an item.
func trickle(b *testing.B, impl string) {
	var worked, waited counter
	s := stream[time.Duration]{b.Context(), 1, b.N,
		func(int) time.Duration {
			worked.sum += int64(busy(10 * time.Microsecond))
			return now()
		},
		func(sent time.Duration) { waited.sum += int64(now() - sent) },
	}
	cpu := cputime.Measure(b, func() { s.via(impl) })
	b.ReportMetric(float64(int64(cpu)-worked.sum)/float64(b.N), "overhead-ns/op")
	b.ReportMetric(float64(waited.sum)/float64(b.N), "latency-ns")
}

// lone sends each item to a receiver that is blocked on an empty queue, and
// reports the median time until it arrives.
func lone(b *testing.B, impl string) {
	latencies := make([]time.Duration, 0, b.N)
	arrived := make(chan struct{}, 1)
	arrived <- struct{}{}
	s := stream[time.Duration]{b.Context(), 1, b.N,
		func(int) time.Duration {
			<-arrived
			return now()
		},
		func(sent time.Duration) {
			latencies = append(latencies, now()-sent)
			arrived <- struct{}{}
		},
	}
	cputime.Measure(b, func() { s.via(impl) })
	slices.Sort(latencies)
	b.ReportMetric(float64(latencies[b.N/2]), "latency-ns")
}

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

// busy keeps the CPU busy for d, and returns how long it really did.
func busy(d time.Duration) time.Duration {
	for start := now(); ; {
		if spent := now() - start; spent >= d {
			return spent
		}
	}
}
