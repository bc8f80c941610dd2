package exectrace

import "testing"

func TestEdgesThatShareASlotAreKeptApart(t *testing.T) {
	tracker := newTracker(NewReader())
	edges := []Edge{{At: &Stack{serial: 1}}, {At: &Stack{serial: 1 + cacheSlots}}}
	for _, i := range []int{0, 1, 1, 0, 1} {
		tracker.count(&edges[i])
	}
	counted := tracker.summary.Edges
	equal(t, "counts", [2]int64{counted[edges[0]].Count, counted[edges[1]].Count}, [2]int64{2, 3})
}
