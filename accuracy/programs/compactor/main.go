// Command compactor merges segments in the background, and yields after each key to be polite.
package main

import (
	"runtime"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const keys = 2_500_000 // per segment

func main() {
	work.Main("do not yield", func(fixed bool) uint64 {
		return work.Sum(2, func(segment uint64) (sum uint64) {
			for key := range uint64(keys) {
				sum += work.Mix(segment*keys+key, 60)
				if !fixed {
					runtime.Gosched() // CULPRIT
				}
			}
			return sum
		})
	})
}
