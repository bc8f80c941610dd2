// Package levers measures each entry of internal/rules/levers.json: the same
// work, with and without the change that the entry advises.
package levers

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/schedtax/schedtax/bench/internal/cputime"
)

const callers = 32

// A proof sets a library up, with the lever pulled or not, and returns one caller's work.
type proof func(b *testing.B, pulled bool) (work func(caller int) error)

// proofs are named after their lever, and then their library if there are several.
var proofs = map[string]proof{
	"grpc-stream-workers":          streamWorkers,
	"sql-context":                  sqlContext,
	"cancellable-context/puddle":   puddleContext,
	"sql-pool-size":                sqlPoolSize,
	"store-transactions/badger":    badgerTransactions,
	"store-transactions/bbolt":     boltTransactions,
	"store-transactions/goleveldb": levelBatches,
	"logger-mutex/log":             bufferedLog,
	"logger-mutex/slog":            bufferedSlog,
	"shared-random":                sharedRandom,
}

func TestEveryLeverHasAProof(t *testing.T) {
	var levers []struct{ Name string }
	text, err := os.ReadFile("../../internal/rules/levers.json")
	must(t, err)
	must(t, json.Unmarshal(text, &levers))
	proved := map[string]bool{}
	for name := range proofs {
		lever, _, _ := strings.Cut(name, "/")
		proved[lever] = true
	}
	for _, lever := range levers {
		if !proved[lever.Name] {
			t.Errorf("%s has no benchmark", lever.Name)
		}
	}
}

// BenchmarkLevers alternates the two sides, and reports the ratio of with to without.
func BenchmarkLevers(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(proofs)) {
		b.Run(name, func(b *testing.B) {
			sides := [2]func(int) error{proofs[name](b, false), proofs[name](b, true)}
			var cpu, wall [2]time.Duration
			for round := 0; b.Loop(); round++ {
				for _, side := range []int{round % 2, 1 - round%2} {
					began := time.Now()
					cpu[side] += cputime.Of(b, func() { together(b, sides[side]) })
					wall[side] += time.Since(began)
				}
			}
			b.ReportMetric(cpu[1].Seconds()/cpu[0].Seconds(), "cpu-ratio")
			b.ReportMetric(wall[1].Seconds()/wall[0].Seconds(), "wall-ratio")
		})
	}
}

func together(b *testing.B, work func(caller int) error) {
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			if err := work(caller); err != nil {
				b.Error(err)
			}
		})
	}
	wg.Wait()
}

// repeat makes a caller's work of n calls.
func repeat(n int, call func() error) func(int) error {
	return func(int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = call()
		}
		return err
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
