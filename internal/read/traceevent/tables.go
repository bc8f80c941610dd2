package traceevent

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
)

// A frame is an address, the ids of a function and a file, and a line.
const numbersInFrame = 4

// tables holds what a generation's records refer to.
type tables struct {
	strings byID[string]
	stacks  byID[*Stack]
	// encoded holds each stack's frames. Most are never decoded.
	encoded        [][]byte
	ticksPerSecond uint64
	samples        int
}

// addTable reads a batch that is no thread's.
func (t *tables) addTable(data []byte) error {
	f := fields{rest: data}
	switch {
	case f.nextIs(codeStrings):
		for f.nextIs(codeString) {
			id := f.number()
			t.strings.set(id, string(f.bytes(f.number())))
		}
	case f.nextIs(codeStacks):
		f.rest = slices.Clone(f.rest)
		for f.nextIs(codeStack) {
			t.addStack(&f)
		}
	case f.nextIs(codeSamples):
		for ; f.nextIs(codeSample); t.samples++ {
			f.skipNumbers(5)
		}
	default:
		t.addClocks(&f)
	}
	if f.broken || len(f.rest) > 0 {
		return fmt.Errorf("a batch of kind %d is garbled", data[0])
	}
	return nil
}

// addClocks reads the frequency, which up to Go 1.24 is alone in its batch.
func (t *tables) addClocks(f *fields) {
	f.nextIs(codeClocks)
	for {
		switch {
		case f.nextIs(codeFrequency):
			t.ticksPerSecond = f.number()
		case f.nextIs(codeClockReading):
			f.skipNumbers(4)
		default:
			return
		}
	}
}

func (t *tables) addStack(f *fields) {
	id, depth := f.number(), f.number()
	encoded := f.rest
	f.skipNumbers(min(depth, maxBatch) * numbersInFrame)
	encoded = encoded[:len(encoded)-len(f.rest)]
	t.encoded = append(t.encoded, encoded)
	t.stacks.set(id, &Stack{Frames: func() (frames callstack.Stack) {
		t.walk(encoded, func(frame callstack.Frame) { frames = append(frames, frame) })
		return frames
	}})
}

// walk visits a stack's frames, and reports whether all their strings were found.
func (t *tables) walk(encoded []byte, visit func(callstack.Frame)) bool {
	for f := (fields{rest: encoded}); len(f.rest) > 0; {
		f.number()
		function, hasFunction := t.strings.get(f.number())
		file, hasFile := t.strings.get(f.number())
		if !hasFunction || !hasFile {
			return false
		}
		visit(callstack.Frame{Func: function, File: file, Line: int(f.number())})
	}
	return true
}

// seal readies the tables for use. Without end marks, only a gap in them shows a cut between batches.
func (t *tables) seal() error {
	if t.ticksPerSecond == 0 {
		return errors.New("a generation lacks its clock's frequency")
	}
	t.strings.seal()
	t.stacks.seal()
	for _, encoded := range t.encoded {
		if !t.walk(encoded, func(callstack.Frame) {}) {
			return errors.New("a generation lacks some of its functions' names")
		}
	}
	return nil
}

// byID is a table in which id 0 is the zero value. The runtime counts from 1, with few gaps.
type byID[T any] struct {
	all map[uint64]T
	// first holds the values up to the first gap.
	first []T
}

func (b *byID[T]) set(id uint64, value T) {
	if b.all == nil {
		b.all = map[uint64]T{}
	}
	b.all[id] = value
}

func (b *byID[T]) seal() {
	b.first = make([]T, 1, len(b.all)+1)
	for value, ok := b.all[1]; ok; value, ok = b.all[uint64(len(b.first))] {
		b.first = append(b.first, value)
	}
}

func (b *byID[T]) get(id uint64) (T, bool) {
	if id < uint64(len(b.first)) {
		return b.first[id], true
	}
	value, ok := b.all[id]
	return value, ok
}
