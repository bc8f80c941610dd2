package fanout

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
)

// Wait blocks until [Fanout.Done] has reached n, a number returned by Send. It
// returns the cause if ctx or the Fanout's context is cancelled first, and an
// error at once if message n has not been sent.
func (f *Fanout[T]) Wait(ctx context.Context, n uint64) error {
	f.lock()
	defer f.mu.Unlock()
	if n > f.sent {
		return fmt.Errorf("fanout: cannot wait for message %d: only %d sent", n, f.sent)
	}
	if f.reached(n) {
		return nil
	}
	w := &waiter{number: n, served: make(chan struct{})}
	heap.Push(&f.waiters, w)
	f.mu.Unlock()
	select {
	case <-w.served:
	case <-ctx.Done():
	case <-f.ctx.Done():
	}
	f.mu.Lock()
	if w.index >= 0 {
		heap.Remove(&f.waiters, w.index)
	}
	if f.done() >= n {
		return nil
	}
	return cmp.Or(context.Cause(ctx), context.Cause(f.ctx))
}

// reached reports whether message n is done. If not, a lane that is not done
// with it will call serve.
func (f *Fanout[T]) reached(n uint64) bool {
	for _, l := range f.lanes {
		if !l.reached(l.countThrough(n)) {
			return false
		}
	}
	return true
}

// serve releases the blocked calls of Send and Wait that can go on, and no others.
func (f *Fanout[T]) serve() {
	f.serveSenders()
	for len(f.waiters) > 0 && f.reached(f.waiters[0].number) {
		close(heap.Pop(&f.waiters).(*waiter).served)
	}
}

// A waiter is a blocked call of Wait.
type waiter struct {
	number uint64
	index  int // in the heap; -1 once it has left
	served chan struct{}
}

// waiters is a heap with the lowest number on top.
type waiters []*waiter

func (h waiters) Len() int           { return len(h) }
func (h waiters) Less(i, j int) bool { return h[i].number < h[j].number }

func (h waiters) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *waiters) Push(x any) {
	w := x.(*waiter)
	w.index = len(*h)
	*h = append(*h, w)
}

func (h *waiters) Pop() any {
	last := len(*h) - 1
	w := (*h)[last]
	(*h)[last], w.index = nil, -1
	*h = (*h)[:last]
	return w
}
