package fanout_test

import (
	"context"
	"fmt"
	"time"

	"github.com/schedtax/schedtax/fanout"
)

func Example() {
	total := 0
	f := fanout.New(context.Background(),
		fanout.Handler[int]{
			Name:   "sum",
			Handle: func(_ context.Context, n int) error { total += n; return nil },
		},
		fanout.Handler[int]{
			Name:     "invert",
			Handle:   func(_ context.Context, n int) error { _ = 1 / n; return nil },
			OnError:  func(n int, err error) { fmt.Println(n, err) },
			WhenFull: fanout.Drop,
			Timeout:  time.Second,
		},
	)
	for n := range 4 {
		if _, err := f.Send(n); err != nil {
			fmt.Println(err)
		}
	}
	err := f.Close()
	fmt.Println(total, f.Done(), err)
	// Output:
	// 0 fanout: handler panicked: runtime error: integer divide by zero
	// 6 4 <nil>
}

// A consumer commits an offset only when every handler is past it.
func ExampleFanout_Wait() {
	ctx := context.Background()
	f := fanout.New(ctx, fanout.Handler[int64]{
		Handle: func(_ context.Context, offset int64) error {
			fmt.Println("handle", offset)
			return nil
		},
	})
	defer f.Close()

	for _, polled := range [][]int64{{40, 41}, {42}} {
		var last uint64
		var err error
		for _, offset := range polled {
			if last, err = f.Send(offset); err != nil {
				return
			}
		}
		if f.Wait(ctx, last) != nil {
			return
		}
		fmt.Println("commit", polled[len(polled)-1])
	}
	// Output:
	// handle 40
	// handle 41
	// commit 41
	// handle 42
	// commit 42
}
