package parallel

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/internal/seeded"
)

var errBroken = errors.New("broken")

// onCores runs test on a fake clock, with GOMAXPROCS set and no history.
func onCores(t *testing.T, cores int, test func(t *testing.T)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	for i := range histories {
		histories[i].perItem.Store(0)
	}
	synctest.Test(t, test)
}

func TestBalance(t *testing.T) {
	const slow = 100 * time.Millisecond
	for name, c := range map[string]struct {
		n, from, to int // the items from..to-1 are slow, the others take no time
		within      time.Duration
	}{
		"two slow items":       {2, 0, 2, slow + patience},
		"all slow":             {40, 0, 40, 10*slow + patience},
		"cluster at the start": {100_000, 0, 40, 11 * slow},
		"cluster inside":       {100_000, 70_000, 70_040, 12 * slow},
		"cluster at the end":   {100_000, 99_960, 100_000, 12 * slow},
	} {
		t.Run(name, func(t *testing.T) {
			onCores(t, 4, func(t *testing.T) {
				start := time.Now()
				err := For(t.Context(), c.n, func(i int) error {
					if c.from <= i && i < c.to {
						time.Sleep(slow)
					}
					return nil
				})
				if took := time.Since(start); err != nil || took > c.within {
					t.Errorf("took %v, want at most %v; error %v", took, c.within, err)
				}
			})
		})
	}
}

func TestLoopKnownToBeSlowIsSharedAtOnce(t *testing.T) {
	onCores(t, 2, func(t *testing.T) {
		const item = patience / 2
		for _, want := range []time.Duration{2 * item, item} {
			start := time.Now()
			err := For(t.Context(), 2, func(int) error { time.Sleep(item); return nil })
			if took := time.Since(start); err != nil || took != want {
				t.Errorf("took %v, want %v; error %v", took, want, err)
			}
		}
	})
}

func TestFirstErrorStopsTheRest(t *testing.T) {
	onCores(t, 4, func(t *testing.T) {
		var calls atomic.Int64
		results, err := MapN(t.Context(), 1000, func(i int) (int, error) {
			calls.Add(1)
			if i == 2 {
				time.Sleep(time.Second)
				return 0, errBroken
			}
			time.Sleep(time.Minute)
			return 0, errors.New("later")
		})
		if results != nil || !errors.Is(err, errBroken) || calls.Load() != 4 {
			t.Errorf("results %v, error %v after %d calls", results, err, calls.Load())
		}
	})
}

func TestCancelInterruptsAChunk(t *testing.T) {
	for _, cores := range []int{1, 4} {
		onCores(t, cores, func(t *testing.T) {
			ctx, cancel := context.WithTimeoutCause(t.Context(), 1500*time.Millisecond, errBroken)
			defer cancel()
			start := time.Now()
			err := For(ctx, 1_000_000, func(i int) error {
				if i >= 1000 {
					time.Sleep(time.Second)
				}
				return nil
			})
			if took := time.Since(start); !errors.Is(err, errBroken) || took > 2*time.Second+patience {
				t.Errorf("%d cores: error %v after %v", cores, err, took)
			}
		})
	}
}

func TestNothingToDo(t *testing.T) {
	fail := func(int) (int, error) { return 0, errBroken }
	if results, err := Map(t.Context(), nil, fail); len(results) != 0 || err != nil {
		t.Errorf("no items: %v, %v", results, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Map(ctx, []int{1}, fail); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled beforehand: %v", err)
	}
}

// abortAt runs a loop in which item 0 runs on the caller and item 1 on a helper.
// It returns what the caller recovered, and whether For returned.
func abortAt(t *testing.T, item int, abort func()) (recovered any, returned bool) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { recovered = recover() }()
		_ = For(t.Context(), 2, func(i int) error {
			time.Sleep(time.Second)
			if i == item {
				abort()
			}
			return errors.New("an error must not hide a panic")
		})
		returned = true
	}()
	<-done
	return recovered, returned
}

func explode() { panic(errBroken) }

func TestPanicAndGoexitReachTheCaller(t *testing.T) {
	for item := range 2 {
		onCores(t, 2, func(t *testing.T) {
			recovered, _ := abortAt(t, item, explode)
			err, _ := recovered.(error)
			if !errors.Is(err, errBroken) || !strings.Contains(err.Error(), "parallel.explode") {
				t.Errorf("item %d: recovered %v", item, recovered)
			}
			if recovered, returned := abortAt(t, item, runtime.Goexit); recovered != nil || returned {
				t.Errorf("item %d, Goexit: recovered %v, returned %v", item, recovered, returned)
			}
		})
	}
}

func TestNegativeCountPanics(t *testing.T) {
	defer func() {
		if got := recover(); got != "parallel: n must not be negative" {
			t.Errorf("panic = %v", got)
		}
	}()
	_, _ = MapN(t.Context(), -1, func(int) (int, error) { return 0, nil })
}

func TestLoopsInABubbleStayOutOfThePool(t *testing.T) {
	for _, sleep := range []time.Duration{0, 200 * 365 * 24 * time.Hour} {
		idle.Put(&loop{pooled: true, start: now()})
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(sleep)
			if acquire(now()).pooled {
				t.Errorf("after %v in a bubble, a loop is pooled", sleep)
			}
		})
	}
}

// A loop that is taken up again must get help when its caller is held up, even
// though the timer was set for an earlier run.
func TestReusedLoopIsStillWatched(t *testing.T) {
	onCores(t, 2, func(t *testing.T) {
		l := new(loop)
		for _, item := range []time.Duration{patience / 8, time.Second} {
			start := now()
			l.begin(t.Context(), 2, func(int) error { time.Sleep(item); return nil }, start, false)
			l.work(2, start, true)
			if item == time.Second && l.limit == 0 {
				t.Error("the slow run was never shared")
			}
		}
		if err := l.finish(); err != nil {
			t.Error(err)
		}
	})
}

func spin(d time.Duration) {
	for end := now() + d; now() < end; {
		continue
	}
}

// This runs on the real clock, so that the pool and its timers take part.
func TestSeededEachItemOnce(t *testing.T) {
	seeded.Run(t, 400, func(t *testing.T, rng *rand.Rand) {
		n := 1 + rng.IntN(1<<rng.IntN(14))
		slowFrom, slowCost := rng.IntN(n), time.Duration(rng.IntN(1<<rng.IntN(19)))
		failAt, cancelAt, nestAt := rng.IntN(6*n), rng.IntN(6*n), rng.IntN(3*n)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()

		calls := make([]int, n) // unguarded, so that -race sees any overlap or straggler
		results, err := MapN(ctx, n, func(i int) (int, error) {
			calls[i]++
			if slowFrom <= i && i < slowFrom+12 {
				spin(slowCost)
			}
			switch i {
			case failAt:
				return 0, errBroken
			case cancelAt:
				cancel()
			case nestAt:
				return -i, ForEach(ctx, make([]int, 8), func(int) error { spin(slowCost); return nil })
			}
			return -i, nil
		})

		switch {
		case err == nil && failAt < n,
			errors.Is(err, errBroken) && failAt >= n,
			errors.Is(err, context.Canceled) && cancelAt >= n:
			t.Fatalf("n %d, fail at %d, cancel at %d: error %v", n, failAt, cancelAt, err)
		}
		for i, count := range calls {
			if count > 1 || err == nil && (count != 1 || results[i] != -i) {
				t.Fatalf("item %d of %d: %d calls, error %v", i, n, count, err)
			}
		}
	})
}
