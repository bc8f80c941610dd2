package batch

import "context"

// A Receipt tells how the flush of one batch ended. All items of a batch share
// one, so receipts can be compared to wait just once for each batch.
type Receipt struct {
	done chan struct{}
	err  error // set before done is closed
}

// Wait blocks until the batch has been flushed, and returns the flush
// function's error. If ctx is cancelled first, Wait returns the cause, and the
// batch is flushed all the same. It may be called many times, concurrently.
func (r *Receipt) Wait(ctx context.Context) error {
	if !r.ended(ctx) {
		return context.Cause(ctx)
	}
	return r.err
}

// ended waits for the flush or for ctx, and reports whether the flush is over.
func (r *Receipt) ended(ctx context.Context) bool {
	select {
	case <-r.done:
	case <-ctx.Done():
	}
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}
