package fanout_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/schedtax/schedtax/fanout"
	"github.com/schedtax/schedtax/internal/seeded"
)

func TestBlockedSendersKeepTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fanout.New(t.Context(), handler{Handle: sleeper, Backlog: 1})
		send(t, f, 1)
		_, err := f.TrySend(1)
		wantError(t, "TrySend", err, fanout.ErrFull)
		ctx, cancel := context.WithCancel(t.Context())
		numbers := make([]uint64, 5)
		for i := range numbers {
			go func() { numbers[i], _ = f.SendContext([]context.Context{t.Context(), ctx}[i%2], 1) }()
			synctest.Wait()
		}
		cancel()
		send(t, f, 1)
		if !slices.Equal(numbers, []uint64{2, 0, 3, 0, 4}) {
			t.Errorf("the senders got the numbers %v", numbers)
		}
		wantError(t, "Close", f.Close(), nil)
	})
}

// A call is one SendContext, or one Wait for a number above zero.
type call struct {
	waitsFor uint64
	ctx      context.Context
	cancel   func()
	over     atomic.Bool
}

// A puppet is a handler that does with each message what the test tells it.
type puppet struct {
	backlog  int
	next     chan func() error
	finished atomic.Uint64
}

func (p *puppet) handler(ctx context.Context) handler {
	return handler{
		Backlog: p.backlog,
		Handle: func(context.Context, int) error {
			select {
			case do := <-p.next:
				p.finished.Add(1)
				return do()
			case <-ctx.Done():
				return ctx.Err()
			}
		},
		OnError: func(msg int, _ error) {
			if msg%2 == 0 {
				runtime.Goexit()
			}
		},
	}
}

var outcomes = []func() error{
	func() error { return nil },
	func() error { return errBroken },
	func() error { panic(errBroken) },
	func() error { runtime.Goexit(); return nil },
}

// Whenever all is at rest, Done is exact and no blocked call could have gone on.
func TestSeededNothingWaitsNeedlessly(t *testing.T) {
	seeded.Run(t, 200, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := crowded(t, rng.IntN(100))
			var puppets []*puppet
			var handlers []handler
			for range 1 + rng.IntN(3) {
				p := &puppet{backlog: 1 + rng.IntN(6), next: make(chan func() error)}
				puppets, handlers = append(puppets, p), append(handlers, p.handler(ctx))
			}
			f := fanout.New(ctx, handlers...)
			var calls []*call
			var sent atomic.Uint64
			burst := 1 + rng.IntN(4) // steps that race with one another
			for step := range 100 {
				switch dice := rng.IntN(10); {
				case dice < 4:
					calls = append(calls, startCall(t, f, step, uint64(dice%2)*rng.Uint64N(sent.Load()+1), &sent))
				case dice == 4 && len(calls) > 0:
					calls[rng.IntN(len(calls))].cancel()
				default:
					select {
					case puppets[rng.IntN(len(puppets))].next <- outcomes[rng.IntN(len(outcomes))]:
					default:
					}
				}
				if step%burst == 0 {
					calls = checkAtRest(t, f, puppets, calls)
				}
			}
			synctest.Wait()
			cancel()
			if calls = checkAtRest(t, f, puppets, calls); len(calls) > 0 {
				t.Errorf("%d calls outlast the cancellation", len(calls))
			}
			if err := f.Close(); (err == nil) != (f.Done() == sent.Load()) || err != nil && !errors.Is(err, context.Canceled) {
				t.Errorf("Close = %v with %d of %d done", err, f.Done(), sent.Load())
			}
		})
	})
}

func startCall(t *testing.T, f *fanout.Fanout[int], msg int, waitsFor uint64, sent *atomic.Uint64) *call {
	c := &call{waitsFor: waitsFor}
	c.ctx, c.cancel = context.WithCancel(t.Context())
	go func() {
		defer c.over.Store(true)
		if waitsFor == 0 {
			if _, err := f.SendContext(c.ctx, msg); err == nil {
				sent.Add(1)
			}
		} else if f.Wait(c.ctx, waitsFor) == nil && f.Done() < waitsFor {
			t.Errorf("Wait(%d) returned with Done = %d", waitsFor, f.Done())
		}
	}()
	return c
}

// checkAtRest returns the calls that are still blocked.
func checkAtRest(t *testing.T, f *fanout.Fanout[int], puppets []*puppet, calls []*call) []*call {
	t.Helper()
	synctest.Wait()
	congested := false
	for i, p := range f.Progress() {
		congested = congested || p.Backlog > puppets[i].backlog/2
		if p.Done != puppets[i].finished.Load() || p.Backlog > puppets[i].backlog {
			t.Errorf("%+v with %d finished and room for %d", p, puppets[i].finished.Load(), puppets[i].backlog)
		}
	}
	calls = slices.DeleteFunc(calls, func(c *call) bool { return c.over.Load() })
	for _, c := range calls {
		if c.ctx.Err() != nil || c.waitsFor == 0 && !congested || c.waitsFor > 0 && c.waitsFor <= f.Done() {
			t.Errorf("blocked for message %d with context %v: %+v", c.waitsFor, c.ctx.Err(), f.Progress())
		}
	}
	return calls
}
