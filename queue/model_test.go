package queue_test

import (
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/internal/seeded"
	"github.com/schedtax/schedtax/queue"
)

// receiveSome takes at least one item, in one of the three ways, and none only
// at the end of the stream. It blocks for at most limit items.
func receiveSome(q *queue.Queue[int], rng *rand.Rand, limit int) []int {
	switch rng.IntN(3) {
	case 0:
		if v, ok := q.Recv(); ok {
			return []int{v}
		}
		return nil
	case 1:
		return slices.Concat(firstOf(q.Batches(), 1)...)
	default:
		return firstOf(q.All(), 1+rng.IntN(limit))
	}
}

func firstOf[T any](seq iter.Seq[T], n int) (items []T) {
	for v := range seq {
		if items = append(items, v); len(items) == n {
			break
		}
	}
	return items
}

// Whatever a channel can do without blocking, a queue must do too, with the
// same results. If the queue blocks, synctest reports a deadlock.
func TestSeededAgainstChannel(t *testing.T) {
	seeded.Run(t, 300, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			model := make(chan int, 1+rng.IntN(12))
			q := queue.New[int](t.Context(), cap(model))
			for step := range 300 {
				if len(model) == 0 || len(model) < cap(model) && rng.IntN(4) > 0 {
					model <- step
					send(t, q, step)
					continue
				}
				for _, got := range receiveSome(q, rng, len(model)) {
					if want := <-model; got != want {
						t.Fatalf("step %d: received %d, want %d", step, got, want)
					}
				}
				if q.Len() != len(model) {
					t.Fatalf("step %d: Len = %d, want %d", step, q.Len(), len(model))
				}
			}
			close(model)
			var rest []int
			for v := range model {
				rest = append(rest, v)
			}
			wantRest(t, q, rest...)
		})
	})
}

const perSender = 400

// Senders and receivers race, and the stream may be cut short at any item. The
// queue is not closed until all is received, so a missed wake-up is a deadlock.
func TestSeededConcurrent(t *testing.T) {
	seeded.Run(t, 300, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			delay := time.Duration(rng.IntN(2)) * time.Millisecond
			q := queue.New[int](ctx, 1<<rng.IntN(9), queue.MaxDelay(delay))
			end := []func(){q.Close, cancel}[rng.IntN(2)]
			accepted, received := make([][]int, 1+rng.IntN(5)), make([][]int, 1+rng.IntN(3))
			cutAt := rng.IntN(2 * perSender * len(accepted))

			var senders, receivers sync.WaitGroup
			for s := range accepted {
				rng := seeded.Fork(rng)
				senders.Go(func() {
					for v := s * perSender; v < (s+1)*perSender && q.Send(v) == nil; v++ {
						accepted[s] = append(accepted[s], v)
						if seeded.Jitter(rng); v == cutAt {
							end()
						}
					}
				})
			}
			for r := range received {
				rng := seeded.Fork(rng)
				receivers.Go(func() { received[r] = receiveAll(q, rng) })
			}
			senders.Wait()
			time.Sleep(time.Hour)
			if q.Len() > 0 {
				t.Errorf("%d items wait while receivers sleep", q.Len())
			}
			end()
			receivers.Wait()
			checkDelivery(t, accepted, received)
		})
	})
}

func receiveAll(q *queue.Queue[int], rng *rand.Rand) (all []int) {
	for {
		items := receiveSome(q, rng, 50)
		if len(items) == 0 {
			return all
		}
		all = append(all, items...)
		seeded.Jitter(rng)
	}
}

func checkDelivery(t *testing.T, accepted, received [][]int) {
	t.Helper()
	got, want := slices.Concat(received...), slices.Concat(accepted...)
	if len(received) == 1 { // order each sender's items as they came
		slices.SortStableFunc(got, func(a, b int) int { return a/perSender - b/perSender })
	} else {
		slices.Sort(got)
	}
	if !slices.Equal(got, want) {
		t.Errorf("received %v\naccepted %v", got, want)
	}
}
