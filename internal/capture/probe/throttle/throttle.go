// Package throttle bounds the rate at which the probe logs, however many CPUs and sites a program has.
//
// This file is compiled into package runtime, so its names begin with
// "schedtax". It is also a package of its own, so that it can be tested.
package throttle

import "sync/atomic"

const (
	// schedtaxThrottleBatch is how many records are counted before their rate is judged.
	schedtaxThrottleBatch = 1024
	// schedtaxMaxShift allows one event in 16 million to be logged.
	schedtaxMaxShift = 24

	// These are the shortest average times between two records, in nanoseconds. A sample takes at most
	// 624 bytes and a timed event 128, so together they fill less than 16 MB of the ring in a second.
	schedtaxSampleInterval = 1e9 / 16_000
	schedtaxEventInterval  = 1e9 / 40_000
)

// A schedtaxThrottle says that only one event in 1<<shift is to be logged, on all threads together.
type schedtaxThrottle struct {
	shift  atomic.Uint32
	_      [60]byte // Every event reads shift, so it must not share a cache line with the counter.
	logged atomic.Uint32
	since  atomic.Int64
}

// count notes one record. It halves the rate if a batch of them came faster than one in each interval.
func (t *schedtaxThrottle) count(now, interval int64) {
	if t.logged.Add(1) != schedtaxThrottleBatch {
		return
	}
	shift := t.shift.Load()
	if now-t.since.Load() < schedtaxThrottleBatch*interval && shift < schedtaxMaxShift {
		t.shift.Store(shift + 1)
	}
	t.restart(now)
}

// relax doubles the rate if a batch is overdue. It is called by the clock, since a quiet program fills no batch.
func (t *schedtaxThrottle) relax(now, interval int64) {
	// Twice the rate is then still only half of what is allowed, so the shift does not go back and forth.
	const overdue = 4
	if now-t.since.Load() < overdue*schedtaxThrottleBatch*interval {
		return
	}
	shift := t.shift.Load()
	if shift > 0 {
		t.shift.Store(shift - 1)
	}
	t.restart(now)
}

func (t *schedtaxThrottle) restart(now int64) {
	t.since.Store(now)
	t.logged.Store(0)
}
