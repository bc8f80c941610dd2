package examples

import (
	"context"
	"errors"
	"time"

	"github.com/schedtax/schedtax/batch"
)

func sumWithTimerPerItem(items <-chan int) (sum int) {
	for {
		select {
		case item, ok := <-items:
			if !ok {
				return sum
			}
			sum += item
		case <-time.After(quiet): // a new timer for each item
			return sum
		}
	}
}

func sumWithOneTicker(items <-chan int) (sum int) {
	ticker := time.NewTicker(quiet)
	defer ticker.Stop()
	active := false
	for {
		select {
		case item, ok := <-items:
			if !ok {
				return sum
			}
			sum += item
			active = true
		case <-ticker.C:
			if !active {
				return sum
			}
			active = false
		}
	}
}

func sumInBatches(ctx context.Context, items <-chan int) (sum int, err error) {
	batcher := batch.New(func(items []int) error {
		for _, item := range items {
			sum += item
		}
		return nil
	}, batch.Limits{Size: 500, Age: 10 * time.Millisecond})
	for item := range items {
		if _, err = batcher.Add(ctx, item); err != nil {
			break
		}
	}
	err = errors.Join(err, batcher.Close())
	return sum, err
}
