package batch_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/schedtax/schedtax/batch"
)

func Example() {
	insert := func(rows []int) error {
		fmt.Println("insert", rows)
		return nil
	}
	b := batch.New(insert, batch.Limits{Size: 3, Age: time.Hour})
	for row := range 7 {
		if _, err := b.Add(context.Background(), row); err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println(b.Close())
	// Output:
	// insert [0 1 2]
	// insert [3 4 5]
	// insert [6]
	// <nil>
}

func ExampleReceipt_Wait() {
	ctx := context.Background()
	b := batch.New(func([]string) error { return errors.New("disk full") }, batch.Limits{})
	defer b.Close()

	receipt, err := b.Add(ctx, "order 17")
	if err == nil {
		err = receipt.Wait(ctx)
	}
	fmt.Println(err)
	// Output: disk full
}
