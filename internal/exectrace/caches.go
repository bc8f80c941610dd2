package exectrace

import (
	"iter"

	"golang.org/x/exp/trace"
)

// This file keeps Go maps off the path of an ordinary event: their hashing
// would cost half as much again as decoding the event does.

// A roster holds the living goroutines. Ids are handed out in sequence, so
// their low bits spread them evenly over the buckets.
type roster struct {
	buckets []*goroutine
	size    int
	spare   *goroutine
}

const firstBuckets = 256

func newRoster() roster { return roster{buckets: make([]*goroutine, firstBuckets)} }

func (r *roster) bucket(id trace.GoID) **goroutine { return &r.buckets[int(id)&(len(r.buckets)-1)] }

// find returns the goroutine with an id, or nil.
func (r *roster) find(id trace.GoID) *goroutine {
	g := *r.bucket(id)
	for g != nil && g.id != id {
		g = g.next
	}
	return g
}

// add returns a blank goroutine, which may be one that was removed.
func (r *roster) add(id trace.GoID) *goroutine {
	if r.size++; r.size > len(r.buckets) {
		old := *r
		r.buckets = make([]*goroutine, 4*len(old.buckets))
		for g := range old.all() {
			r.link(g)
		}
	}
	g := r.spare
	if g == nil {
		g = new(goroutine)
	} else {
		r.spare = g.next
		*g = goroutine{}
	}
	g.id = id
	r.link(g)
	return g
}

func (r *roster) link(g *goroutine) {
	head := r.bucket(g.id)
	g.next, *head = *head, g
}

func (r *roster) remove(g *goroutine) {
	link := r.bucket(g.id)
	for *link != g {
		link = &(*link).next
	}
	*link, g.next, r.spare = g.next, r.spare, g
	r.size--
}

func (r *roster) clear() {
	for g := range r.all() {
		r.remove(g)
	}
}

// all yields each goroutine, which the caller may remove.
func (r *roster) all() iter.Seq[*goroutine] {
	return func(yield func(*goroutine) bool) {
		for _, g := range r.buckets {
			for g != nil {
				next := g.next
				if !yield(g) {
					return
				}
				g = next
			}
		}
	}
}

// A handle is a stack of the present generation. Programs loop, so it
// remembers the stacks that last came after it.
type handle struct {
	key   trace.Stack
	stack *Stack
	after [4]*handle
}

func (t *tracker) stack(key trace.Stack) *Stack {
	if key == trace.NoStack {
		return nil
	}
	after := &t.lastHandle.after
	for _, h := range after {
		if h != nil && h.key == key {
			t.lastHandle = h
			return h.stack
		}
	}
	h := t.handles[key]
	if h == nil {
		h = &handle{key: key, stack: t.reader.intern(key)}
		t.handles[key] = h
	}
	copy(after[1:], after[:])
	after[0], t.lastHandle = h, h
	return h.stack
}

// forgetHandles lets go of a generation's tables, which every key keeps alive.
func (t *tracker) forgetHandles() {
	clear(t.handles)
	t.lastHandle = new(handle)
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
