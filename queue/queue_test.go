package queue_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/schedtax/schedtax/queue"
)

var errBroken = errors.New("broken")

func send(t *testing.T, q *queue.Queue[int], items ...int) {
	t.Helper()
	for _, v := range items {
		if err := q.Send(v); err != nil {
			t.Errorf("Send(%d): %v", v, err)
		}
	}
}

func wantRest(t *testing.T, q *queue.Queue[int], want ...int) {
	t.Helper()
	q.Close()
	if got := slices.Collect(q.All()); !slices.Equal(got, want) {
		t.Errorf("received %v, want %v", got, want)
	}
}

// sendBlocked starts a Send, checks that it blocks, and returns its result to come.
func sendBlocked(t *testing.T, q *queue.Queue[int], v int) <-chan error {
	t.Helper()
	result := make(chan error, 1)
	go func() { result <- q.Send(v) }()
	synctest.Wait()
	if len(result) > 0 {
		t.Fatalf("Send(%d) did not block", v)
	}
	return result
}

func TestBlockedSendersKeepTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New[int](t.Context(), 2)
		send(t, q, 1, 2)
		third, fourth := sendBlocked(t, q, 3), sendBlocked(t, q, 4)
		if q.Len() != 2 {
			t.Errorf("Len = %d, want 2: blocked items are not yet accepted", q.Len())
		}
		q.Recv()
		send(t, q, 5)
		if err := errors.Join(<-third, <-fourth); err != nil {
			t.Error(err)
		}
		wantRest(t, q, 2, 3, 4, 5)
	})
}

func TestEveryEndingRefusesSendersAndKeepsItems(t *testing.T) {
	type ending func(*queue.Queue[int], context.CancelCauseFunc)
	for name, c := range map[string]struct {
		end             ending
		refusal, reason error
	}{
		"close":  {func(q *queue.Queue[int], _ context.CancelCauseFunc) { q.Close() }, queue.ErrClosed, nil},
		"error":  {func(q *queue.Queue[int], _ context.CancelCauseFunc) { q.CloseWithError(errBroken) }, errBroken, errBroken},
		"cancel": {func(_ *queue.Queue[int], cancel context.CancelCauseFunc) { cancel(errBroken) }, errBroken, errBroken},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				full, empty := queue.New[int](ctx, 1), queue.New[int](ctx, 1)
				send(t, full, 1)
				go empty.Recv() // synctest fails if this is never released
				blocked := sendBlocked(t, full, 2)

				c.end(full, cancel)
				c.end(empty, cancel)
				for _, err := range []error{empty.Send(3), <-blocked} {
					if !errors.Is(err, c.refusal) {
						t.Errorf("Send = %v, want %v", err, c.refusal)
					}
				}
				full.CloseWithError(errors.New("too late"))
				wantRest(t, full, 1)
				if !errors.Is(full.Err(), c.reason) {
					t.Errorf("Err = %v, want %v", full.Err(), c.reason)
				}
			})
		})
	}
}

func TestItemOfASenderReleasedByCloseIsNeverDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New[int](t.Context(), 1)
		send(t, q, 1)
		blocked := sendBlocked(t, q, 2)
		wantRest(t, q, 1) // most likely before the sender has woken
		if err := <-blocked; !errors.Is(err, queue.ErrClosed) {
			t.Errorf("Send = %v", err)
		}
	})
}

func TestEachItemWakesAWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New[int](t.Context(), 8)
		for range 3 {
			go q.Recv()
		}
		synctest.Wait()
		send(t, q, 1, 2, 3)
		synctest.Wait()
		wantRest(t, q)
	})
}

func TestItemOfABlockedSenderWakesAWorkerToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New[int](t.Context(), 1)
		go q.Recv()
		go q.Recv()
		synctest.Wait()
		send(t, q, 1, 2)
		synctest.Wait()
		wantRest(t, q)
	})
}

func TestLoopsGiveItemsBackInOrder(t *testing.T) {
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {2, 0, 1}, {2, 1, 0}} {
		q := queue.New[int](t.Context(), 8)
		var stops []func()
		for first := 1; first < 10; first += 3 {
			send(t, q, first, first+1, first+2)
			next, stop := iter.Pull(q.All())
			next()
			stops = append(stops, stop)
		}
		for _, i := range order {
			stops[i]()
		}
		wantRest(t, q, 2, 3, 5, 6, 8, 9)
	}
}

func TestCancelAloneReleasesAReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		q := queue.New[int](ctx, 1)
		if _, ok := q.Recv(); ok || !errors.Is(q.Err(), context.DeadlineExceeded) {
			t.Errorf("ok = %v, Err = %v", ok, q.Err())
		}
	})
}

func TestPanicInLoopGivesItemsBack(t *testing.T) {
	q := queue.New[int](t.Context(), 8)
	send(t, q, 1, 2, 3)
	func() {
		defer func() { _ = recover() }()
		for v := range q.All() {
			panic(v)
		}
	}()
	wantRest(t, q, 2, 3)
}

func TestItemsGivenBackComeBeforeLaterOnes(t *testing.T) {
	q := queue.New[int](t.Context(), 8)
	send(t, q, 1, 2)
	for range q.All() {
		send(t, q, 3, 4)
		q.Recv()
		break
	}
	wantRest(t, q, 2, 4)
}

func TestItemsGivenBackWakeAnotherReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New[int](t.Context(), 8)
		send(t, q, 1, 2)
		got := make(chan int)
		for range q.All() {
			go func() { v, _ := q.Recv(); got <- v }()
			synctest.Wait()
			break
		}
		if v := <-got; v != 2 {
			t.Errorf("received %d, want 2", v)
		}
	})
}

func TestBatchesMayBeKept(t *testing.T) {
	q := queue.New[int](t.Context(), 8)
	send(t, q, 0, 1)
	var kept [][]int
	for items := range q.Batches() {
		if kept = append(kept, items); len(kept) == 4 {
			break
		}
		send(t, q, 2*len(kept), 2*len(kept)+1)
	}
	if got := fmt.Sprint(kept); got != "[[0 1] [2 3] [4 5] [6 7]]" {
		t.Errorf("kept %s", got)
	}
}

func TestReceivedItemsAreNotKeptAlive(t *testing.T) {
	for name, receive := range map[string]func(*queue.Queue[*[64]byte]){
		"Recv": func(q *queue.Queue[*[64]byte]) { q.Recv() },
		"All":  func(q *queue.Queue[*[64]byte]) { _ = slices.Collect(q.All()) },
	} {
		q := queue.New[*[64]byte](t.Context(), 8)
		item := new([64]byte)
		ref := weak.Make(item)
		q.CloseWithError(q.Send(item))
		receive(q)
		runtime.GC()
		if ref.Value() != nil {
			t.Errorf("%s: the item is still reachable", name)
		}
		runtime.KeepAlive(q)
	}
}

func TestMaxDelay(t *testing.T) {
	const delay, gap = 10 * time.Millisecond, 101 * time.Microsecond
	synctest.Test(t, func(t *testing.T) {
		q := queue.New[time.Time](t.Context(), 1000, queue.MaxDelay(delay))
		var waits []time.Duration // of the oldest item in each batch
		done := make(chan struct{})
		go func() {
			defer close(done)
			for sent := range q.Batches() {
				waits = append(waits, time.Since(sent[0]))
			}
		}()
		sendAfter := func(pause time.Duration, count int) []time.Duration {
			from := len(waits)
			for range count {
				time.Sleep(pause)
				if err := q.Send(time.Now()); err != nil {
					t.Error(err)
				}
			}
			synctest.Wait()
			return waits[from:]
		}

		if got := sendAfter(3*delay, 2); !slices.Equal(got, []time.Duration{0, 0}) {
			t.Errorf("lone items waited %v", got)
		}
		if got := sendAfter(0, 500); !slices.Equal(got, []time.Duration{0}) {
			t.Errorf("a half-full queue waited %v", got)
		}
		if got := sendAfter(gap, 1000); len(got) != 10 || slices.Max(got) > delay {
			t.Errorf("a trickle of ten delays' length waited %v", got)
		}
		closed := time.Now()
		q.Close()
		<-done
		if late := time.Since(closed); late != 0 {
			t.Errorf("the receiver saw Close after %v", late)
		}
	})
}

func TestMisusePanics(t *testing.T) {
	for name, misuse := range map[string]func(){
		"no capacity":    func() { queue.New[int](t.Context(), 0) },
		"negative delay": func() { queue.MaxDelay(-1) },
		"zero Send":      func() { _ = new(queue.Queue[int]).Send(1) },
		"zero Recv":      func() { new(queue.Queue[int]).Recv() },
		"zero Close":     func() { new(queue.Queue[int]).Close() },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if msg := fmt.Sprint(recover()); !strings.HasPrefix(msg, "queue: ") {
					t.Errorf("panic = %s", msg)
				}
			}()
			misuse()
		})
	}
}
