package examples

import (
	"context"
	"runtime"
)

func scoreOnManyPs(ctx context.Context, items []int) ([]int, error) {
	runtime.GOMAXPROCS(64) // whatever the machine has
	return scoreInParallel(ctx, items)
}

func scoreOnDefaultPs(ctx context.Context, items []int) ([]int, error) {
	return scoreInParallel(ctx, items)
}
