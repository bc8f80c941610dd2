package waiter

import "context"

// Wait only borrows ctx.
func Wait(ctx context.Context, ready chan int) error { return wait(ready, ctx) }

func wait(ready chan int, ctx context.Context) error {
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Start uses ctx after it has returned.
func Start(ctx context.Context) { go wait(nil, ctx) }
