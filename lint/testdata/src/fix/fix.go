package fix

import (
	"context"

	"waiter"
)

func work() {}

func afterLastUse(parent context.Context) {
	for {
		ctx, cancel := context.WithTimeout(parent, 1) // want `not called`
		if err := waiter.Wait(ctx, nil); err != nil {
			cancel()
			continue
		}
		work()
	}
}

func beforeEachJump(parent context.Context, items chan int) {
	for range items {
		ctx, cancel := context.WithCancelCause(parent) // want `not called`
		_ = cancel
		select {
		case n := <-items:
			if n == 0 {
				break
			}
			continue
		case <-ctx.Done():
			return
		}
	}
}

func undeferred(parent context.Context) {
	for {
		ctx, cancel := context.WithTimeout(parent, 1) // want `deferred`
		defer cancel()
		waiter.Wait(ctx, nil) // the comment stays here
	}
}

// In the rest, the context may still be in use, or the edit could go wrong.

func unsafe(parent context.Context, unknown func(context.Context), keep chan (<-chan struct{})) error {
	for {
		a, cancelA := context.WithTimeout(parent, 1) // want `deferred`
		defer cancelA()
		waiter.Start(a)

		b, cancelB := context.WithTimeout(parent, 1) // want `deferred`
		defer cancelB()
		unknown(b)

		c, cancelC := context.WithTimeout(parent, 1) // want `deferred`
		defer cancelC()
		go waiter.Wait(c, nil)

		d, cancelD := context.WithTimeout(parent, 1) // want `deferred`
		defer cancelD()
		keep <- d.Done()

		e, cancelE := context.WithTimeout(parent, 1) // want `deferred`
		defer cancelE()
		go func() { <-e.Done() }()

		f, cancelF := context.WithTimeout(parent, 1) // want `deferred`
		defer func() { work(); cancelF() }()
		waiter.Wait(f, nil)

		g, cancelG := context.WithTimeout(parent, 1) // want `deferred`
		defer cancelG()
		if waiter.Wait(g, nil) != nil {
			return g.Err()
		}

		h, cancelH := context.WithTimeout(parent, 1) // want `deferred`
		defer cancelH()
		if cancelH := waiter.Wait(h, nil); cancelH != nil {
			continue
		}

		i, cancelI := context.WithTimeout(parent, 1) // want `deferred`
		defer cancelI()
		waiter.Wait(context.WithValue(i, 1, 2), nil)
	}
}
