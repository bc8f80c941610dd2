package evidence

// A Table holds one row for each key, in the order in which the keys were first
// seen. That order makes every result the same on each reading. The zero Table is empty.
type Table[K comparable, Row any] struct {
	Rows  []Row
	index map[K]int
}

// Row returns the row of a key, and adds the given one if there is none.
// The pointer is valid until the next call.
func (t *Table[K, Row]) Row(key K, initial Row) *Row {
	i, ok := t.index[key]
	if !ok {
		if t.index == nil {
			t.index = map[K]int{}
		}
		i = len(t.Rows)
		t.index[key] = i
		t.Rows = append(t.Rows, initial)
	}
	return &t.Rows[i]
}
