package fanout_test

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/fanout"
)

// A lateContext cancels its children a second after itself. A context with many
// children does the same for a few microseconds, and only on some runs.
type lateContext struct{ context.Context }

func (lateContext) Value(any) any { return nil } // hides the real context from its children

func (c lateContext) AfterFunc(f func()) func() bool {
	return context.AfterFunc(c.Context, func() { time.Sleep(time.Second); f() })
}

// crowded returns a context with many children, as a server's root context has.
func crowded(t *testing.T, children int) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(t.Context())
	others := make([]context.CancelFunc, children) // cancelling the parent releases them
	for i := range others {
		_, others[i] = context.WithCancel(ctx)
	}
	return ctx, cancel
}

// withSlowCancel runs test with each kind of context whose children lag behind it.
func withSlowCancel(t *testing.T, test func(*testing.T, context.Context, context.CancelFunc)) {
	t.Run("late", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			test(t, lateContext{ctx}, cancel)
			time.Sleep(time.Minute)
		})
	})
	t.Run("crowded", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := crowded(t, 2000)
			test(t, ctx, cancel)
		})
	})
}

func TestMessagesFailedByCancellationAreNotDone(t *testing.T) {
	withSlowCancel(t, func(t *testing.T, ctx context.Context, cancel context.CancelFunc) {
		f := fanout.New(ctx, handler{Handle: func(context.Context, int) error { <-ctx.Done(); return ctx.Err() }})
		for msg := range 50 {
			_, _ = f.Send(msg)
		}
		synctest.Wait()
		cancel()
		_, err := f.Send(0)
		wantError(t, "Send", err, context.Canceled)
		wantError(t, "Wait", f.Wait(t.Context(), 1), context.Canceled)
		wantError(t, "Close", f.Close(), context.Canceled)
		wantProgress(t, f, fanout.Progress{Backlog: 50})
	})
}

// An earlyDeadline is a context whose timer fires a little after its deadline.
type earlyDeadline struct{ context.Context }

func (c earlyDeadline) Deadline() (time.Time, bool) {
	deadline, ok := c.Context.Deadline()
	return deadline.Add(-time.Millisecond), ok
}

func TestMessagesFailedByTheDeadlineAreNotDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		f := fanout.New(earlyDeadline{ctx}, handler{Handle: func(ctx context.Context, _ int) error {
			deadline, _ := ctx.Deadline()
			time.Sleep(time.Until(deadline))
			return os.ErrDeadlineExceeded
		}})
		send(t, f, 1, 2)
		wantError(t, "Close", f.Close(), context.DeadlineExceeded)
		wantProgress(t, f, fanout.Progress{Backlog: 2})
	})
}

func TestGoexitInOnErrorCountsAsAReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reported := 0
		f := fanout.New(t.Context(), handler{
			Backlog: 1,
			Handle: func(_ context.Context, msg int) error {
				[]func(){runtime.Goexit, func() { panic(msg) }, func() {}}[msg]()
				return errBroken
			},
			OnError: func(int, error) { reported++; runtime.Goexit() },
		})
		send(t, f, 0, 1, 2)
		wantError(t, "Close", f.Close(), nil)
		wantProgress(t, f, fanout.Progress{Done: 3, Failed: 3, LastErr: errBroken})
		if reported != 3 {
			t.Errorf("OnError was called %d times", reported)
		}
	})
}

func captureLog(t *testing.T) *bytes.Buffer {
	logged := new(bytes.Buffer)
	log.SetOutput(logged)
	t.Cleanup(func() { log.SetOutput(os.Stderr) })
	return logged
}

func TestPanicWithoutOnErrorIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logged := captureLog(t)
		f := fanout.New(t.Context(), handler{Name: "index", Handle: func(_ context.Context, msg int) error {
			if msg < 3 {
				panic(msg)
			}
			return errBroken
		}})
		send(t, f, 1, 2, 3)
		if s := logged.String(); strings.Count(s, "handler panicked") != 1 || !strings.Contains(s, `1 (handler "index", message 1)`) || !strings.Contains(s, "failure_test.go") {
			t.Errorf("logged %s", s)
		}
		if p, ok := errors.AsType[*fanout.PanicError](f.Close()); !ok || p.Value != 1 || f.Done() != 3 {
			t.Errorf("Close = %v, Done = %d", f.Close(), f.Done())
		}
	})
}

func TestPanicAfterCancellationIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		captureLog(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f := fanout.New(ctx, handler{
			Handle:  func(context.Context, int) error { cancel(); panic(errBroken) },
			OnError: func(int, error) { t.Error("OnError was called for a message that is not done") },
		})
		send(t, f, 1)
		wantError(t, "Close", f.Close(), context.Canceled)
		wantError(t, "Close", f.Close(), errBroken)
		wantProgress(t, f, fanout.Progress{Backlog: 1})
	})
}

func TestTimeoutIsPunctual(t *testing.T) {
	const timeout = time.Millisecond
	for _, pause := range []time.Duration{0, timeout / 200, timeout / 3, 5 * timeout} {
		synctest.Test(t, func(t *testing.T) {
			f := fanout.New(t.Context(), handler{Timeout: timeout, Handle: func(ctx context.Context, msg int) error {
				if start := time.Now(); msg > 0 {
					<-ctx.Done()
					if took := time.Since(start); took < timeout || took > timeout*101/100 {
						t.Errorf("%v after a quick call: cancelled after %v", pause, took)
					}
				}
				return nil
			}})
			send(t, f, 0)
			time.Sleep(pause)
			send(t, f, 1, 2)
			wantError(t, "Close", f.Close(), nil)
		})
	}
}

func TestLongestTimeoutDoesNotOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fanout.New(t.Context(), handler{Handle: sleeper, Timeout: 1<<63 - 1})
		send(t, f, 1, 1)
		wantError(t, "Close", f.Close(), nil)
		wantProgress(t, f, fanout.Progress{Done: 2})
	})
}
