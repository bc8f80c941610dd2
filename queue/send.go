package queue

import (
	"cmp"
	"context"
	"sync"
)

// Send adds v to the queue. If the queue is full, it blocks until a receiver
// takes the next batch, which is no later than a channel of the same capacity
// would have room. Blocked senders keep their places in line.
//
// A nil result means that v was accepted. Once the queue is closed, Send
// accepts nothing, does not panic, and returns [ErrClosed], the error given to
// [Queue.CloseWithError], or the cause of the context's cancellation.
func (q *Queue[T]) Send(v T) error {
	if !q.mu.TryLock() {
		lockAfterBackoff(&q.mu)
	}
	// The usual case is spelled out, because even one more call is a large part of its cost.
	if len(q.back) >= q.capacity || q.refusal != nil || q.cancelled() || q.receivers.first != nil || q.napping {
		return q.sendAndUnlock(context.Background(), v, true)
	}
	q.back = append(q.back, v)
	q.mu.Unlock()
	return nil
}

// TrySend is like [Queue.Send], but returns [ErrFull] instead of blocking.
func (q *Queue[T]) TrySend(v T) error {
	lock(&q.mu)
	return q.sendAndUnlock(context.Background(), v, false)
}

// SendContext is like [Queue.Send], but gives up when ctx is cancelled, or if it
// already is, and returns the cause. The queue stays open. After any error, v
// is never delivered.
func (q *Queue[T]) SendContext(ctx context.Context, v T) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	lock(&q.mu)
	return q.sendAndUnlock(ctx, v, true)
}

func lock(mu *sync.Mutex) {
	if !mu.TryLock() {
		lockAfterBackoff(mu)
	}
}

// lockAfterBackoff leaves mu alone for a microsecond or so before each new
// attempt. Goroutines on different cores then take turns in runs of items, where
// Lock alone would have them drag its cache line to and fro for every item.
func lockAfterBackoff(mu *sync.Mutex) {
	// Counted, not timed: the clock stands still under testing/synctest.
	for spins := 2000; spins <= 8000; spins *= 2 {
		for range spins { // the empty loop is the pause
		}
		if mu.TryLock() {
			return
		}
	}
	mu.Lock()
}

func (q *Queue[T]) sendAndUnlock(ctx context.Context, v T, block bool) error {
	q.mustBeMade()
	q.noticeCancel()
	if q.refusal == nil && len(q.back) < q.capacity {
		q.back = append(q.back, v)
		q.unlockAndWake()
		return nil
	}
	defer q.mu.Unlock()
	if q.refusal != nil {
		return q.refusal
	}
	if !block {
		return ErrFull
	}
	w := q.newWaiter()
	w.item = v
	if q.wait(ctx, &q.senders, w) {
		return nil
	}
	q.noticeCancel()
	return cmp.Or(context.Cause(ctx), q.refusal)
}

// unlockAndWake tells a waiting receiver that there is an item. It signals
// outside the lock because waking a thread is a system call.
func (q *Queue[T]) unlockAndWake() {
	if w := q.receivers.pop(); w != nil {
		q.mu.Unlock()
		w.wake.Signal()
		return
	}
	if len(q.back) >= q.capacity/2 {
		q.endNap()
	}
	q.mu.Unlock()
}
