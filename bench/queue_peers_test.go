package bench

import (
	"context"
	"iter"
	"runtime"
	"sync"
	"time"

	"github.com/destel/rill"
	"github.com/puzpuzpuz/xsync/v4"

	"github.com/schedtax/schedtax/queue"
)

const (
	capacity     = 1000
	trickleDelay = time.Millisecond
)

// A stream is the work of one queue benchmark: total items, made by some
// senders and consumed by one receiver.
type stream[T any] struct {
	ctx     context.Context
	senders int
	total   int
	produce func(i int) T
	consume func(T)
}

// start runs send on each sender's share of the items, and done after the last.
func (s stream[T]) start(send func(lo, hi int), done func()) {
	var wg sync.WaitGroup
	for k := range s.senders {
		wg.Go(func() { send(s.total*k/s.senders, s.total*(k+1)/s.senders) })
	}
	go func() {
		wg.Wait()
		done()
	}()
}

func (s stream[T]) viaQueue(opts ...queue.Option) {
	q := queue.New[T](s.ctx, capacity, opts...)
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if q.Send(s.produce(i)) != nil {
				return
			}
		}
	}, q.Close)
	for v := range q.All() {
		s.consume(v)
	}
}

func (s stream[T]) viaChan(size int) {
	ch := make(chan T, size)
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			ch <- s.produce(i)
		}
	}, func() { close(ch) })
	for v := range ch {
		s.consume(v)
	}
}

func (s stream[T]) viaChanAndContext() {
	ch, cancelled := make(chan T, capacity), s.ctx.Done()
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			select {
			case ch <- s.produce(i):
			case <-cancelled:
				return
			}
		}
	}, func() { close(ch) })
	for {
		select {
		case v, ok := <-ch:
			if !ok {
				return
			}
			s.consume(v)
		case <-cancelled:
			return
		}
	}
}

// viaSlices is the floor: it holds a lone item back until its slice is full.
func (s stream[T]) viaSlices() {
	const size = capacity / 4
	ch := make(chan []T, 4)
	s.start(func(lo, hi int) {
		for ; lo < hi; lo += size {
			items := make([]T, min(size, hi-lo))
			for i := range items {
				items[i] = s.produce(lo + i)
			}
			ch <- items
		}
	}, func() { close(ch) })
	for items := range ch {
		for _, v := range items {
			s.consume(v)
		}
	}
}

func (s stream[T]) all(yield func(T) bool) {
	for i := 0; i < s.total && yield(s.produce(i)); i++ {
	}
}

func (s stream[T]) viaPull() {
	next, stop := iter.Pull(s.all)
	defer stop()
	for v, ok := next(); ok; v, ok = next() {
		s.consume(v)
	}
}

func (s stream[T]) viaRill() {
	for item := range rill.FromSeq(s.all, nil) {
		s.consume(item.Value)
	}
}

// viaSPSC polls, because that queue has no way to block.
func (s stream[T]) viaSPSC() {
	q := xsync.NewSPSCQueue[T](capacity)
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			for v := s.produce(i); !q.TryEnqueue(v); {
				runtime.Gosched()
			}
		}
	}, func() {})
	for received := 0; received < s.total; {
		if v, ok := q.TryDequeue(); ok {
			s.consume(v)
			received++
		} else {
			runtime.Gosched()
		}
	}
}

// viaUMPSC has no bound, so its senders never wait.
func (s stream[T]) viaUMPSC() {
	q := xsync.NewUMPSCQueue[T]()
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			q.Enqueue(s.produce(i))
		}
	}, func() {})
	for range s.total {
		s.consume(q.Dequeue())
	}
}

// via runs the stream through the implementation of the given name.
func (s stream[T]) via(impl string) {
	map[string]func(){
		"schedtax":       func() { s.viaQueue() },
		"schedtax-delay": func() { s.viaQueue(queue.MaxDelay(trickleDelay)) },
		"chan":           func() { s.viaChan(capacity) },
		"chanctx":        s.viaChanAndContext,
		"unbuffered":     func() { s.viaChan(0) },
		"slices":         s.viaSlices,
		"iterpull":       s.viaPull,
		"rill":           s.viaRill,
		"xsync-spsc":     s.viaSPSC,
		"xsync-umpsc":    s.viaUMPSC,
	}[impl]()
}
