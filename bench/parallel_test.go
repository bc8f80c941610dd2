package bench

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/alitto/pond/v2"
	"github.com/destel/rill"
	"github.com/panjf2000/ants/v2"
	conciter "github.com/sourcegraph/conc/iter"
	"golang.org/x/sync/errgroup"

	"github.com/schedtax/schedtax/bench/internal/cputime"
	"github.com/schedtax/schedtax/parallel"
)

// A forLoop calls f for each index below n.
type forLoop func(ctx context.Context, n int, f func(int) error) error

// BenchmarkParallel counts one whole loop as an operation.
func BenchmarkParallel(b *testing.B) {
	const tiny = 11 // rounds of mix that take about 20 ns
	shapes := []struct {
		name   string
		n      int
		rounds func(i int) int
	}{
		{"tiny", 100_000, func(int) int { return tiny }},
		{"coarse", 64, func(int) int { return 5000 * tiny }},
		{"skewed", 10_000, func(i int) int {
			if i >= 7000 && i < 7100 { // 1% of the items, side by side, hold 96% of the work
				return 2500 * tiny
			}
			return tiny
		}},
		{"short", 100, func(int) int { return tiny }},
	}
	impls := []struct {
		name string
		loop forLoop
	}{
		{"schedtax", parallel.For}, {"serial", serialLoop}, {"chunks", chunkLoop},
		{"conc", concLoop}, {"goroutine", goroutineLoop}, {"errgroup", errgroupLoop},
		{"ants", antsLoop}, {"pond", pondLoop}, {"rill", rillLoop},
	}
	for _, shape := range shapes {
		rounds := make([]int, shape.n)
		for i := range rounds {
			rounds[i] = shape.rounds(i)
		}
		for _, impl := range impls {
			b.Run("shape="+shape.name+"/impl="+impl.name, func(b *testing.B) { measureLoop(b, impl.loop, rounds) })
		}
	}
}

func measureLoop(b *testing.B, loop forLoop, rounds []int) {
	ctx, results := b.Context(), make([]uint64, len(rounds))
	body := func(i int) error { //nolint:unparam // forLoop sets the signature
		results[i] = mix(uint64(i)+1, rounds[i])
		return nil
	}
	cputime.Measure(b, func() {
		for range b.N {
			if err := loop(ctx, len(rounds), body); err != nil {
				b.Fatal(err)
			}
		}
	})
	if i := slices.Index(results, 0); i >= 0 {
		b.Fatalf("item %d was left out", i)
	}
}

// mix is a xorshift generator, which never turns a non-zero x into zero.
func mix(x uint64, rounds int) uint64 {
	for range rounds {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}

func serialLoop(_ context.Context, n int, f func(int) error) error {
	return serialRange(0, n, f)
}

func serialRange(lo, hi int, f func(int) error) error {
	for i := lo; i < hi; i++ {
		if err := f(i); err != nil {
			return err
		}
	}
	return nil
}

// chunkLoop is the usual fix by hand: an equal share for each core.
func chunkLoop(_ context.Context, n int, f func(int) error) error {
	var g errgroup.Group
	cores := runtime.GOMAXPROCS(0)
	for k := range cores {
		g.Go(func() error { return serialRange(n*k/cores, n*(k+1)/cores, f) })
	}
	return g.Wait()
}

// The peers below that have no place for an error are spared handling it.

func concLoop(_ context.Context, n int, f func(int) error) error {
	conciter.ForEachIdx(make([]struct{}, n), func(i int, _ *struct{}) { _ = f(i) })
	return nil
}

func goroutineLoop(_ context.Context, n int, f func(int) error) error {
	var wg sync.WaitGroup
	wg.Add(n)
	for i := range n {
		go func() {
			defer wg.Done()
			_ = f(i)
		}()
	}
	wg.Wait()
	return nil
}

func errgroupLoop(_ context.Context, n int, f func(int) error) error {
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		g.Go(func() error { return f(i) })
	}
	return g.Wait()
}

func antsLoop(_ context.Context, n int, f func(int) error) error {
	var wg sync.WaitGroup
	pool, err := ants.NewPoolWithFuncGeneric(runtime.GOMAXPROCS(0), func(i int) {
		defer wg.Done()
		_ = f(i)
	})
	if err != nil {
		return err
	}
	defer pool.Release()
	wg.Add(n)
	for i := range n {
		if err := pool.Invoke(i); err != nil {
			return err
		}
	}
	wg.Wait()
	return nil
}

func pondLoop(_ context.Context, n int, f func(int) error) error {
	pool := pond.NewPool(runtime.GOMAXPROCS(0))
	defer pool.StopAndWait()
	var err error
	for i := range n {
		err = errors.Join(err, pool.Go(func() { _ = f(i) }))
	}
	return err
}

func rillLoop(_ context.Context, n int, f func(int) error) error {
	indices := rill.Generate(func(send func(int), _ func(error)) {
		for i := range n {
			send(i)
		}
	})
	return rill.ForEach(indices, runtime.GOMAXPROCS(0), f)
}
