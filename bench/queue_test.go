package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/schedtax/schedtax/bench/internal/cputime"
	"github.com/schedtax/schedtax/queue"
)

func BenchmarkQueue(b *testing.B) {
	manySenders := []string{"schedtax", "chan", "chanctx", "unbuffered", "slices", "xsync-umpsc"}
	oneSender := slices.Concat(manySenders, []string{"xsync-spsc", "iterpull", "rill"})
	shapes := []struct {
		name  string
		impls []string
		run   func(b *testing.B, impl string)
	}{
		{"1to1", oneSender, func(b *testing.B, impl string) { flood[[1]int64](b, impl, 1) }},
		{"4to1", manySenders, func(b *testing.B, impl string) { flood[[1]int64](b, impl, 4) }},
		{"64byte", oneSender, func(b *testing.B, impl string) { flood[[8]int64](b, impl, 1) }},
		{"trickle", []string{"schedtax", "schedtax-1ms", "schedtax-nodelay", "chan", "inline"}, trickle},
		{"lone", []string{"schedtax", "chan"}, lone},
	}
	for _, shape := range shapes {
		for _, impl := range shape.impls {
			b.Run("shape="+shape.name+"/impl="+impl, func(b *testing.B) { shape.run(b, impl) })
		}
	}
}

// flood sends items as fast as they are taken.
func flood[T item](b *testing.B, impl string, senders int) {
	var sum int64
	cputime.Measure(b, func() { sum = stream[T]{b.Context(), senders, b.N}.via(impl) })
	if want := int64(b.N) * int64(b.N-1) / 2; sum != want {
		b.Fatalf("items add up to %d, want %d", sum, want)
	}
}

// A paced stream sends the times that next returns, and passes each to arrived.
type paced struct {
	next    func() time.Duration
	arrived func(sent time.Duration)
}

func (p paced) viaQueue(b *testing.B, delay time.Duration) {
	q := queue.New[time.Duration](b.Context(), capacity, queue.MaxDelay(delay))
	go func() {
		defer q.Close()
		for range b.N {
			if q.Send(p.next()) != nil {
				return
			}
		}
	}()
	for sent := range q.All() {
		p.arrived(sent)
	}
}

func (p paced) viaChan(b *testing.B) {
	ch := make(chan time.Duration, capacity)
	go func() {
		defer close(ch)
		for range b.N {
			ch <- p.next()
		}
	}()
	for sent := range ch {
		p.arrived(sent)
	}
}

// measure runs the stream, with the given delay if impl is a queue, and returns
// the CPU time used.
func (p paced) measure(b *testing.B, impl string, delay time.Duration) time.Duration {
	return cputime.Measure(b, func() {
		switch impl {
		case "chan":
			p.viaChan(b)
		case "inline": // no hand-over: what the measuring itself costs
			for range b.N {
				p.arrived(p.next())
			}
		default:
			p.viaQueue(b, delay)
		}
	})
}

// trickle has the sender work for 10 µs before each item. It reports the CPU
// spent on anything but that work, and the mean wait of an item.
func trickle(b *testing.B, impl string) {
	const sampleEvery = 16 // reading the clock costs more than an item should
	var worked, waited time.Duration
	received, samples := 0, 0
	next := func() time.Duration {
		spent, end := busy(10 * time.Microsecond)
		worked += spent
		return end
	}
	arrived := func(sent time.Duration) {
		if received%sampleEvery == 0 {
			waited += now() - sent
			samples++
		}
		received++
	}
	delay := map[string]time.Duration{"schedtax": 2 * time.Millisecond, "schedtax-1ms": time.Millisecond}[impl]
	cpu := paced{next, arrived}.measure(b, impl, delay)
	b.ReportMetric(float64(cpu-worked)/float64(b.N), "overhead-ns/op")
	b.ReportMetric(float64(waited)/float64(samples), "latency-ns")
}

// lone sends each item only after the one before has arrived, and reports the
// median time on the way.
func lone(b *testing.B, impl string) {
	latencies := make([]time.Duration, 0, b.N)
	empty := make(chan struct{}, 1)
	empty <- struct{}{}
	next := func() time.Duration {
		<-empty
		return now()
	}
	arrived := func(sent time.Duration) {
		latencies = append(latencies, now()-sent)
		empty <- struct{}{}
	}
	paced{next, arrived}.measure(b, impl, 0)
	slices.Sort(latencies)
	b.ReportMetric(float64(latencies[b.N/2]), "latency-ns")
}

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

// busy keeps the CPU busy for d, and returns how long it really did and when it
// stopped. It leaves out gaps so long that the thread cannot have been running.
func busy(d time.Duration) (spent, end time.Duration) {
	for end = now(); spent < d; {
		t := now()
		if step := t - end; step < 100*time.Microsecond {
			spent += step
		}
		end = t
	}
	return spent, end
}
