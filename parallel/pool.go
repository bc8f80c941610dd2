package parallel

import (
	"sync"
	"time"
)

// idle holds loops that ended well on their caller alone. One that is taken up
// again soon still has its timer running, so short loops in quick succession
// pay for one timer between them.
var idle sync.Pool

// acquire returns a loop that is ready to begin at start.
//
// A timer must not start helpers across the edge of a testing/synctest bubble.
// A bubble has a clock of its own, which begins in 2000 and has no monotonic
// reading, so its loops neither look recent nor enter the pool.
func acquire(start time.Duration) *loop {
	if l, ok := idle.Get().(*loop); ok && l.start <= start && start < l.start+patience {
		return l
	}
	t := time.Now()
	monotonic := t != t.Round(0) // Round(0) strips that reading
	return &loop{pooled: monotonic && start >= 0}
}

// recycle puts l in the pool if it ended well and no other goroutine has worked
// on it, and reports whether it did.
func (l *loop) recycle() bool {
	if !l.pooled || l.limit > 0 || l.err != nil {
		return false
	}
	l.ctx, l.body = nil, nil
	idle.Put(l)
	return true
}
