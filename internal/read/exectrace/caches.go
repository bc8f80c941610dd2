package exectrace

import "github.com/schedtax/schedtax/internal/read/traceevent"

// This file keeps Go maps off the path of an ordinary event: their hashing
// would cost more than decoding the event does.

// stack interns a generation's stack, once.
func (t *tracker) stack(raw *traceevent.Stack) *Stack {
	if raw == nil {
		return nil
	}
	stack, known := raw.Memo.(*Stack)
	if !known {
		stack = t.reader.intern(raw.Frames())
		raw.Memo = stack
	}
	return stack
}

const cacheSlots = 1024

// slotOf spreads pairs of stacks over a cache.
func slotOf(a, b *Stack, salt uint32) uint32 {
	if a != nil {
		salt += a.serial * 37
	}
	if b != nil {
		salt += b.serial * 211
	}
	return salt % cacheSlots
}

type cachedEdge struct {
	edge  Edge
	stats *Stats
}

// count records one event on an edge.
func (t *tracker) count(edge *Edge) *Stats {
	salt := uint32(edge.Kind)
	if edge.Family != nil {
		salt += edge.Family.serial * 7
	}
	c := &t.edges[slotOf(edge.At, edge.By, salt)]
	if c.stats == nil || !c.edge.equals(edge) {
		c.edge, c.stats = *edge, t.stats(*edge)
	}
	c.stats.Count++
	return c.stats
}

// equals is ==, without the call that a struct with padding needs.
func (e *Edge) equals(other *Edge) bool {
	return e.At == other.At && e.By == other.By && e.Family == other.Family && e.ByFamily == other.ByFamily &&
		e.Kind == other.Kind && e.Op == other.Op
}

// A spawn is one way of starting goroutines.
type spawn struct {
	entry, at *Stack
	callback  bool
	family    *Family
	census    *Census
}

func (t *tracker) spawn(entry, at *Stack, callback bool, parent *Family) *spawn {
	s := &t.spawns[slotOf(entry, at, 0)]
	if s.entry != entry || s.at != at || s.callback != callback {
		family := t.reader.family(familyKey{entry.Frames.Root().Func, at, callback}, parent)
		*s = spawn{entry, at, callback, family, t.census(family)}
	}
	return s
}
