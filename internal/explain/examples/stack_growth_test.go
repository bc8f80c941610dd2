package examples

import (
	"context"
	"sync"

	"github.com/schedtax/schedtax/parallel"
)

func walkInFreshGoroutines(trees []int) []int {
	sizes := make([]int, len(trees))
	var wg sync.WaitGroup
	for i, tree := range trees {
		wg.Go(func() { sizes[i] = walk(tree) }) // grows a new stack
	}
	wg.Wait()
	return sizes
}

func walkInWorkers(trees []int) []int {
	sizes := make([]int, len(trees))
	var wg sync.WaitGroup
	for worker := range workers {
		wg.Go(func() {
			for i := worker; i < len(trees); i += workers {
				sizes[i] = walk(trees[i])
			}
		})
	}
	wg.Wait()
	return sizes
}

func walkInParallel(ctx context.Context, trees []int) ([]int, error) {
	return parallel.Map(ctx, trees, func(tree int) (int, error) {
		return walk(tree), nil
	})
}

func walkOnGrownStacks(trees []int) []int {
	sizes := make([]int, len(trees))
	var wg sync.WaitGroup
	for i, tree := range trees {
		wg.Go(func() {
			growStack(0)
			sizes[i] = walk(tree)
		})
	}
	wg.Wait()
	return sizes
}

// growStack has one large frame. The directive keeps that frame out of its caller's.
//
//go:noinline
func growStack(index int) byte {
	var frame [8 << 10]byte
	return frame[index]
}
