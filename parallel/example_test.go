package parallel_test

import (
	"context"
	"fmt"
	"strconv"

	"github.com/schedtax/schedtax/parallel"
)

func ExampleFor() {
	squares := make([]int, 100_000)
	err := parallel.For(context.Background(), len(squares), func(i int) error {
		squares[i] = i % 1000 * (i % 1000)
		return nil
	})
	fmt.Println(squares[:5], squares[99_999], err)
	// Output: [0 1 4 9 16] 998001 <nil>
}

func ExampleForEach() {
	err := parallel.ForEach(context.Background(), []string{"1", "two", "3"}, func(field string) error {
		_, err := strconv.Atoi(field)
		return err
	})
	fmt.Println(err)
	// Output: strconv.Atoi: parsing "two": invalid syntax
}

func ExampleMap() {
	fmt.Println(parallel.Map(context.Background(), []string{"3", "1", "2"}, strconv.Atoi))
	// Output: [3 1 2] <nil>
}

func ExampleMapN() {
	fmt.Println(parallel.MapN(context.Background(), 4, func(i int) (string, error) {
		return strconv.FormatInt(int64(i), 2), nil
	}))
	// Output: [0 1 10 11] <nil>
}
