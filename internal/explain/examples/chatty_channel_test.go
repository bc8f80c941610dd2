package examples

import (
	"context"

	"github.com/schedtax/schedtax/queue"
)

func sumByChannel(ctx context.Context, items []int) (sum int, err error) {
	scores := make(chan int)
	go func() {
		defer close(scores)
		for _, item := range items {
			select {
			case scores <- score(item): // a hand-off for each item
			case <-ctx.Done():
				return
			}
		}
	}()
	for s := range scores {
		sum += s
	}
	return sum, ctx.Err()
}

func sumDirectly(ctx context.Context, items []int) (sum int, err error) {
	for _, item := range items {
		if err := ctx.Err(); err != nil {
			return sum, err
		}
		sum += score(item)
	}
	return sum, nil
}

func sumByQueue(ctx context.Context, items []int) (sum int, err error) {
	scores := queue.New[int](ctx, 1000)
	go func() {
		defer scores.Close()
		for _, item := range items {
			if scores.Send(score(item)) != nil {
				return
			}
		}
	}()
	for s := range scores.All() {
		sum += s
	}
	return sum, scores.Err()
}
