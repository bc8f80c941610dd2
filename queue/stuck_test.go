package queue_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/internal/seeded"
	"github.com/schedtax/schedtax/queue"
)

// A scene is a queue and the calls that have been started on it.
type scene struct {
	q     *queue.Queue[int]
	calls []*call
	loops []chan func() // each tells an All loop how to end

	mu                 sync.Mutex
	accepted, received []int
}

// A call does one thing and never comes back, so it cannot hide a lost wake-up.
type call struct {
	sends  bool
	ctx    context.Context
	cancel func() // does nothing unless the call takes a context
	over   chan struct{}
}

func (s *scene) start(ctx context.Context, sends, bounded bool, do func(context.Context)) {
	c := &call{sends: sends, ctx: ctx, cancel: func() {}, over: make(chan struct{})}
	if bounded {
		c.ctx, c.cancel = context.WithCancel(ctx)
	}
	s.calls = append(s.calls, c)
	go func() {
		defer close(c.over)
		do(c.ctx)
	}()
}

func (s *scene) note(list *[]int, ok bool, items ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ok {
		*list = append(*list, items...)
	}
}

// act starts or ends one call at random. A send is of v.
func (s *scene) act(ctx context.Context, rng *rand.Rand, v int) {
	switch rng.IntN(12) {
	case 0, 1:
		s.start(ctx, true, false, func(context.Context) { s.note(&s.accepted, s.q.Send(v) == nil, v) })
	case 2, 3:
		s.start(ctx, true, true, func(ctx context.Context) { s.note(&s.accepted, s.q.SendContext(ctx, v) == nil, v) })
	case 4, 5:
		s.note(&s.accepted, s.q.TrySend(v) == nil, v)
	case 6:
		s.start(ctx, false, false, func(context.Context) { v, ok := s.q.Recv(); s.note(&s.received, ok, v) })
	case 7:
		s.start(ctx, false, true, func(ctx context.Context) { v, err := s.q.RecvContext(ctx); s.note(&s.received, err == nil, v) })
	case 8:
		s.start(ctx, false, false, func(context.Context) { s.note(&s.received, true, slices.Concat(firstOf(s.q.Batches(), 1)...)...) })
	case 9:
		s.holdBatch(ctx)
	case 10:
		if len(s.loops) > 0 {
			i := rng.IntN(len(s.loops))
			s.loops[i] <- []func(){func() {}, runtime.Goexit, func() { panic(errBroken) }}[rng.IntN(3)]
			s.loops = slices.Delete(s.loops, i, i+1)
		}
	case 11:
		if len(s.calls) > 0 {
			s.calls[rng.IntN(len(s.calls))].cancel()
		}
	}
}

// holdBatch starts an All loop that stays on its first item until it is told to end.
func (s *scene) holdBatch(ctx context.Context) {
	end := make(chan func(), 1)
	s.loops = append(s.loops, end)
	s.start(ctx, false, false, func(context.Context) {
		waiting := make(chan struct{}, 2)
		go func() {
			defer func() { _ = recover(); waiting <- struct{}{} }()
			for v := range s.q.All() {
				s.note(&s.received, true, v)
				waiting <- struct{}{}
				(<-end)()
				break
			}
		}()
		<-waiting
	})
}

// check lets all come to rest, and fails if a blocked call could have gone on.
func (s *scene) check(t *testing.T, capacity int, closed bool) {
	t.Helper()
	synctest.Wait()
	s.calls = slices.DeleteFunc(s.calls, func(c *call) bool {
		select {
		case <-c.over:
			return true
		default:
			return false
		}
	})
	for _, c := range s.calls {
		if n := s.q.Len(); closed || c.ctx.Err() != nil || c.sends && n < capacity || !c.sends && n > 0 {
			t.Errorf("blocked with %d of %d items: sender %v, closed %v, context %v", n, capacity, c.sends, closed, c.ctx.Err())
		}
	}
}

func TestSeededNothingWaitsNeedlessly(t *testing.T) {
	seeded.Run(t, 300, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := crowded(t, rng.IntN(100))
			capacity, delay := 1+rng.IntN(5), time.Duration(rng.IntN(2))*time.Millisecond
			s := &scene{q: queue.New[int](ctx, capacity, queue.MaxDelay(delay))}
			burst := 1 + rng.IntN(4) // calls that race with one another
			for v := range 100 {
				if s.act(t.Context(), rng, v); v%burst == 0 {
					time.Sleep(2 * delay)
					s.check(t, capacity, false)
				}
			}
			[]func(){s.q.Close, cancel}[rng.IntN(2)]()
			s.check(t, capacity, true)
			for _, end := range s.loops {
				end <- func() {}
			}
			synctest.Wait()

			rest := slices.Collect(s.q.All())
			if burst == 1 && !slices.IsSorted(rest) {
				t.Errorf("left out of order: %v", rest)
			}
			slices.Sort(s.accepted)
			if got := slices.Sorted(slices.Values(append(s.received, rest...))); !slices.Equal(got, s.accepted) {
				t.Errorf("received %v\naccepted %v", got, s.accepted)
			}
		})
	})
}
