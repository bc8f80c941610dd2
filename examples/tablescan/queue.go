package main

import (
	"context"
	"sync"
	"time"

	"github.com/schedtax/schedtax/examples/tablescan/internal/ratings"
	"github.com/schedtax/schedtax/queue"
)

// scanQueue keeps the producer goroutine, so that reading overlaps with the
// consumer's work, but pays for a wake-up once per batch.
func scanQueue(ctx context.Context, table ratings.Table, visit func(ratings.Record)) error {
	// Without the delay, a consumer that outruns the reader, as it does on CSV,
	// would need waking after every few records.
	records := queue.New[ratings.Record](ctx, 8192, queue.MaxDelay(time.Millisecond))
	var producer sync.WaitGroup
	defer producer.Wait()
	defer records.Close()
	producer.Go(func() {
		defer records.Close()
		for record, err := range table {
			if err == nil {
				err = records.Send(record)
			}
			if err != nil {
				records.CloseWithError(err)
				return
			}
		}
	})
	for record := range records.All() {
		visit(record)
	}
	return records.Err()
}
