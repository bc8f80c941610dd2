package traceevent

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// A cursor steps through one thread's records in one generation.
type cursor struct {
	thread *thread
	// code, ticks and args are the record that comes next.
	code  byte
	ticks uint64
	args  [maxNumbers - 1]uint64

	rest    []byte
	batches []batch
	buffer  []byte
}

// step decodes the next record, and reports whether there was one.
func (c *cursor) step(store *spool) (more bool, err error) {
	if len(c.rest) == 0 {
		if len(c.batches) == 0 {
			return false, nil
		}
		if c.rest, err = store.load(c.batches[0].content, &c.buffer); err != nil {
			return false, err
		}
		c.ticks, c.batches = c.batches[0].ticks, c.batches[1:]
	}
	data := c.rest
	c.code = data[0]
	count, at := int(numbersAfter[c.code]), 1
	if count == 0 {
		return false, fmt.Errorf("a record has the unknown code %d", c.code)
	}
	for i := range count {
		value, size := binary.Uvarint(data[at:])
		if size <= 0 {
			return false, errors.New("a record is garbled")
		}
		if at += size; i == 0 {
			c.ticks += value
		} else {
			c.args[i-1] = value
		}
	}
	c.rest = data[at:]
	return true, nil
}

// A place is a cursor's in the queue. With no pointer in it, the queue is cheap to shift.
type place struct {
	ticks  uint64
	cursor int
}

func byTicks(a, b place) int { return cmp.Compare(a.ticks, b.ticks) }

// replay merges a generation's threads. Clocks differ between CPUs, so the
// earliest record may depend on a later one: each step takes the earliest that can happen.
func (s *scheduler) replay(g *generation, store *spool) error {
	s.begin(g)
	cursors := make([]cursor, len(g.threads))
	var queue []place
	for i, id := range g.threads {
		cursors[i] = cursor{thread: s.thread(id), batches: g.batches[id]}
		if _, err := cursors[i].step(store); err != nil {
			return err
		}
		queue = append(queue, place{cursors[i].ticks, i})
	}
	slices.SortStableFunc(queue, byTicks)
	for len(queue) > 0 && s.err == nil {
		i := 0
		for !s.apply(&cursors[queue[i].cursor]) {
			if i++; i == len(queue) {
				return errors.New("its events contradict each other")
			}
		}
		c := &cursors[queue[i].cursor]
		switch more, err := c.step(store); {
		case err != nil:
			return err
		case more:
			requeue(queue, i, c.ticks)
		default:
			queue = slices.Delete(queue, i, i+1)
		}
	}
	s.end()
	return s.err
}

// requeue moves the place at i to where its new time belongs.
func requeue(queue []place, i int, ticks uint64) {
	moved := place{ticks, queue[i].cursor}
	for ; i+1 < len(queue) && queue[i+1].ticks < ticks; i++ {
		queue[i] = queue[i+1]
	}
	for ; i > 0 && queue[i-1].ticks > ticks; i-- {
		queue[i] = queue[i-1]
	}
	queue[i] = moved
}
