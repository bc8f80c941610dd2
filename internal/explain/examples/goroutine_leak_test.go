package examples

import (
	"context"
	"time"
)

func serveAndLeak(ctx context.Context, key int) (int, error) {
	go func() {
		for range time.Tick(time.Second) { // never ends
			heartbeat()
		}
	}()
	return lookUp(ctx, key)
}

func serveAndStop(ctx context.Context, key int) (int, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				heartbeat()
			case <-ctx.Done():
				return
			}
		}
	}()
	return lookUp(ctx, key)
}
