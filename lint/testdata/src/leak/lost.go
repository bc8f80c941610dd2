package leak

import (
	"context"
	stdctx "context"
	"errors"
	"os"
	"time"
)

func use(context.Context) error { return nil }

func onlyOnError(parent context.Context) {
	for {
		ctx, cancel := context.WithTimeout(parent, 1) // want `timer-leak: each context.WithTimeout here may leave a timer to fire: cancel is not called on every path`
		if err := use(ctx); err != nil {
			cancel()
			continue
		}
	}
}

func skippedByContinue(parent context.Context, items []int) {
	for range items {
		var ctx, stop = stdctx.WithDeadline(parent, time.Now()) // want `stop is not called`
		err := use(ctx)
		if err != nil {
			stop()
			return
		}
		err = use(ctx)
		if err != nil {
			continue
		}
		stop()
	}
}

func discarded(parent context.Context) {
	for {
		a, _ := context.WithTimeout(parent, 1) // want `discarded on every pass`
		b, cancel := context.WithCancel(a)     // want `may stay attached to its parent`
		_ = cancel
		use(b)
	}
}

func overwritten(parent context.Context) {
	var ctx context.Context
	var cancel context.CancelFunc
	for range 3 {
		ctx, cancel = context.WithTimeout(parent, 1) // want `not called`
		use(ctx)
	}
	cancel()
}

func inOneSelectCase(parent context.Context, replies chan int) {
	go func() {
		for {
			ctx, cancel := context.WithTimeout(parent, 1) // want `not called`
			select {
			case <-replies:
			case <-ctx.Done():
				cancel()
			}
		}
	}()
}

func accepted(parent context.Context) {
	for {
		//schedtax:accept timer-leak runs once a day
		a, _ := context.WithTimeout(parent, 1)
		b, _ := context.WithTimeout(a, 1) //schedtax:accept timer-leak runs once a day
		use(b)
		//schedtax:accept busy-loop another rule
		c, _ := context.WithTimeout(parent, 1) // want `discarded`
		use(c)
	}
}

func everyPath(parent context.Context) {
	for {
		ctx, cancel := context.WithTimeout(parent, 1)
		err := use(ctx)
		cancel()
		if err != nil {
			continue
		}
	}
}

func handedOver(parent context.Context, keep chan context.CancelFunc, s *struct{ cancel func() }) {
	for {
		a, cancelA := context.WithTimeout(parent, 1)
		go func() { defer cancelA(); use(a) }()
		b, cancelB := context.WithTimeout(parent, 1)
		keep <- cancelB
		b, s.cancel = context.WithTimeout(b, 1)
		c, cancelC := context.WithTimeout(b, 1)
		for range cap(keep) {
			go func() { use(c); cancelC() }()
		}
	}
}

func sameCondition(parent context.Context, limit time.Duration) {
	for {
		ctx, cancel := parent, func() {}
		if limit > 0 {
			ctx, cancel = context.WithTimeout(parent, limit)
		}
		use(ctx)
		if limit > 0 {
			cancel()
		}
	}
}

func oppositeConditions(parent context.Context) {
	for {
		ctx, cancel := context.WithTimeout(parent, 1)
		err := use(ctx)
		if err != nil {
			cancel()
		}
		if err == nil {
			cancel()
		}
	}
}

func alreadyEnded(parent context.Context, replies chan int) {
	for {
		ctx, cancel := context.WithTimeout(parent, 1)
		if errors.Is(use(ctx), context.DeadlineExceeded) {
			continue
		}
		if ctx.Err() != nil {
			continue
		}
		select {
		case <-ctx.Done():
		case <-replies:
			cancel()
		}
		pause, _ := context.WithTimeout(parent, 1)
		<-pause.Done()
	}
}

func canceledOnNextPass(parent context.Context) {
	var cancel context.CancelFunc
	for {
		if cancel != nil {
			cancel()
		}
		parent, cancel = context.WithTimeout(parent, 1)
	}
}

func stateMachine(parent context.Context, start, stop chan int) {
	var cancel context.CancelFunc
	for {
		select {
		case <-start:
			parent, cancel = context.WithCancel(parent)
		case <-stop:
			cancel()
		}
	}
}

func canceledByClosure(parent context.Context) {
	var cancel context.CancelFunc
	finish := func() { cancel() }
	for {
		parent, cancel = context.WithCancel(parent)
		finish()
	}
}

func die() { os.Exit(1) }

func neverComesBack(parent context.Context) {
	for {
		ctx, cancel := context.WithTimeout(parent, 1)
		if use(ctx) != nil {
			die()
		} else {
			cancel()
		}
	}
}

func nothingToLeak() {
	for {
		ctx, _ := context.WithCancel(context.Background())
		use(ctx)
	}
}
