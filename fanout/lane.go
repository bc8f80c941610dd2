package fanout

import (
	"cmp"
	"math"
	"math/bits"
	"sort"
	"sync"
	"sync/atomic"
)

const (
	defaultBacklog = 1024
	noMark         = math.MaxUint64
)

// padding keeps fields that different cores use on different cache lines.
type padding [64]byte

type entry[T any] struct {
	number uint64
	msg    T
}

// A lane is one handler's backlog and goroutine.
//
// The backlog is a ring. Senders add at tail, under the Fanout's lock. The
// goroutine reads tail under that lock once per batch, then works up to it
// without the lock, advancing head after each message.
type lane[T any] struct {
	Handler[T]
	owner    *Fanout[T]
	ring     []entry[T] // its length is a power of two
	watchdog *watchdog  // nil without a Timeout

	_ padding

	// Guarded by owner.mu.
	tail     uint64 // messages accepted
	seenHead uint64 // head, when a sender last looked
	notEmpty sync.Cond
	failed   uint64
	dropped  uint64
	lastErr  error

	_ padding

	head atomic.Uint64 // messages finished
	mark atomic.Uint64 // the least head that somebody waits for

	// Written by the goroutine alone.
	failure  error       // of the message in hand, until it is reported
	panicked *PanicError // the same, if Handle did not return
	unheard  *PanicError // the first that OnError was not told of

	_ padding
}

func newLane[T any](owner *Fanout[T], h Handler[T]) *lane[T] {
	h.Backlog = cmp.Or(h.Backlog, defaultBacklog)
	l := &lane[T]{Handler: h, owner: owner, ring: make([]entry[T], 1<<bits.Len(uint(h.Backlog-1)))}
	l.notEmpty.L = &owner.mu
	l.mark.Store(noMark)
	if h.Timeout > 0 {
		l.watchdog = newWatchdog(owner.callCtx, h.Timeout)
	}
	return l
}

func (l *lane[T]) at(count uint64) *entry[T] { return &l.ring[count&uint64(len(l.ring)-1)] }

func (l *lane[T]) backlog() int { return int(l.tail - l.head.Load()) }

// full reads head only when it must: the goroutine's core keeps writing to it.
func (l *lane[T]) full() bool {
	if int(l.tail-l.seenHead) == l.Backlog {
		l.seenHead = l.head.Load()
	}
	return int(l.tail-l.seenHead) == l.Backlog
}

// offer adds a message to the backlog, or drops it if that is full.
func (l *lane[T]) offer(number uint64, msg T) {
	if l.full() {
		l.dropped++
		return
	}
	*l.at(l.tail) = entry[T]{number, msg}
	l.tail++
	l.notEmpty.Signal()
}

// done returns the number of the message before the oldest unfinished one.
func (l *lane[T]) done() uint64 {
	if head := l.head.Load(); head < l.tail {
		return l.at(head).number - 1
	}
	return l.owner.sent
}

// countThrough returns the head at which the lane is done with message number.
func (l *lane[T]) countThrough(number uint64) uint64 {
	head := l.head.Load()
	return head + uint64(sort.Search(int(l.tail-head), func(i int) bool {
		return l.at(head+uint64(i)).number > number
	}))
}

// reached reports whether head has reached target. If not, the lane will
// call serve by the time it has. The mark is written before head is
// read, and advance does the reverse, so one of them sees the other.
func (l *lane[T]) reached(target uint64) bool {
	l.mark.Store(min(l.mark.Load(), target))
	return l.head.Load() >= target
}
