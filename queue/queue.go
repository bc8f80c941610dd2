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
	"slices"
	"sync"
	"time"
)

// ErrClosed is returned by [Queue.Send] after [Queue.Close].
var ErrClosed = errors.New("queue: closed")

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
	mu       sync.Mutex
	back     []T   // the buffer that senders fill
	refusal  error // what Send returns; nil while the queue is open
	parked   int   // receivers waiting on notEmpty that nobody has signalled
	napping  bool  // a receiver waits on alarm
	capacity int
	ctx      context.Context // nil if it can never be cancelled

	front    batch[T] // items older than those in back, not yet received
	spare    []T      // an empty buffer, to become the next back
	err      error    // what Err returns
	flowing  bool     // items were taken since the last nap
	round    uint64   // how often back was taken while the queue was open
	notEmpty sync.Cond
	taken    sync.Cond // blocked senders wait for the next round
	release  func()    // detaches the queue from its context

	delay time.Duration
	alarm chan struct{} // cuts a nap short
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
// To release what ties it to ctx, close the queue or cancel ctx.
func New[T any](ctx context.Context, capacity int, opts ...Option) *Queue[T] {
	if capacity < 1 {
		panic("queue: capacity must be at least 1")
	}
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	q := &Queue[T]{capacity: capacity, delay: o.delay, release: func() {}}
	q.notEmpty.L = &q.mu
	q.taken.L = &q.mu
	if q.delay > 0 {
		q.alarm = make(chan struct{}, 1)
	}
	if ctx.Done() != nil {
		q.watch(ctx)
	}
	return q
}

// watch arranges for the queue to close when parent is cancelled.
func (q *Queue[T]) watch(parent context.Context) {
	q.mu.Lock() // the callback may run at once
	defer q.mu.Unlock()
	// A child's Err is one load, however many values wrap the parent.
	ctx, cancel := context.WithCancel(parent)
	stop := context.AfterFunc(ctx, func() { q.CloseWithError(context.Cause(ctx)) })
	q.ctx = ctx
	q.release = func() {
		stop()
		cancel()
	}
}

// Send adds v to the queue. If the queue is full, it blocks until a receiver
// takes the next batch, which is no later than a channel of the same capacity
// would have room. Blocked senders keep their places in line.
//
// A nil result means that v was accepted. Once the queue is closed, Send
// accepts nothing, does not panic, and returns [ErrClosed], the error given to
// [Queue.CloseWithError], or the cause of the context's cancellation.
func (q *Queue[T]) Send(v T) error {
	if !q.mu.TryLock() {
		q.lockAfterBackoff()
	}
	if len(q.back) >= q.capacity || q.refusal != nil || q.cancelled() {
		return q.sendSlowAndUnlock(v)
	}
	q.back = append(q.back, v)
	if q.parked > 0 || q.napping {
		q.unlockAndWake()
		return nil
	}
	q.mu.Unlock()
	return nil
}

// lockAfterBackoff leaves the lock alone for a microsecond or so before each new
// attempt. Senders on different cores then take turns in runs of items, where
// Lock alone would have them drag its cache line to and fro for every item.
func (q *Queue[T]) lockAfterBackoff() {
	// Counted, not timed: the clock stands still under testing/synctest.
	for spins := 2000; spins <= 8000; spins *= 2 {
		for range spins { // the empty loop is the pause
		}
		if q.mu.TryLock() {
			return
		}
	}
	q.mu.Lock()
}

// sendSlowAndUnlock is Send for a queue that is full, closed or cancelled.
//
// A blocked sender's item joins the buffer at once, beyond its capacity, and is
// accepted when a receiver takes the buffer. Were senders to wait for room and
// try again, a fast one could starve the others.
func (q *Queue[T]) sendSlowAndUnlock(v T) error {
	q.mustBeMade()
	defer q.mu.Unlock()
	q.noticeCancel()
	if q.refusal != nil {
		return q.refusal
	}
	q.back = append(q.back, v)
	for round := q.round; q.round == round; q.taken.Wait() {
		if q.refusal != nil {
			return q.refusal // close has removed the item
		}
	}
	return nil
}

// unlockAndWake tells a waiting receiver about a new item. It signals outside
// the lock because waking a thread is a system call.
func (q *Queue[T]) unlockAndWake() {
	if q.parked > 0 {
		q.parked--
		q.mu.Unlock()
		q.notEmpty.Signal()
		return
	}
	if len(q.back) >= q.capacity/2 {
		q.endNap()
	}
	q.mu.Unlock()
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
	return len(q.front.rest()) + min(len(q.back), q.capacity)
}

func (q *Queue[T]) close(err error) {
	if q.refusal != nil {
		return
	}
	q.err, q.refusal = err, err
	if err == nil {
		q.refusal = ErrClosed
	}
	q.release()
	if len(q.back) > q.capacity {
		q.back = slices.Delete(q.back, q.capacity, len(q.back)) // blocked senders' items
	}
	q.taken.Broadcast()
	q.wakeReceivers()
}

func (q *Queue[T]) cancelled() bool { return q.ctx != nil && q.ctx.Err() != nil }

// noticeCancel closes the queue if its context is cancelled. The callback set
// by watch does so too, but later than a caller of cancel would expect.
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
