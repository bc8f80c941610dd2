//go:build cgo

// Command codec spends nearly all of its time in C, in calls that each do plenty.
package main

/*
#include <stdint.h>

static uint64_t encode(uint64_t first, uint64_t count) {
	uint64_t sum = 0;
	for (uint64_t x = first; x < first + count; x++) {
		uint64_t state = x | 1ull << 63;
		for (int round = 0; round < 20000000; round++) {
			state ^= state << 13;
			state ^= state >> 7;
			state ^= state << 17;
		}
		sum += state;
	}
	return sum;
}
*/
import "C"

import "github.com/schedtax/schedtax/accuracy/internal/work"

const frames = 40

func main() {
	work.Main("encode ten frames in each call", func(fixed bool) (sum uint64) {
		step := work.If[uint64](fixed, 10, 1)
		for frame := uint64(0); frame < frames; frame += step {
			sum += uint64(C.encode(C.uint64_t(frame), C.uint64_t(step)))
		}
		return sum
	})
}
