package leak

import "context"

func deferredInLongLoops(parent context.Context, items chan int, next func() bool) {
	for range items {
		ctx, cancel := context.WithTimeout(parent, 1) // want `cancel is deferred`
		defer cancel()
		use(ctx)
	}
	for next() {
		ctx, cancel := context.WithTimeout(parent, 1) // want `cancel is deferred`
		defer func() { cancel() }()
		use(ctx)
	}
	for i := 0; i < 100_000; i++ {
		ctx, cancel := context.WithTimeout(parent, 1) // want `cancel is deferred`
		defer cancel()
		use(ctx)
	}
	for {
		for range 2 {
			ctx, cancel := context.WithTimeout(parent, 1) // want `cancel is deferred`
			defer cancel()
			use(ctx)
		}
	}
}

func deferredInShortLoops(parent context.Context, items []int) {
	for range items {
		ctx, cancel := context.WithTimeout(parent, 1)
		defer cancel()
		use(ctx)
	}
	for attempt := 0; attempt < 3; attempt++ {
		ctx, cancel := context.WithTimeout(parent, 1)
		defer cancel()
		use(ctx)
	}
}

func deferredPerPass(parent context.Context) {
	for {
		func() {
			ctx, cancel := context.WithTimeout(parent, 1)
			defer cancel()
			use(ctx)
		}()
	}
}

func deferredAndCalled(parent context.Context) {
	for {
		ctx, cancel := context.WithTimeout(parent, 1)
		defer cancel()
		use(ctx)
		cancel()
	}
}

func deferredOnTheWayOut(parent context.Context, stop chan int) error {
	for {
		select {
		case <-stop:
			ctx, cancel := context.WithTimeout(parent, 1)
			defer cancel()
			return use(ctx)
		}
	}
}

func acceptedAtTheDefer(parent context.Context) {
	for {
		ctx, cancel := context.WithTimeout(parent, 1)
		defer cancel() //schedtax:accept timer-leak at most three passes
		use(ctx)
	}
}

func deferredToStopAGoroutine(parent context.Context, start chan int) {
	for range start {
		ctx, cancel := context.WithCancel(parent)
		defer cancel()
		go use(ctx)
	}
}
