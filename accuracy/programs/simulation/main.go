// Command simulation allocates at every step, but computes for far longer than it allocates.
package main

import (
	"runtime"
	"runtime/debug"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const steps = 100_000

func main() {
	work.Main("set GOGC to 800", func(fixed bool) uint64 {
		if fixed {
			debug.SetGCPercent(800)
		}
		return work.Load(runtime.GOMAXPROCS(0), steps, func(_ int, i uint64) (sum uint64) {
			state := make([]uint64, 64+i%8)
			for j := range state {
				state[j] = work.Mix(i+uint64(j), 120)
				sum += state[j]
			}
			return sum
		})
	})
}
