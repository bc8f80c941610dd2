package parallel

import (
	"runtime"
	"runtime/debug"
)

// abort dismisses a worker whose body panicked with value, or called Goexit if
// value is nil, and stops the loop.
func (l *loop) abort(value any) {
	l.interrupt.Store(true)
	p := &PanicError{value, debug.Stack()}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.panicked == nil || l.panicked.Value == nil {
		l.panicked = p
	}
	l.err = p
	l.workers--
	l.interrupt.Store(true)
}

// finish waits for the helpers, then returns the loop's error or passes on a
// worker's panic or Goexit. A panic outranks an error, so no bug is hidden.
func (l *loop) finish() error {
	if l.recycle() {
		return nil
	}
	l.helpers.Wait()
	if l.unwatch != nil {
		l.unwatch()
	}
	if l.panicked != nil {
		if l.panicked.Value == nil {
			runtime.Goexit()
		}
		panic(l.panicked)
	}
	return l.err
}
