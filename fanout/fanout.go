// Package fanout delivers one stream of messages to several handlers, with no
// goroutine or timer for each message.
//
// Each handler has one goroutine and a bounded backlog. A handler that is slow,
// fails or panics does not disturb the others until that backlog is full; then
// its [Policy] applies. Messages are numbered from 1, and [Fanout.Done] says
// how far all handlers have got, so that offsets can be committed safely.
//
// If the handlers are quick and trusted, calling them in a loop is simpler and
// cheaper still.
package fanout

import (
	"container/list"
	"context"
	"errors"
	"sync"
)

var (
	// ErrClosed is returned by a send after [Fanout.Close].
	ErrClosed = errors.New("fanout: closed")

	// ErrFull is returned by [Fanout.TrySend] where Send would block.
	ErrFull = errors.New("fanout: full")
)

// A Fanout passes each message to every handler, in the same order for all.
// Create one with [New]; the zero value is not usable.
//
// Its methods may be called from many goroutines at once. A handler may call
// Done, Progress and TrySend, but not the others, which may be waiting for it.
type Fanout[T any] struct {
	// Only ctx says whether the Fanout is cancelled. Its child callCtx learns of
	// that later, perhaps after a handler that watches ctx has already failed.
	ctx     context.Context
	callCtx context.Context // given to the handlers; Close cancels it
	cancel  context.CancelFunc
	unwatch func() bool
	lanes   []*lane[T]
	workers sync.WaitGroup

	_ padding

	mu      sync.Mutex
	sent    uint64
	closed  bool
	senders list.List // of *sender[T], oldest first
	waiters waiters
}

// New starts a goroutine for each handler; [Fanout.Close] ends them. It panics
// if there is no handler, or if one has no Handle or an invalid setting.
//
// Cancelling ctx is the abrupt way to stop: it cancels the calls in progress
// and abandons the backlogs. An abandoned message never counts as done, nor
// does one whose call fails after the cancellation, so a source that commits
// by [Fanout.Done] will deliver them again. To finish the backlogs instead,
// call Close and leave ctx alone.
//
// A handler may watch ctx or the context that it is passed. If it gives up for
// any other context, even a parent of ctx, that may be an ordinary failure.
func New[T any](ctx context.Context, handlers ...Handler[T]) *Fanout[T] {
	if len(handlers) == 0 {
		panic("fanout: at least one handler is needed")
	}
	for _, h := range handlers {
		h.mustBeValid()
	}
	f := &Fanout[T]{ctx: ctx}
	f.callCtx, f.cancel = context.WithCancel(ctx)
	for _, h := range handlers {
		f.lanes = append(f.lanes, newLane(f, h))
	}
	f.unwatch = context.AfterFunc(f.ctx, f.wakeAll)
	for _, l := range f.lanes {
		f.workers.Go(func() { l.run(false) })
	}
	return f
}

// Done returns the highest number n such that every handler has finished with
// messages 1 to n, by handling, failing or dropping them. It never decreases.
// What the handlers did for those messages happens before Done returns.
func (f *Fanout[T]) Done() uint64 {
	f.lock()
	defer f.mu.Unlock()
	return f.done()
}

func (f *Fanout[T]) done() uint64 {
	done := f.sent
	for _, l := range f.lanes {
		done = min(done, l.done())
	}
	return done
}

// Progress returns the state of each handler, in the order given to [New].
func (f *Fanout[T]) Progress() []Progress {
	f.lock()
	defer f.mu.Unlock()
	all := make([]Progress, len(f.lanes))
	for i, l := range f.lanes {
		all[i] = Progress{
			Name: l.Name, Done: l.done(), Backlog: l.backlog(),
			Failed: l.failed, Dropped: l.dropped, LastErr: l.lastErr,
		}
	}
	return all
}

// Close refuses further messages, releases blocked calls of Send, and waits
// until the handlers have finished their backlogs and their goroutines have
// ended. Cancel the context to cut that short. Close may be called again.
//
// It returns the cause of the cancellation if a message is not done, joined with
// each handler's first [*PanicError] that [Handler.OnError] was not told of.
// Other failures are reported by OnError and [Fanout.Progress], not here.
func (f *Fanout[T]) Close() error {
	f.lock()
	f.closed = true
	f.mu.Unlock()
	f.wakeAll()
	f.workers.Wait()
	f.unwatch()
	f.cancel()

	f.mu.Lock()
	defer f.mu.Unlock()
	var errs []error
	if f.done() < f.sent {
		errs = append(errs, context.Cause(f.ctx))
	}
	for _, l := range f.lanes {
		if l.unheard != nil {
			errs = append(errs, l.unheard)
		}
	}
	if len(errs) == 1 {
		return errs[0] // as it is, for callers that compare with ==
	}
	return errors.Join(errs...)
}

func (f *Fanout[T]) lock() {
	if f.lanes == nil {
		panic("fanout: Fanout must be created with New")
	}
	f.mu.Lock()
}

// wakeAll tells blocked senders and idle lanes of a close or a cancellation.
func (f *Fanout[T]) wakeAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.serve()
	for _, l := range f.lanes {
		l.notEmpty.Signal()
	}
}
