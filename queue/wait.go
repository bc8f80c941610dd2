package queue

import (
	"context"
	"sync"
)

// A waiter is a blocked sender or receiver. Each is woken by itself, so one that
// is served or gives up does not disturb the others.
type waiter[T any] struct {
	prev, next *waiter[T]
	inLine     bool
	wake       sync.Cond
	ctx        context.Context // of the call

	item     T // a sender's
	accepted bool
}

// A line is a list of waiters, oldest first.
type line[T any] struct{ first, last *waiter[T] }

func (l *line[T]) push(w *waiter[T]) {
	w.prev, w.inLine = l.last, true
	if l.last == nil {
		l.first = w
	} else {
		l.last.next = w
	}
	l.last = w
}

func (l *line[T]) remove(w *waiter[T]) {
	if w.prev == nil {
		l.first = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		l.last = w.prev
	} else {
		w.next.prev = w.prev
	}
	w.prev, w.next, w.inLine = nil, nil, false
}

// pop removes and returns the oldest waiter, or nil.
func (l *line[T]) pop() *waiter[T] {
	w := l.first
	if w != nil {
		l.remove(w)
	}
	return w
}

func (l *line[T]) wakeAll() {
	for w := l.pop(); w != nil; w = l.pop() {
		w.wake.Signal()
	}
}

func (q *Queue[T]) newWaiter() *waiter[T] {
	if w := q.unused.pop(); w != nil {
		return w
	}
	return &waiter[T]{wake: sync.Cond{L: (*backoffMutex)(&q.mu)}}
}

// A backoffMutex makes the senders that one receiver wakes take turns at the lock.
type backoffMutex sync.Mutex

func (m *backoffMutex) Lock()   { lock((*sync.Mutex)(m)) }
func (m *backoffMutex) Unlock() { (*sync.Mutex)(m).Unlock() }

// wait puts w in l and sleeps, with mu released, until somebody takes it out or
// ctx is cancelled. It reports whether w's item was accepted, and keeps w for
// reuse. A signal meant for an earlier use of w is harmless.
func (q *Queue[T]) wait(ctx context.Context, l *line[T], w *waiter[T]) (accepted bool) {
	if w.ctx = ctx; ctx.Done() != nil {
		stop := context.AfterFunc(ctx, func() {
			q.mu.Lock() // or the signal could come just before the sleep
			defer q.mu.Unlock()
			w.wake.Signal()
		})
		defer stop()
	}
	for l.push(w); w.inLine; w.wake.Wait() {
		if ctx.Err() != nil {
			l.remove(w)
			break
		}
	}
	var zero T
	accepted, w.accepted, w.item, w.ctx = w.accepted, false, zero, nil
	q.unused.push(w)
	return accepted
}
