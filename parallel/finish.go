package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// A panicError carries a panic from a worker to the caller of the loop.
//
// Letting a helper's panic crash the program, as errgroup does, was rejected:
// timing decides which goroutine runs an item, so a recover in the caller
// would work on some runs and not on others.
type panicError struct {
	value any // nil for runtime.Goexit
	stack []byte
}

func (p *panicError) Error() string {
	return fmt.Sprintf("parallel: panic: %v\n\n%s", p.value, p.stack)
}

func (p *panicError) Unwrap() error {
	err, _ := p.value.(error)
	return err
}

// abort dismisses a worker whose body panicked with value, or called Goexit if
// value is nil, and stops the loop.
func (l *loop) abort(value any) {
	l.interrupt.Store(true)
	p := &panicError{value, debug.Stack()}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.panicked == nil || l.panicked.value == nil {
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
		if l.panicked.value == nil {
			runtime.Goexit()
		}
		panic(l.panicked)
	}
	return l.err
}
