package main

import (
	"cmp"
	"context"

	"github.com/schedtax/schedtax/examples/tablescan/internal/ratings"
)

// The scans in this file read the table in a producer goroutine and hand its
// records over a channel. They are here to be measured, not copied.

// produce runs a producer goroutine, which passes each record to send until that
// returns false, and then calls finish. The returned function waits for it.
func produce(table ratings.Table, send func(ratings.Record) bool, finish func()) (wait func() error) {
	result := make(chan error, 1)
	go func() {
		defer close(result)
		defer finish()
		for record, err := range table {
			if err != nil {
				result <- err
				return
			}
			if !send(record) {
				return
			}
		}
	}()
	return func() error { return <-result }
}

// scanDoneSelect is the classic generator: every send also selects on a done
// channel, so that the producer cannot outlive the consumer.
func scanDoneSelect(buffer int) scanFunc {
	return func(_ context.Context, table ratings.Table, visit func(ratings.Record)) error {
		records, done := make(chan ratings.Record, buffer), make(chan struct{})
		defer close(done)
		wait := produce(table, func(record ratings.Record) bool {
			select {
			case records <- record:
				return true
			case <-done:
				return false
			}
		}, func() { close(records) })
		for record := range records {
			visit(record)
		}
		return wait()
	}
}

// scanContextAtProducer selects on the context at every send.
func scanContextAtProducer(ctx context.Context, table ratings.Table, visit func(ratings.Record)) error {
	records := make(chan ratings.Record)
	wait := produce(table, func(record ratings.Record) bool {
		select {
		case records <- record:
			return true
		case <-ctx.Done():
			return false
		}
	}, func() { close(records) })
	for record := range records {
		visit(record)
	}
	return cmp.Or(wait(), ctx.Err())
}

// scanContextAtConsumer selects on the context at every receive.
func scanContextAtConsumer(ctx context.Context, table ratings.Table, visit func(ratings.Record)) error {
	records, wait := stream(table, 0)
	for {
		select {
		case record, ok := <-records:
			if !ok {
				return wait()
			}
			visit(record)
		case <-ctx.Done():
			for range records { // the producer has no select, so only draining frees it
			}
			return cmp.Or(wait(), ctx.Err())
		}
	}
}

// scanNoSelect uses a plain send and a plain receive.
func scanNoSelect(buffer int) scanFunc {
	return func(_ context.Context, table ratings.Table, visit func(ratings.Record)) error {
		records, wait := stream(table, buffer)
		for record := range records {
			visit(record)
		}
		return wait()
	}
}

func stream(table ratings.Table, buffer int) (_ <-chan ratings.Record, wait func() error) {
	records := make(chan ratings.Record, buffer)
	return records, produce(table, func(record ratings.Record) bool {
		records <- record
		return true
	}, func() { close(records) })
}

// scanBatches sends a new slice of records at a time over an unbuffered channel.
func scanBatches(size int) scanFunc {
	return func(_ context.Context, table ratings.Table, visit func(ratings.Record)) error {
		batches := make(chan []ratings.Record)
		filling := make([]ratings.Record, 0, size)
		wait := produce(table, func(record ratings.Record) bool {
			if filling = append(filling, record); len(filling) == size {
				batches <- filling
				filling = make([]ratings.Record, 0, size)
			}
			return true
		}, func() {
			batches <- filling
			close(batches)
		})
		for batch := range batches {
			for _, record := range batch {
				visit(record)
			}
		}
		return wait()
	}
}
