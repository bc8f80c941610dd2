// Package seeded runs randomized tests that can be repeated by their seed.
package seeded

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"
)

var (
	stress    = flag.Duration("stress", 0, "run each seeded test for this long, instead of a fixed number of seeds")
	firstSeed = flag.Uint64("seed", 0, "the seed that each seeded test begins with")
)

// Run calls trial with each of count seeds, or with ever new ones for as long
// as the -stress flag says. It stops at the first failure and names its seed.
func Run(t *testing.T, count uint64, trial func(t *testing.T, rng *rand.Rand)) {
	t.Helper()
	seed := *firstSeed
	deadline := time.Now().Add(*stress)
	defer func() {
		if t.Failed() {
			t.Logf("repeat with -seed %d", seed)
		} else {
			t.Logf("%d seeds passed", seed-*firstSeed)
		}
	}()
	for ; seed < *firstSeed+count || time.Now().Before(deadline); seed++ {
		trial(t, rand.New(rand.NewPCG(seed, 0)))
		if t.Failed() {
			return
		}
	}
}

// Jitter now and then yields or sleeps, to vary how goroutines interleave. Use
// it under testing/synctest, where sleeping takes no real time.
func Jitter(rng *rand.Rand) {
	switch rng.IntN(64) {
	case 0:
		time.Sleep(time.Duration(rng.IntN(2000)) * time.Microsecond)
	case 1, 2:
		runtime.Gosched()
	}
}

// Fork returns a new generator, seeded from rng, for another goroutine.
func Fork(rng *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(rng.Uint64(), 0)) }
