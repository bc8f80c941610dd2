package calibrate

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// Everything stays parked until the last batch is measured, so that no batch
// reuses another's memory. The first may reuse older memory; the median ignores it.
const (
	batches            = 9
	goroutinesPerBatch = 2000
	threadsPerBatch    = 16
)

func footprints() []Footprint {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	goroutine := footprint(goroutinesPerBatch, func() {})
	goroutine.Name = "goroutine"
	goroutine.PublishedStack = 2 << 10
	if goroutine.Resident == nil {
		// Without the system's view, a thread's stack cannot be seen either.
		return []Footprint{goroutine}
	}
	// A goroutine that ends while locked takes its thread with it.
	thread := footprint(threadsPerBatch, runtime.LockOSThread)
	thread.Name = "thread"
	thread.PublishedStack = 8 << 20
	return []Footprint{goroutine, thread}
}

// footprint measures parked goroutines that have each called prepare.
func footprint(perBatch int, prepare func()) Footprint {
	debug.FreeOSMemory()
	var parked, ended sync.WaitGroup
	release := make(chan struct{})
	defer ended.Wait()
	defer close(release)

	var reserved, resident []float64
	before := readMemory()
	for range batches {
		parked.Add(perBatch)
		for range perBatch {
			ended.Go(func() {
				prepare()
				parked.Done()
				<-release
			})
		}
		parked.Wait()
		after := readMemory()
		reserved = append(reserved, (after.reserved-before.reserved)/float64(perBatch))
		resident = append(resident, (after.resident-before.resident)/float64(perBatch))
		before = after
	}
	f := Footprint{Reserved: spreadOf(reserved)}
	if before.resident > 0 {
		f.Resident = new(spreadOf(resident))
	}
	return f
}

// memory is in bytes. Resident is zero where the system does not tell.
type memory struct{ reserved, resident float64 }

func readMemory() memory {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	m := memory{reserved: float64(stats.StackInuse + stats.HeapAlloc)}

	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return m
	}
	var unused, resident, writable float64
	if _, err := fmt.Sscan(string(statm), &unused, &resident, &unused, &unused, &unused, &writable); err != nil {
		return m
	}
	// What is writable but not mapped by Go is the C library's: with cgo, the stacks of threads.
	page := float64(os.Getpagesize())
	return memory{m.reserved + writable*page - float64(stats.Sys), resident * page}
}
