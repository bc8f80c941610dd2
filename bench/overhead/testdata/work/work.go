// Package work stands in for an application's own work.
package work

// Mix scrambles x, at a cost that grows with rounds.
func Mix(x uint64, rounds int) uint64 {
	x |= 1 << 63
	for ; rounds > 0; rounds-- {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}
