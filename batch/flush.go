package batch

import (
	"errors"
	"runtime/debug"
	"time"
)

func (b *Batcher[T]) full() bool { return b.open != nil && len(b.open.items) == b.limits.Size }

// put accepts an item for which there is room.
func (b *Batcher[T]) put(item T) *Receipt {
	if b.open == nil {
		b.openBatch()
	}
	p := b.open
	p.items = append(p.items, item)
	if b.full() {
		b.flushSoon()
	}
	return p.receipt
}

// serveBlockedAndUnlock answers blocked calls of Add, in order, while there is
// room. Once the Batcher is closed it refuses them all. It wakes them outside
// the lock, or they would block on that as soon as they added again.
func (b *Batcher[T]) serveBlockedAndUnlock() {
	var served []*adder[T]
	for b.blocked.Len() > 0 && (b.closed || !b.full()) {
		a := b.blocked.Remove(b.blocked.Front()).(*adder[T])
		if !b.closed && a.ctx.Err() == nil {
			a.receipt = b.put(a.item)
		}
		served = append(served, a)
	}
	b.mu.Unlock()
	for _, a := range served {
		close(a.served)
	}
}

func (b *Batcher[T]) openBatch() {
	p := &pending[T]{
		items:   make([]T, 0, b.lastSize),
		receipt: &Receipt{done: make(chan struct{})},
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
	if len(b.inFlight) < b.limits.InFlight {
		b.takeOpen()
		b.flushers.Go(func() { b.write(p) })
	}
}

// takeOpen counts the open batch as in flight. The caller must have it written.
func (b *Batcher[T]) takeOpen() *pending[T] {
	p := b.open
	b.open, b.lastSize = nil, len(p.items)
	b.inFlight[p.receipt] = struct{}{}
	return p
}

// write is the goroutine of one flush.
func (b *Batcher[T]) write(p *pending[T]) {
	returned := false
	defer func() {
		if returned {
			return
		}
		// Settling the batch would let Close return, and the program might then
		// exit before the panic was printed.
		if value := recover(); value != nil {
			panic(value)
		}
		b.settle(p.receipt, &PanicError{Stack: debug.Stack()})
	}()
	err := b.flush(p.items)
	returned = true
	b.settle(p.receipt, err)
}

// settle records the outcome of a flush and gives its turn to the next batch.
func (b *Batcher[T]) settle(r *Receipt, err error) {
	_, panicked := errors.AsType[*PanicError](err)
	b.mu.Lock()
	if b.firstErr == nil {
		b.firstErr = err
	} else if panicked && !b.panicked {
		b.firstErr = errors.Join(b.firstErr, err)
	}
	b.panicked = b.panicked || panicked
	r.err = err
	close(r.done)
	delete(b.inFlight, r)
	var next *pending[T]
	if b.open != nil && b.open.due {
		next = b.takeOpen()
	}
	b.serveBlockedAndUnlock()
	// The goroutine readied last runs first. Were it a caller, the flush would
	// queue behind all the other callers, and each of them would block.
	if next != nil {
		b.flushers.Go(func() { b.write(next) })
	}
}
