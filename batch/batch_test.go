package batch_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/batch"
	"github.com/schedtax/schedtax/internal/seeded"
)

// A sink records flushes. It fails each batch that starts with a negative item.
type sink struct {
	takes time.Duration
	start time.Time

	mu            sync.Mutex
	batches       [][]int
	log           []string
	running, peak int
}

type batchError []int

func (e batchError) Error() string { return fmt.Sprint("failed ", []int(e)) }

func newSink(takes time.Duration, limits batch.Limits) (*sink, *batch.Batcher[int]) {
	s := &sink{takes: takes, start: time.Now()}
	return s, batch.New(s.flush, limits)
}

func (s *sink) flush(items []int) error {
	s.mu.Lock()
	s.batches = append(s.batches, items)
	s.log = append(s.log, fmt.Sprint(time.Since(s.start), items))
	s.running++
	s.peak = max(s.peak, s.running)
	s.mu.Unlock()

	time.Sleep(s.takes)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	if items[0] < 0 {
		return batchError(items)
	}
	return nil
}

func (s *sink) want(t *testing.T, log ...string) {
	t.Helper()
	if !slices.Equal(s.log, log) {
		t.Errorf("flushed %q, want %q", s.log, log)
	}
}

func add(t *testing.T, b *batch.Batcher[int], items ...int) (last *batch.Receipt) {
	t.Helper()
	for _, item := range items {
		var err error
		if last, err = b.Add(t.Context(), item); err != nil {
			t.Fatalf("Add(%d): %v", item, err)
		}
	}
	return last
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if fmt.Sprint(err) != want {
		t.Errorf("error = %v, want %s", err, want)
	}
}

func TestFlushesBySizeAgeAndClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, b := newSink(0, batch.Limits{Size: 3, Age: time.Second})
		add(t, b, 1, 2, 3, 4)
		time.Sleep(600 * time.Millisecond)
		add(t, b, 5)
		time.Sleep(time.Minute)
		add(t, b, 6)
		wantError(t, b.Close(), "<nil>")
		s.want(t, "0s [1 2 3]", "1s [4 5]", "1m0.6s [6]")
	})
}

func TestDueBatchKeepsFillingUntilItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, b := newSink(time.Second, batch.Limits{})
		for item := range 4 {
			add(t, b, item)
			time.Sleep(300 * time.Millisecond)
		}
		wantError(t, b.Close(), "<nil>")
		s.want(t, "10ms [0]", "1.01s [1 2 3]")
	})
}

func TestBlockedAddGivesUpWithoutItsItem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, b := newSink(time.Minute, batch.Limits{Size: 1})
		receipt := add(t, b, 1, 2)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := b.Add(ctx, 3)
		for _, err := range []error{err, receipt.Wait(ctx), b.Flush(ctx)} {
			wantError(t, err, "context deadline exceeded")
		}

		time.AfterFunc(time.Second, func() { _ = b.Close() })
		_, err = b.Add(t.Context(), 4)
		if !errors.Is(err, batch.ErrClosed) || time.Since(s.start) != 2*time.Second {
			t.Errorf("Add = %v after %v", err, time.Since(s.start))
		}
		wantError(t, b.Close(), "<nil>")
		wantError(t, receipt.Wait(ctx), "<nil>") // a known outcome beats cancellation
		s.want(t, "0s [1]", "1m0s [2]")
	})
}

func TestErrorsReachFlushAndClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, b := newSink(time.Second, batch.Limits{Size: 2, Age: time.Hour})
		add(t, b, -1, 2, -3)
		wantError(t, b.Flush(t.Context()), "failed [-1 2]\nfailed [-3]")
		add(t, b, 4)
		wantError(t, b.Flush(t.Context()), "<nil>")
		wantError(t, b.Close(), "failed [-1 2]")
		wantError(t, b.Close(), "failed [-1 2]")
		s.want(t, "0s [-1 2]", "1s [-3]", "2s [4]")
	})
}

func TestGoexitInFlushIsAnError(t *testing.T) {
	b := batch.New(func([]int) error { runtime.Goexit(); return nil }, batch.Limits{})
	add(t, b, 1)
	wantError(t, b.Close(), "batch: the flush function did not return")
	wantPanicError(t, b.Close(), nil)
}

func TestMisusePanics(t *testing.T) {
	recovered := func(misuse func()) (value any) {
		defer func() { value = recover() }()
		misuse()
		return nil
	}
	for i, value := range []any{
		recovered(func() { batch.New[int](nil, batch.Limits{}) }),
		recovered(func() { newSink(0, batch.Limits{InFlight: -1}) }),
		recovered(func() { _ = new(batch.Batcher[int]).Close() }),
	} {
		if !strings.HasPrefix(fmt.Sprint(value), "batch: ") {
			t.Errorf("misuse %d: panic = %v", i, value)
		}
	}
}

const perCaller = 200

// Callers race with one another, with timers, with Flush and with Close.
func TestSeededConcurrent(t *testing.T) {
	seeded.Run(t, 200, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			limits := batch.Limits{Size: 1 + rng.IntN(40), Age: time.Millisecond, InFlight: 1 + rng.IntN(3)}
			s, b := newSink(time.Duration(rng.IntN(3))*time.Millisecond, limits)
			receipts := make([][]*batch.Receipt, 1+rng.IntN(5))
			var callers sync.WaitGroup
			for c := range receipts {
				rng := seeded.Fork(rng)
				callers.Go(func() { receipts[c] = addMany(t.Context(), b, rng, (c-2)*perCaller) })
			}
			callers.Wait()
			_ = b.Close()

			if s.peak > limits.InFlight || s.running > 0 {
				t.Errorf("%d flushes at once, %d after Close, with %+v", s.peak, s.running, limits)
			}
			checkFlushed(t, s, limits, receipts)
		})
	})
}

// addMany adds first, first+1 and so on, and returns a receipt for each accepted.
func addMany(ctx context.Context, b *batch.Batcher[int], rng *rand.Rand, first int) (receipts []*batch.Receipt) {
	for i := range perCaller {
		receipt, err := b.Add(ctx, first+i)
		if err != nil {
			break
		}
		receipts = append(receipts, receipt)
		seeded.Jitter(rng)
		switch dice := rng.IntN(1000); {
		case dice == 0:
			_ = b.Close()
		case dice < 10:
			_ = b.Flush(ctx)
		case dice < 20:
			_ = receipt.Wait(ctx)
		}
	}
	return receipts
}

func checkFlushed(t *testing.T, s *sink, limits batch.Limits, receipts [][]*batch.Receipt) {
	t.Helper()
	flushed := make([][]int, len(receipts))
	for _, items := range s.batches {
		if len(items) > limits.Size {
			t.Fatalf("a batch of %d with %+v", len(items), limits)
		}
		for _, item := range items {
			c, i := (item+2*perCaller)/perCaller, (item+2*perCaller)%perCaller
			flushed[c] = append(flushed[c], i)
			var failed batchError
			if errors.As(receipts[c][i].Wait(t.Context()), &failed) != (items[0] < 0) || failed != nil && failed[0] != items[0] {
				t.Fatalf("item %d of batch %v was told %v", item, items, failed)
			}
		}
	}
	for c, got := range flushed {
		if limits.InFlight > 1 {
			slices.Sort(got)
		}
		if len(got) != len(receipts[c]) || !slices.IsSorted(got) || len(slices.Compact(got)) != len(got) {
			t.Fatalf("caller %d added %d items; flushed %v", c, len(receipts[c]), got)
		}
	}
}
