package fanout

import (
	"log"
	"runtime/debug"
	"time"
)

// run is the lane's goroutine. Goexit in Handle or OnError cannot be stopped, so
// a new goroutine then resumes with the message in hand.
func (l *lane[T]) run(resume bool) {
	returned := false
	defer func() {
		if returned {
			l.watchdog.stop()
		} else if value := recover(); value != nil {
			panic(value) // of OnError
		} else {
			l.owner.workers.Go(func() { l.run(true) })
		}
	}()
	if !resume || l.settle() {
		l.work()
	}
	returned = true
}

// work handles messages until the Fanout is cancelled, or closed and worked off.
func (l *lane[T]) work() {
	for count := l.await(); count > 0; count = l.await() {
		for range count {
			if l.owner.ctx.Err() != nil {
				return
			}
			l.call()
			if !l.settle() {
				return
			}
		}
	}
}

// await blocks until there are messages and returns how many, or 0 at the end.
func (l *lane[T]) await() int {
	f := l.owner
	f.mu.Lock()
	defer f.mu.Unlock()
	for l.backlog() == 0 && !f.closed && f.ctx.Err() == nil {
		l.notEmpty.Wait()
	}
	return l.backlog()
}

// call passes the oldest message to Handle, and leaves the outcome in l.failure.
func (l *lane[T]) call() {
	ctx := l.owner.callCtx
	if l.watchdog != nil {
		ctx = l.watchdog.begin()
	}
	returned := false
	defer func() {
		l.watchdog.end()
		if !returned {
			p := &PanicError{Value: recover(), Stack: debug.Stack()}
			l.failure, l.panicked = p, p
		}
	}()
	l.failure = l.Handle(ctx, l.at(l.head.Load()).msg)
	returned = true
}

// settle finishes the message in hand. It reports false, leaving the message
// unfinished, if cancellation may be why it failed.
func (l *lane[T]) settle() bool {
	e := l.at(l.head.Load())
	if l.failure != nil && !l.report(e.msg) {
		return false
	}
	var zero T
	e.msg = zero // do not keep a finished message alive
	l.advance()
	return true
}

// report makes the failure of msg known, or returns false if the Fanout is
// cancelled. A panic is a bug, so it is made known even then.
func (l *lane[T]) report(msg T) bool {
	f, err, p := l.owner, l.failure, l.panicked
	l.failure, l.panicked = nil, nil // OnError may not return, and must not be called twice
	cancelled := f.cancelledOrExpired()
	if p != nil && (cancelled || l.OnError == nil) && l.unheard == nil {
		l.unheard = p
		log.Printf("%v (handler %q, message %d)\n%s", p, l.Name, l.at(l.head.Load()).number, p.Stack)
	}
	if cancelled {
		return false
	}
	f.mu.Lock()
	l.failed++
	l.lastErr = err
	f.mu.Unlock()
	if l.OnError != nil {
		l.OnError(msg, err)
	}
	return true
}

// cancelledOrExpired reports whether the context is cancelled. A connection that
// copied the context's deadline can fail before the context's own timer has
// fired, so once the deadline has passed this waits for that timer.
func (f *Fanout[T]) cancelledOrExpired() bool {
	if deadline, ok := f.ctx.Deadline(); ok && f.ctx.Done() != nil && time.Until(deadline) <= 0 {
		select {
		case <-f.ctx.Done():
		case <-time.After(time.Until(deadline.Add(time.Second))): // a home-made context may never fire
		}
	}
	return f.ctx.Err() != nil
}

func (l *lane[T]) advance() {
	if l.head.Add(1) < l.mark.Load() {
		return
	}
	l.owner.mu.Lock()
	defer l.owner.mu.Unlock()
	l.mark.Store(noMark)
	l.owner.serve()
}
