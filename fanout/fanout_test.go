package fanout_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/fanout"
)

var errBroken = errors.New("broken")

type handler = fanout.Handler[int]

func quick(context.Context, int) error { return nil }

// sleeper takes as many seconds as its message says, unless it is cancelled.
func sleeper(ctx context.Context, seconds int) error {
	select {
	case <-time.After(time.Duration(seconds) * time.Second):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func send(t *testing.T, f *fanout.Fanout[int], msgs ...int) {
	t.Helper()
	for _, msg := range msgs {
		if _, err := f.Send(msg); err != nil {
			t.Fatalf("Send(%d): %v", msg, err)
		}
		synctest.Wait()
	}
}

func wantProgress(t *testing.T, f *fanout.Fanout[int], want ...fanout.Progress) {
	t.Helper()
	if got := f.Progress(); !slices.Equal(got, want) {
		t.Errorf("Progress = %+v, want %+v", got, want)
	}
}

func wantError(t *testing.T, call string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: error = %v, want %v", call, got, want)
	}
}

func TestBlockHoldsTheStreamOnlyWhenFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		f := fanout.New(t.Context(), handler{Handle: quick}, handler{Name: "slow", Handle: sleeper, Backlog: 4})
		send(t, f, 1, 1, 1, 1)
		wantProgress(t, f, fanout.Progress{Done: 4}, fanout.Progress{Name: "slow", Backlog: 4})
		send(t, f, 1)
		if took := time.Since(start); took != 2*time.Second || f.Done() != 2 {
			t.Errorf("Send resumed after %v with Done = %d, want half the backlog", took, f.Done())
		}
		wantError(t, "Close", f.Close(), nil)
		wantProgress(t, f, fanout.Progress{Done: 5}, fanout.Progress{Name: "slow", Done: 5})
	})
}

func TestDropSparesTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		f := fanout.New(t.Context(), handler{Handle: quick}, handler{Handle: sleeper, Backlog: 3, WhenFull: fanout.Drop})
		send(t, f, 2, 2, 2, 2, 2)
		wantProgress(t, f, fanout.Progress{Done: 5}, fanout.Progress{Backlog: 3, Dropped: 2})
		time.Sleep(3 * time.Second)
		send(t, f, 60)
		wantError(t, "Wait", f.Wait(t.Context(), 4), nil)
		if took := time.Since(start); took != 6*time.Second || f.Done() != 5 {
			t.Errorf("Wait for a dropped message took %v, Done = %d", took, f.Done())
		}
		wantError(t, "Close", f.Close(), nil)
	})
}

func TestFailuresAreReportedAndSurvived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f *fanout.Fanout[int]
		var log []string
		f = fanout.New(t.Context(), handler{
			Handle: func(_ context.Context, msg int) error {
				switch msg {
				case 1:
					return errBroken
				case 2:
					runtime.Goexit()
				case 3:
					panic(errBroken)
				}
				return nil
			},
			OnError: func(msg int, err error) { log = append(log, fmt.Sprint(msg, f.Done(), " ", err)) },
		})
		send(t, f, 1, 2, 3, 4)
		wantError(t, "Close", f.Close(), nil)

		want := []string{"1 0 broken", "2 1 fanout: handler called runtime.Goexit", "3 2 fanout: handler panicked: broken"}
		if !slices.Equal(log, want) {
			t.Errorf("reported %q, want %q", log, want)
		}
		last, ok := errors.AsType[*fanout.PanicError](f.Progress()[0].LastErr)
		if !ok || !errors.Is(last, errBroken) || !strings.Contains(string(last.Stack), "fanout_test.go") {
			t.Fatalf("LastErr = %#v", last)
		}
		wantProgress(t, f, fanout.Progress{Done: 4, Failed: 3, LastErr: last})
	})
}

func TestTimeoutCancelsOnlyTheSlowCall(t *testing.T) {
	const timeout = 20 * time.Second
	for before := range 20 { // shifts the slow call against the watchdog's timer
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var took time.Duration
			f := fanout.New(t.Context(), handler{
				Handle: sleeper, Timeout: timeout,
				OnError: func(int, error) { took = time.Since(start) - time.Duration(before)*time.Second },
			})
			send(t, f, before, 3600, 19, 19, 19)
			wantError(t, "Close", f.Close(), nil)
			wantProgress(t, f, fanout.Progress{Done: 5, Failed: 1, LastErr: context.DeadlineExceeded})
			if took < timeout || took > timeout*101/100 {
				t.Errorf("cancelled after %v", took)
			}
		})
	}
}

func TestCancelLeavesUnfinishedMessagesUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, errBroken)
		defer cancel()
		f := fanout.New(ctx, handler{Handle: quick}, handler{Handle: sleeper, Backlog: 2})
		send(t, f, 1, 3600, 0)
		_, err := f.Send(0)
		wantError(t, "blocked Send", err, errBroken)
		wantError(t, "Wait for a finished message", f.Wait(t.Context(), 1), nil)
		wantError(t, "Wait", f.Wait(t.Context(), 2), errBroken)
		wantError(t, "Close", f.Close(), errBroken)
		wantProgress(t, f, fanout.Progress{Done: 3}, fanout.Progress{Done: 1, Backlog: 2})
	})
}

func TestWaitersGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fanout.New(t.Context(), handler{Handle: sleeper, Backlog: 1})
		send(t, f, 60)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, "Wait", f.Wait(ctx, 1), context.DeadlineExceeded)
		if f.Wait(t.Context(), 2) == nil {
			t.Error("Wait for a message not sent succeeded")
		}
		time.AfterFunc(time.Second, func() { _ = f.Close() })
		_, err := f.Send(0)
		wantError(t, "blocked Send", err, fanout.ErrClosed)
		wantProgress(t, f, fanout.Progress{Backlog: 1})
		wantError(t, "second Close", f.Close(), nil)
	})
}

func TestMisusePanics(t *testing.T) {
	for _, handlers := range [][]handler{
		nil, {{}}, {{Handle: quick, Backlog: -1}}, {{Handle: quick, Timeout: -1}}, {{Handle: quick, WhenFull: 7}},
	} {
		func() {
			defer func() {
				if value := recover(); !strings.HasPrefix(fmt.Sprint(value), "fanout: ") {
					t.Errorf("New(%+v): panic = %v", handlers, value)
				}
			}()
			fanout.New(t.Context(), handlers...)
		}()
	}
}
