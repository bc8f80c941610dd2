// Package batch gathers items from many goroutines into bulk writes.
//
// A [Batcher] calls a flush function when a batch is full or old enough, so a
// round trip, a system call or a commit is paid for once per batch. It uses
// one timer and one goroutine per batch, and none while idle.
package batch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"
)

// ErrClosed is returned by [Batcher.Add] after [Batcher.Close].
var ErrClosed = errors.New("batch: closed")

var errGoexit = errors.New("batch: the flush function did not return")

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
	lastSize int           // of the previous batch, as a guess at the next
	closed   chan struct{} // closed by Close
	closing  bool
	firstErr error
	flushers sync.WaitGroup
}

// A pending batch has items and has not begun its flush.
type pending[T any] struct {
	items   []T
	receipt *Receipt
	timer   *time.Timer
	due     bool
	started chan struct{} // closed when its flush begins
}

// New returns a Batcher that writes with flush. It panics if flush is nil or a
// limit is negative. Call [Batcher.Close] to flush the last items.
//
// flush runs on a goroutine of its own. It gets a slice that is never empty and
// that it may keep. A failed batch is not retried, and later ones still run, so
// put retries and deadlines inside flush. It must not call the Batcher's
// methods, which may be waiting for it. A panic in flush ends the program, as
// on any goroutine.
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
		closed:   make(chan struct{}),
	}
}

// Add puts item in the current batch and returns that batch's receipt, which
// the caller may wait on or ignore. It blocks only while the batch is full and
// InFlight flushes are running.
//
// An error means that item was not accepted: it is [ErrClosed], or the cause of
// ctx's cancellation. Once item is accepted, ctx has no effect on it.
func (b *Batcher[T]) Add(ctx context.Context, item T) (*Receipt, error) {
	if err := b.lockWithRoom(ctx); err != nil {
		return nil, err
	}
	defer b.mu.Unlock()
	if b.open == nil {
		b.openBatch()
	}
	p := b.open
	p.items = append(p.items, item)
	if len(p.items) == b.limits.Size {
		b.flushSoon()
	}
	return p.receipt, nil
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
// waited on a receipt. Calling it again returns the same.
func (b *Batcher[T]) Close() error {
	b.lock()
	if !b.closing {
		b.closing = true
		close(b.closed)
		b.flushSoon()
	}
	b.mu.Unlock()
	b.flushers.Wait()
	return b.firstErr
}

func (b *Batcher[T]) lock() {
	if b.flush == nil {
		panic("batch: Batcher must be created with New")
	}
	b.mu.Lock()
}

// lockWithRoom waits until an item fits. It holds the lock if it returns nil.
func (b *Batcher[T]) lockWithRoom(ctx context.Context) error {
	for ctx.Err() == nil {
		b.lock()
		if b.closing {
			b.mu.Unlock()
			return ErrClosed
		}
		p := b.open
		if p == nil || len(p.items) < b.limits.Size {
			return nil
		}
		b.mu.Unlock()
		select {
		case <-p.started:
		case <-b.closed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (b *Batcher[T]) openBatch() {
	p := &pending[T]{
		items:   make([]T, 0, b.lastSize),
		receipt: &Receipt{done: make(chan struct{})},
		started: make(chan struct{}),
	}
	p.timer = time.AfterFunc(b.limits.Age, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.open == p {
			b.flushSoon()
		}
	})
	b.open = p
}

// flushAll makes the open batch due and returns every unfinished receipt.
func (b *Batcher[T]) flushAll() []*Receipt {
	b.lock()
	defer b.mu.Unlock()
	var receipts []*Receipt
	for r := range b.inFlight {
		receipts = append(receipts, r)
	}
	if b.open != nil {
		receipts = append(receipts, b.open.receipt)
	}
	b.flushSoon()
	return receipts
}

// flushSoon starts the open batch's flush, or marks it to start in its turn.
func (b *Batcher[T]) flushSoon() {
	p := b.open
	if p == nil {
		return
	}
	p.due = true
	p.timer.Stop()
	if len(b.inFlight) == b.limits.InFlight {
		return
	}
	b.open, b.lastSize = nil, len(p.items)
	b.inFlight[p.receipt] = struct{}{}
	close(p.started)
	b.flushers.Go(func() {
		err := errGoexit
		defer func() { b.settle(p.receipt, err) }()
		err = b.flush(p.items)
	})
}

// settle records the outcome of a flush and gives its turn to the next batch.
func (b *Batcher[T]) settle(r *Receipt, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.firstErr == nil {
		b.firstErr = err
	}
	r.err = err
	close(r.done)
	delete(b.inFlight, r)
	if b.open != nil && b.open.due {
		b.flushSoon()
	}
}
