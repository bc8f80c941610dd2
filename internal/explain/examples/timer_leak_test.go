package examples

import (
	"context"
	"time"
)

func lookUpAndLeak(ctx context.Context, key int) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	_ = cancel // never called, so the timer fires in 5 s
	return lookUp(ctx, key)
}

func lookUpAndCancel(ctx context.Context, key int) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return lookUp(ctx, key)
}
