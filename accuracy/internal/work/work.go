// Package work holds what the benchmark's programs share: the command line,
// a stand-in for application work, and ways to generate load.
package work

import (
	"flag"
	"fmt"
	"log"
	"sync"
	"sync/atomic"
	"time"
)

// Main runs a program and prints its checksum. The fix is what -fixed changes.
func Main(fix string, run func(fixed bool) uint64) {
	fixed := flag.Bool("fixed", false, fix)
	flag.Parse()
	fmt.Printf("checksum %016x\n", run(*fixed))
}

// MainWithTwoFaults is Main for a program with two faults: -fixed mends both,
// and -fixed-second mends the second alone.
func MainWithTwoFaults(firstFix, secondFix string, run func(firstFixed, secondFixed bool) uint64) {
	second := flag.Bool("fixed-second", false, secondFix)
	Main(firstFix+", and "+secondFix, func(fixed bool) uint64 { return run(fixed, fixed || *second) })
}

// Mix stands in for application work: a chain of xorshift rounds, each of
// about 2 ns.
func Mix(x uint64, rounds int) uint64 {
	x = x*0x9e3779b97f4a7c15 | 1<<63 // xorshift alone is linear, so sums over a range would cancel
	for range rounds {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}

// Sum runs each of n clients on its own goroutine and adds up their results.
func Sum(n int, client func(id uint64) uint64) uint64 {
	var sum atomic.Uint64
	var wg sync.WaitGroup
	for id := range uint64(n) {
		wg.Go(func() { sum.Add(client(id)) })
	}
	wg.Wait()
	return sum.Load()
}

// Every calls step n times, once an interval. A late step is never skipped, so
// the work done does not depend on timing.
func Every(interval time.Duration, n int, step func(i uint64)) {
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for i := range uint64(n) {
		<-tick.C
		step(i)
	}
}

// Check ends the program if err is not nil.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must returns v, or ends the program if err is not nil.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}
