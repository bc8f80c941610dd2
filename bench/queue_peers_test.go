package bench

import (
	"context"
	"iter"
	"runtime"
	"sync"

	"github.com/destel/rill"
	"github.com/puzpuzpuz/xsync/v4"

	"github.com/schedtax/schedtax/queue"
)

const capacity = 1000

// An item is 8 or 64 bytes long, and carries a number in its first word.
type item interface{ [1]int64 | [8]int64 }

// A stream is the work of one queue benchmark: some senders pass the numbers
// below total to one receiver, which adds them up. Nothing is called through a
// function value for each item, since that would cost as much as a fast queue.
type stream[T item] struct {
	ctx     context.Context
	senders int
	total   int
}

func numbered[T item](i int) (v T) {
	v[0] = int64(i)
	return v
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

func (s stream[T]) viaQueue() (sum int64) {
	q := queue.New[T](s.ctx, capacity)
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if q.Send(numbered[T](i)) != nil {
				return
			}
		}
	}, q.Close)
	for v := range q.All() {
		sum += v[0]
	}
	return sum
}

func (s stream[T]) viaChan(size int) (sum int64) {
	ch := make(chan T, size)
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			ch <- numbered[T](i)
		}
	}, func() { close(ch) })
	for v := range ch {
		sum += v[0]
	}
	return sum
}

func (s stream[T]) viaChanAndContext() (sum int64) {
	ch, cancelled := make(chan T, capacity), s.ctx.Done()
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			select {
			case ch <- numbered[T](i):
			case <-cancelled:
				return
			}
		}
	}, func() { close(ch) })
	for {
		select {
		case v, ok := <-ch:
			if !ok {
				return sum
			}
			sum += v[0]
		case <-cancelled:
			return sum
		}
	}
}

// viaSlices is the floor: it holds a lone item back until its slice is full.
func (s stream[T]) viaSlices() (sum int64) {
	const size = capacity / 4
	ch := make(chan []T, 4)
	s.start(func(lo, hi int) {
		for ; lo < hi; lo += size {
			items := make([]T, min(size, hi-lo))
			for i := range items {
				items[i] = numbered[T](lo + i)
			}
			ch <- items
		}
	}, func() { close(ch) })
	for items := range ch {
		for _, v := range items {
			sum += v[0]
		}
	}
	return sum
}

func (s stream[T]) all(yield func(T) bool) {
	for i := range s.total {
		if !yield(numbered[T](i)) {
			return
		}
	}
}

func (s stream[T]) viaPull() (sum int64) {
	next, stop := iter.Pull(s.all)
	defer stop()
	for v, ok := next(); ok; v, ok = next() {
		sum += v[0]
	}
	return sum
}

func (s stream[T]) viaRill() (sum int64) {
	for v := range rill.FromSeq(s.all, nil) {
		sum += v.Value[0]
	}
	return sum
}

// viaSPSC polls, because that queue has no way to block.
func (s stream[T]) viaSPSC() (sum int64) {
	q := xsync.NewSPSCQueue[T](capacity)
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			for v := numbered[T](i); !q.TryEnqueue(v); {
				runtime.Gosched()
			}
		}
	}, func() {})
	for received := 0; received < s.total; {
		if v, ok := q.TryDequeue(); ok {
			sum += v[0]
			received++
		} else {
			runtime.Gosched()
		}
	}
	return sum
}

// viaUMPSC has no bound, so its senders never wait.
func (s stream[T]) viaUMPSC() (sum int64) {
	q := xsync.NewUMPSCQueue[T]()
	s.start(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			q.Enqueue(numbered[T](i))
		}
	}, func() {})
	for range s.total {
		sum += q.Dequeue()[0]
	}
	return sum
}

// via runs the stream through the implementation of the given name.
func (s stream[T]) via(impl string) (sum int64) {
	return map[string]func() int64{
		"schedtax":    s.viaQueue,
		"chan":        func() int64 { return s.viaChan(capacity) },
		"chanctx":     s.viaChanAndContext,
		"unbuffered":  func() int64 { return s.viaChan(0) },
		"slices":      s.viaSlices,
		"iterpull":    s.viaPull,
		"rill":        s.viaRill,
		"xsync-spsc":  s.viaSPSC,
		"xsync-umpsc": s.viaUMPSC,
	}[impl]()
}
