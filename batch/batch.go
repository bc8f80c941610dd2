// Package batch gathers items from many goroutines into bulk writes.
//
// A [Batcher] calls a flush function when a batch is full or old enough, so a
// round trip, a system call or a commit is paid for once per batch. It uses
// one timer and one goroutine per batch, and none while idle.
package batch

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"sync"
	"time"
)

// ErrClosed is returned by [Batcher.Add] after [Batcher.Close] or
// [Batcher.Shutdown].
var ErrClosed = errors.New("batch: closed")

// Limits say when a [Batcher] flushes. A zero field takes its default.
type Limits struct {
	// Size is the most items in a batch. A full batch is flushed at once.
	// The default is 1000.
	Size int

	// Age is how long the first item of a batch waits for others. The default
	// is 10 ms. If each caller waits for its receipt before it adds again, a
	// batch holds at most one item for each caller: keep Age short, or Size no
	// larger than the number of callers.
	Age time.Duration

	// InFlight is the most flushes that run at once. A batch that is due waits
	// for its turn, and goes on filling up to Size meanwhile. The default is 1,
	// which flushes items in the order in which they were accepted. With more,
	// each batch is in order, but batches may overtake one another.
	InFlight int
}

// A Batcher passes each accepted item to its flush function exactly once. It
// holds at most Size × (InFlight + 1) items. Create one with [New]; the zero
// value is not usable. Its methods may be called from many goroutines at once.
type Batcher[T any] struct {
	flush  func([]T) error
	limits Limits

	mu       sync.Mutex
	open     *pending[T] // the batch being filled; nil if no item waits
	inFlight map[*Receipt]struct{}
	blocked  list.List // of *adder[T], oldest first; empty unless open is full
	lastSize int       // of the previous batch, as a guess at the next
	closed   bool
	firstErr error
	panicked bool // firstErr holds a PanicError
	flushers sync.WaitGroup
}

// A pending batch has items and has not begun its flush.
type pending[T any] struct {
	items   []T
	receipt *Receipt
	timer   *time.Timer
	due     bool
}

// An adder is a call of Add that waits for room.
type adder[T any] struct {
	ctx     context.Context
	item    T
	receipt *Receipt      // set if the item is accepted
	served  chan struct{} // closed once it is accepted or refused
}

// New returns a Batcher that writes with flush. It panics if flush is nil or a
// limit is negative. Call [Batcher.Close] to flush the last items.
//
// flush runs on a goroutine of its own. It gets a slice that is never empty and
// that it may keep. A failed batch is not retried, and later ones still run, so
// put retries and deadlines inside flush. It must not call the Batcher's
// methods, which may be waiting for it.
//
// A panic in flush ends the program, as on any goroutine, unless flush is
// wrapped in [Recover]. [runtime.Goexit] fails the batch with a [*PanicError].
func New[T any](flush func(items []T) error, limits Limits) *Batcher[T] {
	if flush == nil {
		panic("batch: the flush function must not be nil")
	}
	if limits.Size < 0 || limits.Age < 0 || limits.InFlight < 0 {
		panic("batch: limits must not be negative")
	}
	return &Batcher[T]{
		flush: flush,
		limits: Limits{
			Size:     cmp.Or(limits.Size, 1000),
			Age:      cmp.Or(limits.Age, 10*time.Millisecond),
			InFlight: cmp.Or(limits.InFlight, 1),
		},
		inFlight: make(map[*Receipt]struct{}),
	}
}

// Add puts item in the current batch and returns that batch's receipt, which
// the caller may wait on or ignore. It blocks only while the batch is full and
// InFlight flushes are running. Blocked calls are served in the order they came.
//
// An error means that item was not accepted: it is [ErrClosed], or the cause of
// ctx's cancellation. Once item is accepted, ctx has no effect on it.
func (b *Batcher[T]) Add(ctx context.Context, item T) (*Receipt, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	b.lock()
	if b.closed {
		b.mu.Unlock()
		return nil, ErrClosed
	}
	if b.full() {
		return b.unlockAndWait(ctx, item)
	}
	receipt := b.put(item)
	b.mu.Unlock()
	return receipt, nil
}

// unlockAndWait joins the line of blocked calls. Whoever makes room adds their
// items for them, so each wakes just once and none can be overtaken.
func (b *Batcher[T]) unlockAndWait(ctx context.Context, item T) (*Receipt, error) {
	a := &adder[T]{ctx: ctx, item: item, served: make(chan struct{})}
	place := b.blocked.PushBack(a)
	b.mu.Unlock()
	select {
	case <-a.served:
	case <-ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		b.blocked.Remove(place) // unless it was served just in time
	}
	if a.receipt == nil {
		return nil, cmp.Or(context.Cause(ctx), ErrClosed)
	}
	return a.receipt, nil
}

// Flush makes the current batch due now, and waits for it and for the flushes
// already running. It returns their errors, joined; flushes that ended before
// the call are not included. If ctx is cancelled first, Flush returns the
// cause, and the flushes carry on.
func (b *Batcher[T]) Flush(ctx context.Context) error {
	var errs []error
	for _, r := range b.flushAll() {
		if !r.ended(ctx) {
			return context.Cause(ctx)
		}
		errs = append(errs, r.err)
	}
	return errors.Join(errs...)
}

// Close refuses further items, releases blocked calls of Add, flushes what was
// accepted and waits for every flush to return. It returns the first error of
// any flush in the Batcher's life, so that a failure is seen even if nobody
// waited on a receipt. The first [*PanicError] is joined to an earlier error.
// Calling Close again returns the same.
func (b *Batcher[T]) Close() error { return b.Shutdown(context.Background()) }

// Shutdown is like [Batcher.Close], but stops waiting when ctx is cancelled, and
// then returns the cause. The Batcher is closed all the same, and the flushes
// carry on: their receipts, or a later Close or Shutdown, tell how they ended.
func (b *Batcher[T]) Shutdown(ctx context.Context) error {
	b.lock()
	b.closed = true
	b.serveBlockedAndUnlock()
	for _, r := range b.flushAll() {
		if !r.ended(ctx) {
			return context.Cause(ctx)
		}
	}
	b.flushers.Wait()
	return b.firstErr
}

func (b *Batcher[T]) lock() {
	if b.flush == nil {
		panic("batch: Batcher must be created with New")
	}
	b.mu.Lock()
}
