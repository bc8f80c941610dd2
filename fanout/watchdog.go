package fanout

import (
	"context"
	"sync"
	"time"
)

// ticksPerTimeout sets how late a timeout may be: by one tick.
const ticksPerTimeout = 4

// A watchdog cancels calls that run too long, with neither a timer nor a clock
// reading for each. It ticks while calls are being made, and counts the ticks
// that fall within one call. Calls share a context until one of them times out.
type watchdog struct {
	parent context.Context
	period time.Duration

	mu      sync.Mutex
	ctx     context.Context // nil if the next call needs a new one
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	ticking bool
	calling bool
	ticks   int // since the latest call began

	_ padding
}

func newWatchdog(parent context.Context, timeout time.Duration) *watchdog {
	return &watchdog{parent: parent, period: (timeout-1)/ticksPerTimeout + 1}
}

// begin notes the start of a call and returns its context.
func (w *watchdog) begin() context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calling, w.ticks = true, 0
	if w.ctx == nil {
		w.ctx, w.cancel = context.WithCancelCause(w.parent)
	}
	if !w.ticking {
		w.ticking = true
		w.timer = time.AfterFunc(w.period, w.tick)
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

func (w *watchdog) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ticks++
	switch {
	case !w.calling:
		w.ticking = false
	case w.ticks > ticksPerTimeout: // the first tick may have come at once
		w.cancel(context.DeadlineExceeded)
		w.ctx, w.ticking = nil, false
	default:
		w.timer.Reset(w.period)
	}
}

// stop drops the pending tick, after the last call.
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
