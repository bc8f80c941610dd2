// Command vectors keeps a large heap too, but one with no pointers in it.
package main

import (
	"runtime"
	"runtime/debug"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const (
	numbers = 16_000_000
	lookups = 60_000
)

func main() {
	work.Main("set GOGC to 400", func(fixed bool) uint64 {
		if fixed {
			debug.SetGCPercent(400)
		}
		all := make([]uint64, numbers)
		return work.Load(runtime.GOMAXPROCS(0), lookups, func(_ int, i uint64) uint64 {
			reply := make([]byte, 8000+i%2)
			return work.Mix(all[i*251%numbers]+i, 15_000) + uint64(len(reply))
		})
	})
}
