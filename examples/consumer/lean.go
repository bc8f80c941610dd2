package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schedtax/schedtax/fanout"
)

// consumeInBatches pays for the fetch, the limiter and the plugins' wake-ups
// once per batch. Each plugin has one goroutine for the life of the consumer.
func consumeInBatches(ctx context.Context, m *member) error {
	// An interrupt lets the batch in hand finish; a plugin's failure does not.
	working, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	var handlers []fanout.Handler[[]*kgo.Record]
	for _, p := range m.plugins {
		handlers = append(handlers, fanout.Handler[[]*kgo.Record]{
			Name:    p.name,
			Handle:  func(_ context.Context, batch []*kgo.Record) error { return p.handle(batch...) },
			OnError: func(_ []*kgo.Record, err error) { fail(err) },
		})
	}
	plugins := fanout.New(working, handlers...)
	defer plugins.Close()

	// A fifth of the burst, so that sleeping late does not lower the rate.
	batchSize := min(max(m.limiter.Burst()/5, 1), 1000)
	for {
		batch, err := m.poll(ctx, batchSize)
		if err != nil {
			return err
		}
		if err := m.limiter.WaitN(ctx, len(batch)); err != nil {
			return err
		}
		if sent, err := plugins.Send(batch); err == nil {
			_ = plugins.Wait(working, sent) // both fail only once working has ended
		}
		// A failed batch counts as done in the fan-out, but must not be committed.
		if working.Err() != nil {
			return context.Cause(working)
		}
		m.finish(batch...)
	}
}
