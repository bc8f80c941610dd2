package examples

import (
	"sync"
	"time"
)

// An inbox collects items from other goroutines.
type inbox struct {
	mu      sync.Mutex
	items   []int
	closed  bool
	changed chan struct{}
}

func (b *inbox) update(change func()) {
	b.mu.Lock()
	change()
	b.mu.Unlock()
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func (b *inbox) take() (items []int, closed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	items, b.items = b.items, nil
	return items, b.closed
}

func drainByPolling(box *inbox) (all []int) {
	for {
		time.Sleep(time.Millisecond) // wakes even when nothing came
		items, closed := box.take()
		all = append(all, items...)
		if closed {
			return all
		}
	}
}

func drainOnSignal(box *inbox) (all []int) {
	for {
		// changed has a buffer of 1. After each change, writers do:
		//   select { case box.changed <- struct{}{}: default: }
		<-box.changed
		items, closed := box.take()
		all = append(all, items...)
		if closed {
			return all
		}
	}
}
