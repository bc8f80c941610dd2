package spin

import (
	"context"
	"time"
)

func breaksOnlyTheSelect(ctx context.Context, items chan int) {
	for {
		select { // want `may spin once ctx.Done\(\) is closed`
		case <-ctx.Done():
			println("stopping")
			break
		case <-items:
		}
	}
}

func ignoresClose(ctx context.Context, items chan int) {
	for {
		select { // want `may spin once items is closed`
		case n, ok := <-items:
			if !ok {
				continue
			}
			if n < 0 {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

func closedByProducer(ctx context.Context) {
	results := make(chan int)
	go func() {
		defer close(results)
		results <- 1
	}()
	for {
		select { // want `may spin once results is closed`
		case <-results:
			work()
		case <-ctx.Done():
			return
		}
	}
}

type server struct {
	quit, changed, wake chan struct{}
	ctx                 context.Context
}

func newServer() *server {
	return &server{quit: make(chan struct{}), changed: make(chan struct{}), wake: make(chan struct{})}
}

func (s *server) stop() { close(s.quit); close(s.wake) }

func (s *server) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
	s.wake <- struct{}{}
}

func (s *server) serve() {
	for {
		select { // want `may spin once s.quit is closed`
		case <-s.quit:
		case <-s.changed:
		case <-s.wake:
		case <-s.ctx.Done():
			s.notify()
		}
	}
}

func handlesClose(ctx context.Context, a, b, c chan int) {
	for {
		select {
		case _, ok := <-a:
			if !ok {
				a = nil
			}
		case _, ok := <-b:
			if !ok {
				return
			}
		case _, ok := <-c:
			if !ok {
				time.Sleep(1)
			}
		case <-ctx.Done():
			ctx = context.Background()
		}
	}
}

func leavesByCondition(ctx context.Context, items chan int) {
	for running := true; running; {
		select {
		case <-ctx.Done():
			running = false
		case <-items:
		}
	}
	for {
		select {
		case <-ctx.Done():
		case <-items:
		}
		if ctx.Err() != nil {
			return
		}
	}
}

func freshEachPass(next func() context.Context) {
	for {
		ctx := next()
		select {
		case <-ctx.Done():
		case <-next().Done():
		}
	}
}
