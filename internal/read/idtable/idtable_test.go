package idtable

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/schedtax/schedtax/internal/seeded"
)

func TestTableBehavesAsAMap(t *testing.T) {
	seeded.Run(t, 20, func(t *testing.T, rng *rand.Rand) {
		var table Table[int64]
		model := map[int64]*int64{}
		for range 3000 {
			id := int64(rng.IntN(2000)-10) << rng.IntN(9)
			switch record := table.Find(id); {
			case record != model[id]:
				t.Fatalf("Find(%d) = %p, want %p", id, record, model[id])
			case record == nil:
				if model[id] = table.Add(id); *model[id] != 0 {
					t.Fatalf("a new record holds %d", *model[id])
				}
				*model[id] = id
			default:
				table.Remove(id)
				delete(model, id)
			}
		}
		all := map[int64]*int64{}
		for record := range table.All() {
			all[*record] = record
		}
		if !maps.Equal(all, model) || table.Len() != len(model) {
			t.Errorf("the table yields %d of %d records, want %d", len(all), table.Len(), len(model))
		}
		if table.Clear(); table.Len() != 0 {
			t.Errorf("%d records outlive Clear", table.Len())
		}
	})
}
