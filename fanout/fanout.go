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
	"context"
	"errors"
	"fmt"
	"sync"
)

// ErrClosed is returned by [Fanout.Send] after [Fanout.Close].
var ErrClosed = errors.New("fanout: closed")

// A Fanout passes each message to every handler, in the same order for all.
// Create one with [New]; the zero value is not usable.
//
// Its methods may be called from many goroutines at once. A handler may call
// Done and Progress, but not Send, Wait or Close, which may be waiting for it.
type Fanout[T any] struct {
	ctx     context.Context
	cancel  context.CancelFunc
	unwatch func() bool
	lanes   []*lane[T]
	workers sync.WaitGroup

	_ padding

	mu     sync.Mutex
	sent   uint64
	closed bool
	moved  sync.Cond // a lane passed its mark, or a waiter has cause to give up
}

// New starts a goroutine for each handler; [Fanout.Close] ends them. It panics
// if there is no handler, or if one has no Handle or an invalid setting.
//
// Cancelling ctx is the abrupt way to stop: it cancels the calls in progress
// and abandons the backlogs. An abandoned message never counts as done, nor
// does one whose call fails after the cancellation, so a source that commits
// by [Fanout.Done] will deliver them again. To finish the backlogs instead,
// call Close and leave ctx alone.
func New[T any](ctx context.Context, handlers ...Handler[T]) *Fanout[T] {
	if len(handlers) == 0 {
		panic("fanout: at least one handler is needed")
	}
	for _, h := range handlers {
		h.mustBeValid()
	}
	f := &Fanout[T]{}
	f.moved.L = &f.mu
	f.ctx, f.cancel = context.WithCancel(ctx)
	for _, h := range handlers {
		f.lanes = append(f.lanes, newLane(f, h))
	}
	f.unwatch = context.AfterFunc(f.ctx, f.wakeAll)
	for _, l := range f.lanes {
		f.workers.Go(l.run)
	}
	return f
}

// Send gives msg to the handlers and returns its number: 1 for the first
// message accepted, 2 for the next, and so on. It does not wait for them to
// handle it, but blocks while one with the [Block] policy has a full backlog.
//
// On an error no handler gets msg. The error is [ErrClosed], or the cause of
// the context's cancellation.
func (f *Fanout[T]) Send(msg T) (uint64, error) {
	f.lock()
	defer f.mu.Unlock()
	for {
		if f.closed {
			return 0, ErrClosed
		}
		if f.ctx.Err() != nil {
			return 0, context.Cause(f.ctx)
		}
		if f.hasRoom() {
			break
		}
		f.moved.Wait()
	}
	f.sent++
	for _, l := range f.lanes {
		l.offer(f.sent, msg)
	}
	return f.sent, nil
}

// hasRoom reports whether every blocking lane can take a message. If not, a
// broadcast on moved will follow.
func (f *Fanout[T]) hasRoom() bool {
	for _, l := range f.lanes {
		if l.WhenFull == Block && l.full() && !l.reached(l.tail-uint64(l.Backlog/2)) {
			return false
		}
	}
	return true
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

// Wait blocks until [Fanout.Done] has reached n, a number returned by Send. It
// returns the cause if ctx or the Fanout's context is cancelled first, and an
// error at once if message n has not been sent.
func (f *Fanout[T]) Wait(ctx context.Context, n uint64) error {
	f.lock()
	defer f.mu.Unlock()
	if n > f.sent {
		return fmt.Errorf("fanout: cannot wait for message %d: only %d sent", n, f.sent)
	}
	defer context.AfterFunc(ctx, f.wakeAll)()
	for _, l := range f.lanes {
		for target := l.countThrough(n); !l.reached(target); f.moved.Wait() {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if f.ctx.Err() != nil {
				return context.Cause(f.ctx)
			}
		}
	}
	return nil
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
// It returns nil if every message is done, and otherwise the cause of the
// cancellation. Failed messages are reported by [Handler.OnError] and
// [Fanout.Progress], not here.
func (f *Fanout[T]) Close() error {
	f.lock()
	f.closed = true
	f.mu.Unlock()
	f.wakeAll()
	f.workers.Wait()
	for _, l := range f.lanes {
		l.watchdog.stop()
	}
	f.unwatch()
	f.cancel()

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.done() < f.sent {
		return context.Cause(f.ctx)
	}
	return nil
}

func (f *Fanout[T]) lock() {
	if f.lanes == nil {
		panic("fanout: Fanout must be created with New")
	}
	f.mu.Lock()
}

// wakeAll makes every waiting goroutine look at the state again.
func (f *Fanout[T]) wakeAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.moved.Broadcast()
	for _, l := range f.lanes {
		l.notEmpty.Signal()
	}
}
