package queue

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"
)

// A batch is a buffer taken from the senders, and how far it has been read.
type batch[T any] struct {
	items []T
	next  int
	round uint64 // orders the batches by age
}

func (b batch[T]) rest() []T { return b.items[b.next:] }

func (b *batch[T]) pop() (v T) {
	v, b.items[b.next] = b.items[b.next], v // do not keep a delivered item alive
	b.next++
	return v
}

// Recv returns the oldest item, and blocks until there is one. Like a receive
// from a channel, it reports false once the queue is closed and empty.
//
// Recv takes just one item, so it suits workers that share slow items. For a
// single receiver, [Queue.All] is faster.
func (q *Queue[T]) Recv() (v T, ok bool) {
	v, err := q.recv(context.Background())
	return v, err == nil
}

// RecvContext is like [Queue.Recv], but gives up when ctx is cancelled, and
// takes nothing if it already is. The queue stays open.
//
// An error means that no item was taken. It is the cause of ctx's cancellation
// or, once the queue is closed and empty, what [Queue.Send] would return.
func (q *Queue[T]) RecvContext(ctx context.Context) (v T, err error) {
	if ctx.Err() != nil {
		return v, context.Cause(ctx)
	}
	return q.recv(ctx)
}

func (q *Queue[T]) recv(ctx context.Context) (v T, err error) {
	if !q.frontMu.TryLock() {
		lockAfterBackoff(&q.frontMu)
	}
	if len(q.front.rest()) > 0 {
		v = q.front.pop()
		q.frontMu.Unlock()
		return v, nil
	}
	q.frontMu.Unlock()

	lock(&q.mu)
	if err = q.awaitFront(ctx); err == nil {
		v = q.front.pop()
	}
	q.leave()
	return v, err
}

// All returns an iterator that receives items in order, blocking for more,
// until the queue is closed and empty. Then [Queue.Err] says why it ended.
//
// The loop takes all waiting items for itself and yields them one by one, so
// any other receiver, even a Recv in the loop's own body, gets only later
// items. Workers that should share slow items evenly must use [Queue.Recv].
//
// If the loop ends early, by break, return or panic, the items not yet yielded
// go back to the queue, ahead of all that were sent after them. Other receivers
// do not wait for that: on a closed queue they may have ended by then, and the
// items wait for a new one. An open queue stays open: close it if nobody will
// receive again, or its senders will block.
func (q *Queue[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		var b batch[T]
		defer func() { q.giveBack(b) }()
		for q.exchange(&b) {
			for _, v := range b.rest() {
				b.next++
				if !yield(v) {
					return
				}
			}
		}
	}
}

// Batches is like [Queue.All], but yields the items that it takes all at once.
// A batch is never empty, and does not wait to be filled. Each is a new slice,
// which the caller may keep, change or pass to another goroutine.
func (q *Queue[T]) Batches() iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		var b batch[T]
		for q.exchange(&b) {
			if !yield(slices.Clone(b.rest())) {
				return
			}
		}
	}
}

// exchange replaces the finished batch b with the next, blocking for it. It
// reports false, leaving b empty, once the queue is closed and empty.
func (q *Queue[T]) exchange(b *batch[T]) bool {
	used := b.items
	clear(used) // do not keep delivered items alive
	*b = batch[T]{}

	lock(&q.mu)
	if used != nil {
		q.spare = used[:0]
	}
	ok := q.awaitFront(context.Background()) == nil
	if ok {
		*b, q.front = q.front, batch[T]{}
	}
	q.leave()
	return ok
}

// giveBack returns the unread part of b to its place in the order. Batches are
// not joined, since another loop may yet give back one that belongs between.
func (q *Queue[T]) giveBack(b batch[T]) {
	if len(b.rest()) == 0 {
		return
	}
	clear(b.items[:b.next])
	q.mu.Lock()
	q.frontMu.Lock()
	q.returned = append(q.returned, b)
	if len(q.front.rest()) > 0 {
		q.returned = append(q.returned, q.front)
	}
	slices.SortFunc(q.returned, func(a, b batch[T]) int { return cmp.Compare(a.round, b.round) })
	q.takeReturned()
	q.endNap()
	q.leave()
}

func (q *Queue[T]) takeReturned() {
	q.front = q.returned[0]
	q.returned = slices.Delete(q.returned, 0, 1)
}

// awaitFront blocks until front has an item, or returns why it gave up. The
// caller holds mu. Either way frontMu is then held too, and leave must follow.
func (q *Queue[T]) awaitFront(ctx context.Context) error {
	q.mustBeMade()
	for {
		q.noticeCancel()
		q.frontMu.Lock()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case len(q.front.rest()) > 0:
			return nil
		case len(q.returned) > 0:
			q.takeReturned()
			return nil
		case len(q.back) > 0:
			q.swapBuffers()
			return nil
		case q.refusal != nil:
			return q.refusal
		}
		q.frontMu.Unlock()
		if q.delay > 0 && q.flowing {
			q.nap(ctx)
		} else {
			q.wait(ctx, &q.receivers, q.newWaiter())
		}
	}
}

// leave releases both locks, and wakes the next receiver if items remain. This
// one may never come back, and may have been the only one woken for them.
func (q *Queue[T]) leave() {
	more := len(q.front.rest()) > 0 || len(q.returned) > 0 || len(q.back) > 0
	q.frontMu.Unlock()
	if more {
		q.unlockAndWake()
	} else {
		q.mu.Unlock()
	}
}

// swapBuffers moves the senders' buffer to the front, with the item of each
// blocked sender, and gives them an empty one. Were blocked senders to wake and
// try again instead, a fast one could starve the others.
func (q *Queue[T]) swapBuffers() {
	for w := q.senders.pop(); w != nil; w = q.senders.pop() {
		if w.accepted = w.ctx.Err() == nil; w.accepted {
			q.back = append(q.back, w.item)
		}
		w.wake.Signal()
	}
	empty := q.spare
	if empty == nil {
		empty = q.front.items[:0] // pop and giveBack have cleared it
	}
	q.round++
	q.front, q.back, q.spare = batch[T]{items: q.back, round: q.round}, empty, nil
	q.flowing = true
}

// nap sleeps for the queue's delay, unlocked, while senders add items without
// waking anyone. Only one receiver naps at a time; for others it returns at once.
func (q *Queue[T]) nap(ctx context.Context) {
	q.flowing = false
	if q.napping {
		return
	}
	q.napping = true
	q.mu.Unlock()
	timer := time.NewTimer(q.delay)
	select {
	case <-timer.C:
	case <-q.alarm:
	case <-ctx.Done():
	}
	timer.Stop()
	q.mu.Lock()
	q.napping = false
	select {
	case <-q.alarm: // rung too late for this nap; it must not end the next
	default:
	}
}

func (q *Queue[T]) endNap() {
	if q.napping {
		select {
		case q.alarm <- struct{}{}:
		default:
		}
	}
}
