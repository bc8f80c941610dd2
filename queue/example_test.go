package queue_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/schedtax/schedtax/queue"
)

func Example() {
	q := queue.New[int](context.Background(), 1000)
	go func() {
		defer q.Close()
		for i := 1; i <= 10_000; i++ {
			if q.Send(i) != nil {
				return
			}
		}
	}()

	sum := 0
	for v := range q.All() {
		sum += v
	}
	fmt.Println(sum, q.Err())
	// Output: 50005000 <nil>
}

func ExampleQueue_Batches() {
	q := queue.New[string](context.Background(), 1000)
	for _, line := range []string{"a", "b", "c"} {
		if err := q.Send(line); err != nil {
			fmt.Println(err)
		}
	}
	q.CloseWithError(errors.New("connection lost"))

	for lines := range q.Batches() {
		fmt.Println(lines)
	}
	fmt.Println(q.Err())
	// Output:
	// [a b c]
	// connection lost
}

func ExampleMaxDelay() {
	// Nobody waits for a log line, so it may be 2 ms late.
	logs := queue.New[string](context.Background(), 1000, queue.MaxDelay(2*time.Millisecond))
	go func() {
		logs.CloseWithError(logs.Send("started"))
	}()
	for line := range logs.All() {
		fmt.Println(line)
	}
	// Output: started
}
