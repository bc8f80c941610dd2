package examples

import (
	"context"
	"sync"

	"github.com/schedtax/schedtax/fanout"
	"github.com/schedtax/schedtax/parallel"
)

func scoreEachInAGoroutine(items []int) []int {
	scores := make([]int, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { scores[i] = score(item) }) // one for each item
	}
	wg.Wait()
	return scores
}

func scoreInALoop(items []int) []int {
	scores := make([]int, len(items))
	for i, item := range items {
		scores[i] = score(item)
	}
	return scores
}

func scoreInParallel(ctx context.Context, items []int) ([]int, error) {
	return parallel.Map(ctx, items, func(item int) (int, error) {
		return score(item), nil
	})
}

func scoreByFanout(ctx context.Context, items []int) ([]int, error) {
	var scores []int
	scorer := fanout.Handler[int]{
		Handle: func(_ context.Context, item int) error {
			scores = append(scores, score(item))
			return nil
		},
	}
	stream := fanout.New(ctx, scorer) // and any other handlers
	for _, item := range items {
		if _, err := stream.Send(item); err != nil {
			break // Close returns the cause
		}
	}
	err := stream.Close()
	return scores, err
}
