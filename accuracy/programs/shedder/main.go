// Command shedder counts goroutines before each request, by dumping all their stacks, so that it can shed load.
package main

import (
	"bytes"
	"runtime"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const handlers, requests, tooMany = 4, 6000, 1000

func countGoroutines(dump []byte) int {
	return bytes.Count(dump[:runtime.Stack(dump, true)], []byte("\ngoroutine ")) // CULPRIT
}

func main() {
	work.Main("count with runtime.NumGoroutine", func(fixed bool) uint64 {
		return work.Sum(handlers, func(handler uint64) (sum uint64) {
			dump := make([]byte, 1<<16)
			for i := range uint64(requests) {
				if fixed && runtime.NumGoroutine() < tooMany || !fixed && countGoroutines(dump) < tooMany {
					sum += work.Mix(handler*requests+i, 10_000)
				}
			}
			return sum
		})
	})
}
