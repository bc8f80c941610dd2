// Command ristretto writes through a Ristretto cache, and waits for each write so that the next read sees it.
package main

import (
	"github.com/dgraph-io/ristretto/v2"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const handlers, keys = 8, 50_000

func main() {
	work.Main("wait once for 200 writes", func(fixed bool) uint64 {
		cache := work.Must(ristretto.NewCache(&ristretto.Config[uint64, uint64]{NumCounters: 10 * keys, MaxCost: 1 << 30, BufferItems: 64}))
		defer cache.Close()
		return work.Load(handlers, 700_000, func(_ int, i uint64) uint64 {
			price := work.Mix(i, 150)
			cache.Set(i%keys, price, 1) // CULPRIT
			if !fixed || i/handlers%200 == 0 {
				cache.Wait() // CULPRIT
			}
			return price
		})
	})
}
