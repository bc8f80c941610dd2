package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/schedtax/schedtax/bench/internal/cputime"
	"github.com/schedtax/schedtax/fanout"
)

const handlerTimeout = 5 * time.Second

type handleFunc = func(context.Context, int) error

// BenchmarkFanout counts one message to three empty handlers as an operation.
func BenchmarkFanout(b *testing.B) {
	empty := func(context.Context, int) error { return nil }
	handlers := []handleFunc{empty, empty, empty}
	impls := []struct {
		name string
		run  func(ctx context.Context, messages int, handlers []handleFunc) error
	}{
		{"schedtax", viaFanout}, {"goroutine", viaGoroutines}, {"inline", viaCalls},
	}
	for _, impl := range impls {
		b.Run("shape=3empty/impl="+impl.name, func(b *testing.B) {
			cputime.Measure(b, func() {
				if err := impl.run(b.Context(), b.N, handlers); err != nil {
					b.Fatal(err)
				}
			})
		})
	}
}

func viaFanout(ctx context.Context, messages int, funcs []handleFunc) error {
	var handlers []fanout.Handler[int]
	for _, handle := range funcs {
		handlers = append(handlers, fanout.Handler[int]{Handle: handle, Timeout: handlerTimeout})
	}
	f := fanout.New(ctx, handlers...)
	for msg := range messages {
		if _, err := f.Send(msg); err != nil {
			return err
		}
	}
	return f.Close()
}

// viaGoroutines spends a timeout, and a goroutine for each handler, on each message.
func viaGoroutines(ctx context.Context, messages int, handlers []handleFunc) error {
	for msg := range messages {
		ctx, cancel := context.WithTimeout(ctx, handlerTimeout)
		var wg sync.WaitGroup
		for _, handle := range handlers {
			wg.Go(func() { _ = handle(ctx, msg) })
		}
		wg.Wait()
		cancel()
	}
	return nil
}

// viaCalls is the floor: no isolation and no timeout.
func viaCalls(ctx context.Context, messages int, handlers []handleFunc) error {
	for msg := range messages {
		for _, handle := range handlers {
			if err := handle(ctx, msg); err != nil {
				return err
			}
		}
	}
	return nil
}

// BenchmarkTimeout reports the median time after which a handler is cancelled.
// Run it with -cpu 1 too: a busy handler then keeps the only P from the timers.
func BenchmarkTimeout(b *testing.B) {
	shapes := []struct {
		name    string
		timeout time.Duration
		await   func(context.Context)
	}{
		{"idle", time.Millisecond, func(ctx context.Context) { <-ctx.Done() }},
		{"busy", 10 * time.Millisecond, func(ctx context.Context) {
			for ctx.Err() == nil {
				busy(10 * time.Microsecond)
			}
		}},
	}
	for _, shape := range shapes {
		for _, impl := range []string{"schedtax", "context"} {
			b.Run(fmt.Sprintf("shape=%s/impl=%s", shape.name, impl), func(b *testing.B) {
				var took []time.Duration
				h := fanout.Handler[int]{Handle: func(ctx context.Context, _ int) error {
					start := now()
					if impl == "context" {
						var cancel func()
						ctx, cancel = context.WithTimeout(ctx, shape.timeout)
						defer cancel()
					}
					shape.await(ctx)
					took = append(took, now()-start)
					return nil
				}}
				if impl == "schedtax" {
					h.Timeout = shape.timeout
				}
				f := fanout.New(b.Context(), h)
				for msg := range b.N {
					if _, err := f.Send(msg); err != nil {
						b.Fatal(err)
					}
				}
				if err := f.Close(); err != nil {
					b.Fatal(err)
				}
				slices.Sort(took)
				b.ReportMetric(float64(took[b.N/2]), "latency-ns")
			})
		}
	}
}
