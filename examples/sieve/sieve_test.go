package main

import (
	"io"
	"math/big"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedtax/schedtax/examples/internal/timing"
)

func primesUpTo(limit uint32) (primes []uint32) {
	for n := range limit + 1 {
		if big.NewInt(int64(n)).ProbablyPrime(0) { // exact below 2^64
			primes = append(primes, n)
		}
	}
	return primes
}

func TestEveryVariantFindsThePrimesAndLeavesNoGoroutine(t *testing.T) {
	all := primesUpTo(10_000)
	fullStage := all[primesPerStage-1]
	limits := []uint32{2, 3, 4, 100, fullStage, all[primesPerStage], batchSize + 1, batchSize + 2, all[2*primesPerStage]}
	for _, v := range variants {
		for _, limit := range limits {
			synctest.Test(t, func(t *testing.T) { // fails if a goroutine stays blocked
				if got, want := v.Run(limit), primesUpTo(limit); !slices.Equal(got, want) {
					t.Errorf("%s up to %d: got %d primes, want %d", v.Name, limit, len(got), len(want))
				}
			})
		}
	}
}

func TestRepeatsChangeOnlyTheTimings(t *testing.T) {
	for _, atLeast := range []time.Duration{0, 20 * time.Millisecond} {
		var stdout, stderr strings.Builder
		if err := run(t.Context(), []string{"-limit", "30", "-for", atLeast.String()}, &stdout, &stderr); err != nil {
			t.Fatal(err)
		}
		if want := "primes up to 30: count 10, largest 29, sum 129\n"; stdout.String() != want {
			t.Errorf("printed %q, want %q", stdout.String(), want)
		}
		figures, err := timing.Parse(stderr.String())
		if err != nil {
			t.Fatal(err)
		}
		if figures[timing.Wall] < atLeast.Seconds() || atLeast == 0 && figures["passes"] != 1 {
			t.Errorf("-for %v gave %v", atLeast, figures)
		}
	}
}

func TestLimitOutOfRangeIsRefused(t *testing.T) {
	for _, limit := range []string{"-5", "1", "1000001"} {
		err := run(t.Context(), []string{"-limit", limit}, io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), "must be from 2 to") {
			t.Errorf("-limit %s gave %v", limit, err)
		}
	}
}
