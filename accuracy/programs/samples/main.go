//go:build cgo

// Command samples filters sound through a C library, one sample in each call.
package main

/*
#include <stdint.h>

static uint64_t filter(uint64_t sample) { return sample * 2654435761u >> 7; }

static uint64_t filter_all(uint64_t first, uint64_t count) {
	uint64_t sum = 0;
	for (uint64_t i = 0; i < count; i++) sum += filter(first + i);
	return sum;
}
*/
import "C"

import "github.com/schedtax/schedtax/accuracy/internal/work"

const (
	blocks    = 30_000
	blockSize = 1000
)

func main() {
	work.Main("filter a block in each call", func(fixed bool) (sum uint64) {
		for block := range uint64(blocks) {
			sum += work.Mix(block, 6000)
			if fixed {
				sum += uint64(C.filter_all(C.uint64_t(block*blockSize), blockSize))
				continue
			}
			for i := range uint64(blockSize) {
				sum += uint64(C.filter(C.uint64_t(block*blockSize + i))) // CULPRIT
			}
		}
		return sum
	})
}
