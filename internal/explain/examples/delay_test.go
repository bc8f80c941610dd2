package examples

import (
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

func scoreOnEveryP(batches [][]int, emit func(int)) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, batch := range batches {
		group.Go(func() error { emit(slices.Max(batch)); return nil })
	}
	return group.Wait()
}

func scoreLeavingAP(batches [][]int, emit func(int)) error {
	var group errgroup.Group
	group.SetLimit(max(runtime.GOMAXPROCS(0)-1, 1))
	for _, batch := range batches {
		group.Go(func() error { emit(slices.Max(batch)); return nil })
	}
	return group.Wait()
}

func refreshAllAtOnce(tenants []int, refresh func(int)) error {
	var group errgroup.Group
	for _, tenant := range tenants {
		group.Go(func() error { refresh(tenant); return nil })
	}
	return group.Wait()
}

func refreshAFewAtATime(tenants []int, refresh func(int)) error {
	var group errgroup.Group
	group.SetLimit(max(runtime.GOMAXPROCS(0)-1, 1))
	for _, tenant := range tenants {
		group.Go(func() error { refresh(tenant); return nil })
	}
	return group.Wait()
}

var settings struct {
	sync.Mutex
	value int
}

func reloadUnderLock(version int) int {
	settings.Lock()
	defer settings.Unlock()
	settings.value = score(version) // slow
	return settings.value
}

func reloadThenSwap(version int) int {
	value := score(version) // slow
	settings.Lock()
	defer settings.Unlock()
	settings.value = value
	return value
}

func sumInFreshBuffers(batches [][]int) (sum int) {
	for _, batch := range batches {
		sorted := slices.Clone(batch)
		slices.Sort(sorted)
		sum += sorted[len(sorted)/2]
	}
	return sum
}

func sumInOneBuffer(batches [][]int) (sum int) {
	var sorted []int
	for _, batch := range batches {
		sorted = append(sorted[:0], batch...)
		slices.Sort(sorted)
		sum += sorted[len(sorted)/2]
	}
	return sum
}

func serveAllComers(requests <-chan int, serve func(int)) error {
	var group errgroup.Group
	for request := range requests {
		group.Go(func() error { serve(request); return nil })
	}
	return group.Wait()
}

func serveABoundedNumber(requests <-chan int, serve func(int)) error {
	var group errgroup.Group
	group.SetLimit(workers)
	for request := range requests {
		group.Go(func() error { serve(request); return nil })
	}
	return group.Wait()
}
