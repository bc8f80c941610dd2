// Command directory keeps two million linked entries, which every collection has to follow.
package main

import (
	"math/rand/v2"
	"runtime"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const (
	entries = 2_000_000
	lookups = 60_000
)

type linkedEntry struct {
	parent, sibling *linkedEntry
	id              uint64
}

type indexedEntry struct {
	parent, sibling int32
	id              uint64
}

func linked(random *rand.Rand) (parentOf func(i uint64) uint64) {
	all := []*linkedEntry{{}}
	for i := 1; i < entries; i++ {
		parent := all[random.IntN(i)]
		sibling := all[random.IntN(i)]
		all = append(all, &linkedEntry{parent, sibling, uint64(i)}) // CULPRIT
	}
	return func(i uint64) uint64 { return all[i].parent.id }
}

func indexed(random *rand.Rand) (parentOf func(i uint64) uint64) {
	all := []indexedEntry{{}}
	for i := 1; i < entries; i++ {
		parent := random.IntN(i)
		sibling := random.IntN(i)
		all = append(all, indexedEntry{int32(parent), int32(sibling), uint64(i)})
	}
	return func(i uint64) uint64 { return all[all[i].parent].id }
}

func main() {
	work.Main("refer to entries by index", func(fixed bool) uint64 {
		parentOf := work.If(fixed, indexed, linked)(rand.New(rand.NewPCG(1, 2)))
		return work.Load(runtime.GOMAXPROCS(0), lookups, func(_ int, i uint64) uint64 {
			reply := make([]byte, 30_000+i%2)
			return work.Mix(parentOf(i+1), 8000) + uint64(len(reply))
		})
	})
}
