package fanout_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/fanout"
	"github.com/schedtax/schedtax/internal/seeded"
)

const perSender = 200

// A recorder is a handler with random settings that notes what it is given.
type recorder struct {
	policy fanout.Policy
	got    []int
	count  atomic.Uint64
}

func (r *recorder) handler(rng *rand.Rand) handler {
	r.policy = fanout.Policy(rng.IntN(2))
	return handler{
		Backlog:  1 + rng.IntN(1<<rng.IntN(8)),
		WhenFull: r.policy,
		Timeout:  time.Duration(rng.IntN(2)) * time.Millisecond,
		Handle: func(ctx context.Context, msg int) error {
			seeded.Jitter(rng)
			r.got = append(r.got, msg)
			r.count.Add(1)
			switch rng.IntN(500) {
			case 0:
				panic(msg)
			case 1:
				runtime.Goexit()
			}
			return ctx.Err()
		},
		OnError: func(int, error) {
			if rng.IntN(2) == 0 {
				runtime.Goexit()
			}
		},
	}
}

// Senders race with one another, with Wait and with Close. The numbers that
// Send returns define the stream that each handler must see.
func TestSeededConcurrent(t *testing.T) {
	seeded.Run(t, 200, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			recorders := make([]recorder, 1+rng.IntN(4))
			var handlers []handler
			for i := range recorders {
				handlers = append(handlers, recorders[i].handler(seeded.Fork(rng)))
			}
			f := fanout.New(t.Context(), handlers...)

			numbers := make([]uint64, perSender*(1+rng.IntN(3))) // by message; 0 if refused
			var senders sync.WaitGroup
			for first := 0; first < len(numbers); first += perSender {
				rng := seeded.Fork(rng)
				senders.Go(func() {
					for msg := first; msg < first+perSender; msg++ {
						numbers[msg], _ = f.Send(msg)
						interfere(t, f, rng, numbers[msg], recorders)
					}
				})
			}
			senders.Wait()
			wantError(t, "Close", f.Close(), nil)
			for i, p := range f.Progress() {
				recorders[i].check(t, p, numbers)
			}
		})
	})
}

// interfere now and then closes f, or waits for a message and checks that Done
// is neither behind it nor ahead of any handler.
func interfere(t *testing.T, f *fanout.Fanout[int], rng *rand.Rand, number uint64, recorders []recorder) {
	seeded.Jitter(rng)
	switch dice := rng.IntN(1000); {
	case dice == 0:
		wantError(t, "Close", f.Close(), nil)
	case dice < 30:
		wantError(t, "Wait", f.Wait(t.Context(), number), nil)
		done := f.Done()
		for i := range recorders {
			r := &recorders[i]
			if done < number || r.policy == fanout.Block && done > r.count.Load() {
				t.Errorf("Done = %d after Wait(%d), with %d handled", done, number, r.count.Load())
			}
		}
	}
}

func (r *recorder) check(t *testing.T, p fanout.Progress, numbers []uint64) {
	t.Helper()
	var last uint64
	for _, msg := range r.got {
		if numbers[msg] <= last {
			t.Fatalf("got message number %d after %d", numbers[msg], last)
		}
		last = numbers[msg]
	}
	sent := slices.Max(numbers)
	if p.Done != sent || r.count.Load()+p.Dropped != sent || r.policy == fanout.Block && p.Dropped > 0 {
		t.Fatalf("sent %d, handled %d with policy %d: %+v", sent, r.count.Load(), r.policy, p)
	}
}
