package exectrace

import (
	"maps"
	"math/rand/v2"
	"testing"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/seeded"
)

func TestRosterBehavesAsAMap(t *testing.T) {
	seeded.Run(t, 20, func(t *testing.T, rng *rand.Rand) {
		r, model := newRoster(), map[trace.GoID]*goroutine{}
		for range 3000 {
			id := trace.GoID(rng.IntN(2000) << rng.IntN(9))
			switch g := r.find(id); {
			case g != model[id]:
				t.Fatalf("find(%d) = %p, want %p", id, g, model[id])
			case g == nil:
				model[id] = r.add(id)
				equal(t, "a new goroutine's running time", model[id].ran, 0)
			default:
				g.ran = 1
				r.remove(g)
				delete(model, id)
			}
		}
		all := map[trace.GoID]*goroutine{}
		for g := range r.all() {
			all[g.id] = g
		}
		if !maps.Equal(all, model) || r.size != len(model) {
			t.Errorf("the roster yields %d of %d goroutines, want %d", len(all), r.size, len(model))
		}
	})
}

func TestEdgesThatShareASlotAreKeptApart(t *testing.T) {
	tracker := newTracker(NewReader())
	edges := []Edge{{At: &Stack{serial: 1}}, {At: &Stack{serial: 1 + cacheSlots}}}
	for _, i := range []int{0, 1, 1, 0, 1} {
		tracker.count(&edges[i])
	}
	counted := tracker.summary.Edges
	equal(t, "counts", [2]int64{counted[edges[0]].Count, counted[edges[1]].Count}, [2]int64{2, 3})
}
