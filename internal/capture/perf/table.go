package perf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"sort"
	"unique"

	"github.com/schedtax/schedtax/internal/callstack"
)

// A table is the runtime's table of functions, as Go 1.20 and later lay it out.
// Package debug/gosym reads it too, but gives neither inlined calls nor frame sizes.
type table struct {
	memory                                 image
	names, units, files, values, functions []byte
	count, text, step                      uint64
	// inlining is the address from which the functions' lists of inlined calls count.
	inlining uint64
	// bssStart and bssEnd bound the variables that start as zero and hold pointers.
	bssStart, bssEnd uint64
	// named holds the frames of recent addresses. Finding them is the most expensive part of taking a sample.
	named map[uint64][]callstack.Frame
}

// These bound the work that a damaged table can cause.
const (
	maxCandidates = 16
	maxNameLength = 4096
	maxValuesSize = 1 << 20
	// maxNamed bounds the memory of table.named.
	maxNamed = 20_000
)

// findTable looks for the runtime's description of its module, which starts with
// pointers to the table and to its names.
func findTable(memory image) *table {
	const magic = 0xfffffff1
	candidates := 0
	for _, s := range memory {
		for module := tail(s.data, -s.Vaddr%8); s.Flags&elf.PF_W != 0 && len(module) > 0; module = tail(module, 8) {
			header := memory.at(word(module, 0))
			if half(header, 0) != magic || word(module, 1) != word(module, 0)+word(header, 4) {
				continue
			}
			candidates++
			if candidates > maxCandidates {
				return nil
			}
			part := func(i uint64) []byte { return tail(header, word(header, i)) }
			t := &table{
				memory: memory, names: part(4), units: part(5), files: part(6), values: part(7), functions: part(8),
				count: min(word(header, 1), uint64(len(part(8))/8)), step: half(header, 1) >> 16 & 0xff,
				text: word(module, 22), bssStart: word(module, 28), bssEnd: word(module, 29),
			}
			// Releases move this field, so each likely one is tried.
			for field := uint64(37); field < 50; field++ {
				t.inlining = word(module, field)
				if t.inliningFits() {
					return t
				}
			}
		}
	}
	return nil
}

// inliningFits reports whether the first inlined call of many functions has a name, and a place inside its function.
func (t *table) inliningFits() bool {
	checked := 0
	for i := uint64(0); i < min(t.count, maxNamed) && checked < 100; i++ {
		f := t.function(i)
		if calls, has := t.inlined(f); has {
			name := half(calls, 1)
			checked++
			if calls == nil || half(calls, 3) == 0 || name > 0 &&
				!bytes.HasPrefix(tail(t.names, name-1), []byte{0}) || half(calls, 2) >= f.end-f.entry {
				return false
			}
		}
	}
	return true
}

// A function is one entry of the table.
type function struct {
	entry, end uint64
	fields     []byte
}

// The positions of a function's 32-bit fields.
const (
	nameField      = 1
	frameSizeField = 4
	fileField      = 5
	lineField      = 6
	tablesField    = 7
	unitField      = 8
	flagsField     = 10
	fixedFields    = 11
)

func (t *table) function(i uint64) *function {
	return &function{t.text + half(t.functions, 2*i), t.text + half(t.functions, 2*i+2),
		tail(t.functions, half(t.functions, 2*i+1))}
}

// find returns the function that holds an address, or nil.
func (t *table) find(pc uint64) *function {
	i := uint64(sort.Search(int(t.count), func(i int) bool { return t.function(uint64(i)).end > pc }))
	if i == t.count || pc < t.text {
		return nil
	}
	return t.function(i)
}

// lookup returns the first function of a name, or nil.
func (t *table) lookup(name string) *function {
	whole := []byte(name + "\x00")
	for i := range t.count {
		if f := t.function(i); bytes.HasPrefix(tail(t.names, half(f.fields, nameField)), whole) {
			return f
		}
	}
	return nil
}

// switchesStacks reports whether the function sets the stack pointer in ways that its frame size does not follow.
func (f *function) switchesStacks() bool { return half(f.fields, flagsField)>>8&2 != 0 }

func (t *table) inlined(f *function) (calls []byte, has bool) {
	const position, none = 3, 1<<32 - 1
	offset := half(f.fields, fixedFields+half(f.fields, tablesField)+position)
	if half(f.fields, flagsField)>>24 <= position || offset == none {
		return nil, false
	}
	return t.memory.at(t.inlining + offset), true
}

// value returns what one of a function's tables says of an address, or -1.
func (t *table) value(f *function, field, pc uint64) int64 {
	values := tail(t.values, half(f.fields, field))
	changes := bytes.NewReader(values[:min(len(values), maxValuesSize)])
	for value, end := int64(-1), f.entry; half(f.fields, field) != 0; {
		change, _ := binary.ReadVarint(changes)
		length, err := binary.ReadUvarint(changes)
		if err != nil || change == 0 && end > f.entry {
			break
		}
		value += change
		end += length * t.step
		if pc < end {
			return value
		}
	}
	return -1
}

// frames returns the calls at an address, the innermost first, or nil if it is not in Go code.
// The caller must not change them.
func (t *table) frames(pc uint64) []callstack.Frame {
	frames, known := t.named[pc]
	if !known {
		if t.named == nil || len(t.named) >= maxNamed {
			t.named = map[uint64][]callstack.Frame{}
		}
		frames = t.findFrames(pc)
		t.named[pc] = frames
	}
	return frames
}

func (t *table) findFrames(pc uint64) (frames []callstack.Frame) {
	const inlinedTable, callSize, maxDepth = 2, 16, 100
	for f := t.find(pc); f != nil && len(frames) < maxDepth; {
		file := half(t.units, half(f.fields, unitField)+uint64(t.value(f, fileField, pc)))
		frame := callstack.Frame{
			Func: t.name(half(f.fields, nameField)), File: text(t.files, file),
			Line: int(max(t.value(f, lineField, pc), 0)),
		}
		calls, has := t.inlined(f)
		index := t.value(f, fixedFields+inlinedTable, pc)
		if !has || half(f.fields, tablesField) <= inlinedTable || index < 0 {
			return append(frames, frame)
		}
		call := tail(calls, uint64(index)*callSize)
		frame.Func = t.name(half(call, 1))
		pc = f.entry + half(call, 2)
		frames = append(frames, frame)
	}
	return frames
}

func (t *table) name(offset uint64) string { return callstack.Canonical(text(t.names, offset)) }

func text(b []byte, offset uint64) string {
	b = tail(b, offset)
	b, _, _ = bytes.Cut(b[:min(len(b), maxNameLength)], []byte{0})
	return unique.Make(string(b)).Value() // many addresses share each name
}
