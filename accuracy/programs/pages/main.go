// Command pages makes a new buffer for every page too, but then fills all of it.
package main

import (
	"runtime"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const (
	pages     = 1000
	pageWords = 8 << 10
)

func main() {
	work.Main("reuse one buffer for each client", func(fixed bool) uint64 {
		buffers := make([][]uint64, runtime.GOMAXPROCS(0))
		return work.Load(len(buffers), pages, func(client int, i uint64) (sum uint64) {
			if !fixed || buffers[client] == nil {
				buffers[client] = make([]uint64, pageWords)
			}
			for j := range buffers[client] {
				buffers[client][j] = work.Mix(i+uint64(j), 120)
				sum += buffers[client][j]
			}
			return sum
		})
	})
}
