package queue_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/queue"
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

func wantError(t *testing.T, call string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: error = %v, want %v", call, got, want)
	}
}

func TestCutStreamDoesNotLookWhole(t *testing.T) {
	withSlowCancel(t, func(t *testing.T, ctx context.Context, cancel context.CancelFunc) {
		q, other := queue.New[int](ctx, 8), queue.New[int](ctx, 8)
		go func() {
			defer q.Close()
			<-ctx.Done()
			wantError(t, "Send", other.Send(1), context.Canceled)
		}()
		synctest.Wait()
		go cancel()
		for v := range q.All() {
			t.Errorf("received %d", v)
		}
		wantError(t, "Err", q.Err(), context.Canceled)
		synctest.Wait()
	})
}

func TestTrySend(t *testing.T) {
	q := queue.New[int](t.Context(), 1)
	wantError(t, "empty", q.TrySend(1), nil)
	wantError(t, "full", q.TrySend(2), queue.ErrFull)
	q.Close()
	wantError(t, "closed", q.TrySend(3), queue.ErrClosed)
	wantRest(t, q, 1)
}

func TestSendContextLeavesTheLineWithoutItsItem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New[int](t.Context(), 1)
		send(t, q, 1)
		second := sendBlocked(t, q, 2)
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errBroken)
		defer cancel()
		go func() { wantError(t, "blocked", q.SendContext(ctx, 3), errBroken) }()
		synctest.Wait()
		fourth := sendBlocked(t, q, 4)
		<-ctx.Done()
		q.Recv()
		wantError(t, "the others", errors.Join(<-second, <-fourth), nil)
		wantError(t, "cancelled, with room", q.SendContext(ctx, 5), errBroken)
		wantRest(t, q, 2, 4)
	})
}

func TestRecvContext(t *testing.T) {
	for _, delay := range []time.Duration{0, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			q := queue.New[int](t.Context(), 8, queue.MaxDelay(delay))
			want := func(ctx context.Context, item int, err error) {
				t.Helper()
				if v, got := q.RecvContext(ctx); v != item || !errors.Is(got, err) {
					t.Errorf("RecvContext = %d, %v; want %d, %v", v, got, item, err)
				}
			}
			start := time.Now()
			ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errBroken)
			defer cancel()
			send(t, q, 1)
			want(ctx, 1, nil)
			want(ctx, 0, errBroken)
			if took := time.Since(start); took != time.Second {
				t.Errorf("gave up after %v", took)
			}
			send(t, q, 2)
			want(ctx, 0, errBroken)
			q.Close()
			want(t.Context(), 2, nil)
			want(t.Context(), 0, queue.ErrClosed)
		})
	}
}

func TestReceiverThatGivesUpPassesItsWakeUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New[int](t.Context(), 8)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, err := q.RecvContext(ctx)
			wantError(t, "RecvContext", err, context.Canceled)
		}()
		synctest.Wait()
		go q.Recv()
		synctest.Wait()
		cancel()
		send(t, q, 1)
		synctest.Wait()
		wantRest(t, q)
	})
}
