// Package idtable maps goroutine ids to records, at a fraction of a Go map's
// cost.
package idtable

import (
	"iter"
	"math/rand/v2"
)

// A Table holds one record for each id. The zero value is empty.
type Table[T any] struct {
	buckets []*entry[T]
	size    int
	spare   *entry[T]
}

type entry[T any] struct {
	id     int64
	next   *entry[T]
	record T
}

const firstBuckets = 256

// Len returns the number of records.
func (t *Table[T]) Len() int { return t.size }

// scatter is odd and unforeseeable, so that no file can put all its ids in one bucket.
var scatter = rand.Uint64() | 1

// bucket keeps neighbouring ids together, for the cache's sake.
func (t *Table[T]) bucket(id int64) **entry[T] {
	offset := uint64(id) / firstBuckets * scatter >> 32
	return &t.buckets[(uint64(id)+offset)&uint64(len(t.buckets)-1)]
}

// Find returns the record of an id, or nil.
func (t *Table[T]) Find(id int64) *T {
	if t.size == 0 {
		return nil
	}
	for e := *t.bucket(id); e != nil; e = e.next {
		if e.id == id {
			return &e.record
		}
	}
	return nil
}

// Add returns a blank record for an id that has none. It may reuse a removed one's memory.
func (t *Table[T]) Add(id int64) *T {
	if t.size++; t.size > len(t.buckets) {
		t.grow()
	}
	e := t.spare
	if e == nil {
		e = new(entry[T])
	} else {
		t.spare = e.next
		*e = entry[T]{}
	}
	e.id = id
	t.link(e)
	return &e.record
}

func (t *Table[T]) grow() {
	old := *t
	t.buckets = make([]*entry[T], max(4*len(old.buckets), firstBuckets))
	for e := range old.entries {
		t.link(e)
	}
}

func (t *Table[T]) link(e *entry[T]) {
	head := t.bucket(e.id)
	e.next, *head = *head, e
}

// Remove drops the record of an id that has one. It stays readable until the next Add.
func (t *Table[T]) Remove(id int64) {
	link := t.bucket(id)
	for (*link).id != id {
		link = &(*link).next
	}
	e := *link
	*link, e.next, t.spare = e.next, t.spare, e
	t.size--
}

// Clear removes every record, and keeps the memory.
func (t *Table[T]) Clear() {
	for e := range t.entries {
		t.Remove(e.id)
	}
}

// All yields each record, in no fixed order.
func (t *Table[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		t.entries(func(e *entry[T]) bool { return yield(&e.record) })
	}
}

// entries yields each entry, which the caller may relink.
func (t *Table[T]) entries(yield func(*entry[T]) bool) {
	for _, e := range t.buckets {
		for e != nil {
			next := e.next
			if !yield(e) {
				return
			}
			e = next
		}
	}
}
