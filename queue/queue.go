// Package queue provides a bounded queue that is used like a channel, one item
// at a time, but wakes a goroutine once per batch instead of once per item.
//
// Senders append to a buffer. A receiver that runs out of items takes that
// whole buffer in one step and leaves an empty one behind, so batches form by
// themselves under load, and a lone item is still delivered at once. A queue
// starts no goroutine and uses no CPU while idle.
//
// Prefer a plain channel when you need select or an unbuffered hand-over, or
// when items are so few or so costly that passing them on does not matter.
package queue

import (
	"context"
	"errors"
	"sync"
	"time"
)

var (
	// ErrClosed is returned by a send after [Queue.Close], and by
	// [Queue.RecvContext] once the closed queue is empty.
	ErrClosed = errors.New("queue: closed")

	// ErrFull is returned by [Queue.TrySend] where Send would block.
	ErrFull = errors.New("queue: full")
)

// A Queue passes items from senders to receivers, first in, first out. Create
// one with [New]; the zero value is not usable.
//
// Every method may be called from any number of goroutines at once. Each
// accepted item is received exactly once, and its Send happens before its
// receipt in the sense of the Go memory model.
type Queue[T any] struct {
	// One lock and one buffer serve all senders. A ring for each sender needs a
	// handle that loses items when two goroutines share it, and gives up the
	// order between senders that a channel keeps.
	mu        sync.Mutex
	back      []T   // the buffer that senders fill
	refusal   error // what Send returns; nil while the queue is open
	capacity  int
	ctx       context.Context // nil if it can never be cancelled
	receivers line[T]         // waiting for an item
	napping   bool            // a receiver waits on alarm

	senders  line[T]    // waiting for back, which is full, to be taken
	unused   line[T]    // waiters kept for reuse, so that waiting allocates nothing
	returned []batch[T] // given back by loops; oldest first, and all newer than front
	spare    []T        // an empty buffer, to become the next back
	round    uint64     // how often back was taken
	flowing  bool       // items were taken since the last nap
	err      error      // what Err returns

	unwatch func() bool // detaches the queue from ctx
	delay   time.Duration
	alarm   chan struct{} // cuts a nap short

	// front has a lock and a cache line of its own, so that Recv does not get in
	// the senders' way. Adding to front takes mu first, and then frontMu.
	_       [64]byte
	frontMu sync.Mutex
	front   batch[T] // the oldest items
	_       [64]byte
}

// An Option changes how a queue made by [New] behaves.
type Option func(*options)

type options struct{ delay time.Duration }

// MaxDelay lets an item wait for up to d, plus the lateness of a timer, so
// that a steady trickle costs one wake-up every d instead of one per item.
//
// A receiver that has emptied the queue sleeps for d before it looks again,
// or until the queue is half full or closed. If nothing came, it waits as
// usual, so an item sent to an idle queue is still delivered at once. Do not
// use MaxDelay where the sender waits for a reply: each round would take d.
//
// Zero means no delay. MaxDelay panics if d is negative.
func MaxDelay(d time.Duration) Option {
	if d < 0 {
		panic("queue: MaxDelay must not be negative")
	}
	return func(o *options) { o.delay = d }
}

// New returns an open queue in which capacity items can wait. Receivers take
// them all at a time, along with the item of each blocked sender, so a queue
// with one receiver holds up to about twice its capacity. A capacity of 1000
// suits small items; a small one makes small batches, and saves little. New
// panics if capacity is less than 1.
//
// Cancelling ctx closes the queue as if by CloseWithError(context.Cause(ctx)).
// That holds as soon as ctx.Done() is closed, so a sender that sees it and calls
// Close does not make a cut stream look whole. A sender that stops for any
// other context, even a parent of ctx, must say so with CloseWithError.
// To release what ties the queue to ctx, close the queue or cancel ctx.
func New[T any](ctx context.Context, capacity int, opts ...Option) *Queue[T] {
	if capacity < 1 {
		panic("queue: capacity must be at least 1")
	}
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	q := &Queue[T]{capacity: capacity, delay: o.delay}
	if ctx.Done() != nil {
		q.ctx = ctx
	}
	if q.delay > 0 {
		q.alarm = make(chan struct{}, 1)
	}
	q.mu.Lock() // the callback may run at once
	defer q.mu.Unlock()
	q.unwatch = context.AfterFunc(ctx, func() { q.CloseWithError(context.Cause(ctx)) })
	return q
}

// Close stops the queue from accepting items and releases blocked senders.
// Receivers still get every item accepted before. Close does not block, and
// does nothing if the queue is already closed.
func (q *Queue[T]) Close() { q.CloseWithError(nil) }

// CloseWithError is like [Queue.Close], and makes [Queue.Send] and [Queue.Err]
// return err. A sender uses it to report why the stream ended, a receiver to
// stop the senders. The first close wins. A nil err is the same as Close.
func (q *Queue[T]) CloseWithError(err error) {
	q.mu.Lock()
	q.mustBeMade()
	q.noticeCancel()
	q.close(err)
	q.mu.Unlock()
}

// Err returns the error that the queue was closed with, or the cause of its
// context's cancellation. It is nil while the queue is open and after a plain
// Close. Check it when a range loop ends.
func (q *Queue[T]) Err() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.noticeCancel()
	return q.err
}

// Len returns the number of items waiting, apart from those that a running
// [Queue.All] loop has already taken.
func (q *Queue[T]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.frontMu.Lock()
	defer q.frontMu.Unlock()
	n := len(q.front.rest()) + len(q.back)
	for _, b := range q.returned {
		n += len(b.rest())
	}
	return n
}

func (q *Queue[T]) close(err error) {
	if q.refusal != nil {
		return
	}
	q.err, q.refusal = err, err
	if err == nil {
		q.refusal = ErrClosed
	}
	q.unwatch()
	q.senders.wakeAll()
	q.receivers.wakeAll()
	q.endNap()
}

// cancelled asks the caller's own context. A child of it would be quicker to ask
// when many values wrap it, but is cancelled later.
func (q *Queue[T]) cancelled() bool { return q.ctx != nil && q.ctx.Err() != nil }

// noticeCancel closes the queue if its context is cancelled. The callback set
// by New does so too, but later than a caller of cancel would expect.
func (q *Queue[T]) noticeCancel() {
	if q.refusal == nil && q.cancelled() {
		q.close(context.Cause(q.ctx))
	}
}

// mustBeMade panics on a zero Queue, which would otherwise block forever.
func (q *Queue[T]) mustBeMade() {
	if q.capacity == 0 {
		q.mu.Unlock()
		panic("queue: Queue must be created with New")
	}
}
