package fanout

import (
	"context"
	"math"
	"sync"
	"time"
)

// A watchdog cancels calls that run too long, without a timer or a context for
// each. Its one timer is set a little late, so that it also serves the calls
// that begin soon after. Calls share a context until one of them times out.
//
// Each call reads the clock. Counting a timer's ticks instead is cheaper, but
// every tick comes late, and the delays add up to several times the timeout.
type watchdog struct {
	parent  context.Context
	timeout time.Duration
	slack   time.Duration // how late the timer is set
	epoch   time.Time     // the times below count from here

	mu      sync.Mutex
	ctx     context.Context // nil if the next call needs a new one
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	setAt   time.Duration // when the timer was last set
	began   time.Duration // when the latest call began
	calling bool

	_ padding
}

func newWatchdog(parent context.Context, timeout time.Duration) *watchdog {
	slack := min(timeout/128, math.MaxInt64-timeout)
	return &watchdog{parent: parent, timeout: timeout, slack: slack, epoch: time.Now()}
}

// begin notes the start of a call and returns its context.
func (w *watchdog) begin() context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx == nil {
		w.ctx, w.cancel = context.WithCancelCause(w.parent)
	}
	w.calling, w.began = true, time.Since(w.epoch)
	if w.timer == nil {
		w.timer, w.setAt = time.AfterFunc(w.timeout+w.slack, w.expire), w.began
	} else if w.began-w.setAt > w.slack {
		w.timer.Reset(w.timeout + w.slack)
		w.setAt = w.began
	}
	return w.ctx
}

// end notes the end of a call. Like stop, it does nothing on a nil watchdog.
func (w *watchdog) end() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calling = false
}

// expire checks the time, because a new call may have begun since the timer fired.
func (w *watchdog) expire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.calling && time.Since(w.epoch)-w.began >= w.timeout {
		w.cancel(context.DeadlineExceeded)
		w.ctx = nil
	}
}

// stop drops the timer, after the last call.
func (w *watchdog) stop() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
}
