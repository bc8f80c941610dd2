package batch_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/batch"
	"github.com/schedtax/schedtax/internal/seeded"
)

func TestBlockedCallersAreServedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, b := newSink(time.Second, batch.Limits{Size: 2})
		add(t, b, 1, 2, 3, 4)
		for item := 5; item < 10; item++ {
			go func() { _, _ = b.Add(t.Context(), item) }()
			synctest.Wait()
		}
		time.Sleep(time.Second) // comes just as there is room, and must not push in
		add(t, b, 10)
		wantError(t, b.Close(), "<nil>")
		s.want(t, "0s [1 2]", "1s [3 4]", "2s [5 6]", "3s [7 8]", "4s [9 10]")
	})
}

func TestShutdownGivesUpAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, b := newSink(time.Minute, batch.Limits{Size: 2})
		add(t, b, 1, 2, -3)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, b.Shutdown(ctx), "context deadline exceeded")
		_, err := b.Add(t.Context(), 4)
		if !errors.Is(err, batch.ErrClosed) || time.Since(s.start) != time.Second {
			t.Errorf("Add = %v after %v", err, time.Since(s.start))
		}
		wantError(t, b.Close(), "failed [-3]")
		wantError(t, b.Shutdown(ctx), "failed [-3]") // a known outcome beats cancellation
		s.want(t, "0s [1 2]", "1m0s [-3]")
	})
}

func wantPanicError(t *testing.T, err error, value any) {
	t.Helper()
	p, ok := errors.AsType[*batch.PanicError](err)
	if !ok || p.Value != value || !strings.Contains(string(p.Stack), t.Name()) {
		t.Errorf("error = %#v, want a panic with %v and its stack", err, value)
	}
}

func TestRecoveredPanicIsNotHiddenByAnError(t *testing.T) {
	b := batch.New(batch.Recover(func(items []int) error {
		if items[0] == 1 {
			return batchError(items)
		}
		panic(items[0])
	}), batch.Limits{Size: 1})
	wantPanicError(t, add(t, b, 1, 2, 3).Wait(t.Context()), 3)
	wantError(t, b.Close(), "failed [1]\nbatch: the flush function panicked: 2")
}

func TestPanicEndsTheProgramBeforeCloseReturns(t *testing.T) {
	if os.Getenv("BATCH_TEST_PANIC") != "" {
		b := batch.New(func([]int) error { panic("in flush") }, batch.Limits{})
		add(t, b, 1)
		_ = b.Close()
		return
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "BATCH_TEST_PANIC=1")
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "panic: in flush") || !strings.Contains(string(out), t.Name()+".func") {
		t.Errorf("error %v, output:\n%s", err, out)
	}
}

// A caller makes one call of Add.
type caller struct {
	ctx            context.Context
	cancel         func()
	over, accepted atomic.Bool
}

var outcomes = []func() error{
	func() error { return nil },
	func() error { return batchError{} },
	func() error { panic("broken") },
	func() error { runtime.Goexit(); return nil },
}

// Whenever all is at rest, no blocked Add could have gone on, and none was overtaken.
func TestSeededNothingWaitsNeedlessly(t *testing.T) {
	seeded.Run(t, 200, func(t *testing.T, rng *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			limits := batch.Limits{Size: 1 + rng.IntN(4), Age: time.Second, InFlight: 1 + rng.IntN(3)}
			next, flushes := make(chan int), make(chan []int, 100)
			var running, flushed atomic.Int64
			b := batch.New(batch.Recover(func(items []int) error {
				flushes <- items
				flushed.Add(int64(len(items)))
				running.Add(1)
				defer running.Add(-1)
				return outcomes[<-next]()
			}), limits)

			var callers []*caller
			burst := 1 + rng.IntN(4) // steps that race with one another
			for step := range 100 {
				switch dice := rng.IntN(10); {
				case dice < 6:
					c, item := new(caller), len(callers)
					c.ctx, c.cancel = context.WithCancel(t.Context())
					callers = append(callers, c)
					go func() { _, err := b.Add(c.ctx, item); c.accepted.Store(err == nil); c.over.Store(true) }()
				case dice == 6 && len(callers) > 0:
					callers[len(callers)-1-rng.IntN(min(len(callers), 4))].cancel()
				case dice == 7:
					time.Sleep(limits.Age)
				default:
					select {
					case next <- rng.IntN(len(outcomes)):
					default:
					}
				}
				if step%burst == 0 {
					synctest.Wait()
					full := len(accepted(callers))-int(flushed.Load()) == limits.Size && int(running.Load()) == limits.InFlight
					for i, c := range callers {
						if !c.over.Load() && (!full || c.ctx.Err() != nil || burst == 1 && len(accepted(callers[i:])) > 0) {
							t.Errorf("step %d: item %d is blocked, with %v accepted and %+v", step, i, accepted(callers), limits)
						}
					}
				}
			}
			close(next)
			_ = b.Close()
			synctest.Wait()
			var got []int
			for len(flushes) > 0 {
				got = append(got, <-flushes...)
			}
			if slices.Sort(got); !slices.Equal(got, accepted(callers)) {
				t.Errorf("flushed %v\naccepted %v", got, accepted(callers))
			}
		})
	})
}

func accepted(callers []*caller) (items []int) {
	for i, c := range callers {
		if c.accepted.Load() {
			items = append(items, i)
		}
	}
	return items
}
