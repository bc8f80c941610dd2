package fanout

import (
	"cmp"
	"context"
)

// A sender is a call of Send that waits for room.
type sender[T any] struct {
	ctx    context.Context
	msg    T
	number uint64        // set if msg is accepted
	err    error         // set if it is refused
	served chan struct{} // closed once either is set
}

// Send gives msg to the handlers and returns its number: 1 for the first
// message accepted, 2 for the next, and so on. It does not wait for them to
// handle it, but blocks while one with the [Block] policy has a full backlog.
// Blocked calls are served in the order they came.
//
// On an error no handler gets msg. The error is [ErrClosed], or the cause of
// the context's cancellation.
func (f *Fanout[T]) Send(msg T) (uint64, error) { return f.send(context.Background(), msg, true) }

// TrySend is like [Fanout.Send], but returns [ErrFull] instead of blocking.
func (f *Fanout[T]) TrySend(msg T) (uint64, error) { return f.send(context.Background(), msg, false) }

// SendContext is like [Fanout.Send], but gives up when ctx is cancelled, or if
// it already is, and returns the cause. Once msg is accepted, ctx has no effect.
func (f *Fanout[T]) SendContext(ctx context.Context, msg T) (uint64, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return f.send(ctx, msg, true)
}

func (f *Fanout[T]) send(ctx context.Context, msg T, block bool) (uint64, error) {
	f.lock()
	if f.senders.Len() > 0 {
		f.serveSenders() // any room is theirs first
	}
	err := f.refusal()
	switch {
	case err != nil:
	case f.senders.Len() == 0 && f.hasRoom():
		number := f.accept(msg)
		f.mu.Unlock()
		return number, nil
	case block:
		return f.unlockAndWait(ctx, msg)
	}
	f.mu.Unlock()
	return 0, cmp.Or(err, ErrFull)
}

// unlockAndWait joins the line of blocked senders. Whoever finds room sends their
// messages for them, so each wakes just once and none can be overtaken.
func (f *Fanout[T]) unlockAndWait(ctx context.Context, msg T) (uint64, error) {
	s := &sender[T]{ctx: ctx, msg: msg, served: make(chan struct{})}
	place := f.senders.PushBack(s)
	f.mu.Unlock()
	select {
	case <-s.served:
	case <-ctx.Done():
		f.mu.Lock()
		defer f.mu.Unlock()
		f.senders.Remove(place)
		if s.number == 0 {
			return 0, context.Cause(ctx)
		}
	}
	return s.number, s.err
}

// serveSenders answers blocked senders, in order, while there is room. Once the
// Fanout is closed or cancelled it refuses them all.
func (f *Fanout[T]) serveSenders() {
	for f.senders.Len() > 0 {
		err := f.refusal()
		if err == nil && !f.hasRoom() {
			return
		}
		s := f.senders.Remove(f.senders.Front()).(*sender[T])
		if s.err = cmp.Or(err, context.Cause(s.ctx)); s.err == nil {
			s.number = f.accept(s.msg)
		}
		close(s.served)
	}
}

func (f *Fanout[T]) refusal() error {
	if f.closed {
		return ErrClosed
	}
	if f.ctx.Err() != nil {
		return context.Cause(f.ctx)
	}
	return nil
}

// hasRoom reports whether every blocking lane can take a message. If not, the
// one that cannot will call serve.
func (f *Fanout[T]) hasRoom() bool {
	for _, l := range f.lanes {
		if l.WhenFull == Block && l.full() && !l.reached(l.tail-uint64(l.Backlog/2)) {
			return false
		}
	}
	return true
}

func (f *Fanout[T]) accept(msg T) uint64 {
	f.sent++
	for _, l := range f.lanes {
		l.offer(f.sent, msg)
	}
	return f.sent
}
