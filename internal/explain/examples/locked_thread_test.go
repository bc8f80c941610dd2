package examples

import (
	"context"
	"runtime"

	"github.com/schedtax/schedtax/queue"
)

func drawOneByOne(shapes []int) (pixels int) {
	calls, replies := make(chan int), make(chan int)
	defer close(calls)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for shape := range calls {
			replies <- draw(shape)
		}
	}()
	for _, shape := range shapes {
		calls <- shape // two thread switches for each shape
		pixels += <-replies
	}
	return pixels
}

func drawByQueue(ctx context.Context, shapes []int) (int, error) {
	calls, reply := queue.New[int](ctx, 1000), make(chan int)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		pixels := 0
		for shape := range calls.All() {
			pixels += draw(shape)
		}
		reply <- pixels
	}()
	for _, shape := range shapes {
		if calls.Send(shape) != nil {
			break // Err returns the cause
		}
	}
	calls.Close()
	return <-reply, calls.Err()
}
