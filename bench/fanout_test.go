package bench

import (
	"context"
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
