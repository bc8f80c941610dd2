// Command limits reads its settings under one read lock for every item. Nobody ever waits for the lock.
package main

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const items = 25_000_000 // for each worker

type settings struct{ limit uint64 }

var (
	mu       sync.RWMutex
	guarded  = &settings{limit: 1000}
	snapshot atomic.Pointer[settings]
)

func lockedLimit() uint64 {
	mu.RLock()         // CULPRIT
	defer mu.RUnlock() // CULPRIT
	return guarded.limit
}

func main() {
	work.Main("read the settings through an atomic pointer", func(fixed bool) uint64 {
		snapshot.Store(guarded)
		limit := work.If(fixed, func() uint64 { return snapshot.Load().limit }, lockedLimit)
		return work.Sum(max(runtime.GOMAXPROCS(0), 2), func(uint64) (sum uint64) {
			for i := range uint64(items) {
				sum += work.Mix(i, 4) % limit()
			}
			return sum
		})
	})
}
