package queue

import (
	"iter"
	"slices"
	"time"
)

// A batch is a buffer taken from the senders, and how far it has been read.
type batch[T any] struct {
	items []T
	next  int
}

func (b batch[T]) rest() []T { return b.items[b.next:] }

// Recv returns the oldest item, and blocks until there is one. Like a receive
// from a channel, it reports false once the queue is closed and empty.
//
// Recv takes just one item, so it suits workers that share slow items. For a
// single receiver, [Queue.All] is faster.
func (q *Queue[T]) Recv() (v T, ok bool) {
	q.mu.Lock()
	if ok = len(q.front.rest()) > 0 || q.refill(); ok {
		var zero T
		v, q.front.items[q.front.next] = q.front.items[q.front.next], zero
		q.front.next++
	}
	q.mu.Unlock()
	return v, ok
}

// All returns an iterator that receives items in order, blocking for more,
// until the queue is closed and empty. Then [Queue.Err] says why it ended.
//
// The loop takes all waiting items for itself and yields them one by one, so
// any other receiver, even a Recv in the loop's own body, gets only later
// items. Workers that should share slow items evenly must use [Queue.Recv].
//
// If the loop ends early, by break, return or panic, the items not yet yielded
// go back to the front of the queue. The queue stays open: close it if nobody
// will receive again, or its senders will block.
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

// Batches is like [Queue.All], but yields all waiting items at once. A batch
// is never empty, and does not wait to be filled. Each is a new slice, which
// the caller may keep, change or pass to another goroutine.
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

	q.mu.Lock()
	if used != nil {
		q.spare = used[:0]
	}
	ok := len(q.front.rest()) > 0 || q.refill()
	if ok {
		*b, q.front = q.front, batch[T]{}
	}
	q.mu.Unlock()
	return ok
}

// giveBack returns the unread part of b to the front of the queue.
func (q *Queue[T]) giveBack(b batch[T]) {
	if len(b.rest()) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if later := q.front.rest(); len(later) > 0 {
		b = batch[T]{items: slices.Concat(b.rest(), later)}
	}
	q.front = b
	q.wakeReceivers()
}

// refill blocks until front has an item. It reports false if the queue is
// closed and empty instead.
func (q *Queue[T]) refill() bool {
	q.mustBeMade()
	for len(q.front.rest()) == 0 {
		switch {
		case len(q.back) > 0:
			q.swapBuffers()
		case q.refusal != nil:
			return false
		case q.delay > 0 && q.flowing:
			q.nap()
		default:
			q.parked++
			q.notEmpty.Wait()
		}
	}
	return true
}

// swapBuffers moves the senders' buffer to the front and gives them an empty one.
func (q *Queue[T]) swapBuffers() {
	empty := q.spare
	if empty == nil {
		clear(q.front.items)
		empty = q.front.items[:0]
	}
	q.front, q.back, q.spare = batch[T]{items: q.back}, empty, nil
	q.flowing = true
	if q.refusal == nil {
		q.round++
		q.taken.Broadcast()
	}
}

// nap sleeps for the queue's delay, unlocked, while senders add items without
// waking anyone. Only one receiver naps at a time; for others it returns at once.
func (q *Queue[T]) nap() {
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
		timer.Stop()
	}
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

func (q *Queue[T]) wakeReceivers() {
	q.parked = 0
	q.notEmpty.Broadcast()
	q.endNap()
}
