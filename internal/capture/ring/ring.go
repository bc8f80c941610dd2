// Package ring reads the records that a captured program writes to a shared
// file. The program maps the file before any of its own code runs, and keeps no
// descriptor, so nothing that it closes or opens can be written to by mistake.
// What it has written also outlives a crash.
//
// The file is 64-bit words. Writers reserve room by moving the head, fill it,
// and last store its first word: the length in bytes, then eight bits of kind.
package ring

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// The layout, which the probe and the agent repeat.
const (
	lostWord    = 1
	tailWord    = 16
	settingWord = 24
	headerWords = 1 << 15
	ringWords   = 1 << 20
)

// A Ring is the reading end.
type Ring struct {
	memory mmap.MMap
	words  []uint64
	record []byte
}

// Create makes the file, with a setting for the writer to read.
func Create(name, setting string) (*Ring, error) {
	if len(setting) >= 8*(headerWords-settingWord) {
		return nil, errors.New("the build has too many modules for schedtax to list; use 'schedtax attach'")
	}
	// Every byte is written, since a full disk would kill the program that first touched a hole.
	content := make([]byte, 8*(headerWords+ringWords))
	copy(content[8*settingWord:], setting)
	if err := os.WriteFile(name, content, 0o600); err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with room", err)
	}
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	memory, err := mmap.Map(file, mmap.RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("mapping %s: %w; set TMPDIR to a local folder", name, err)
	}
	return &Ring{memory: memory, words: unsafe.Slice((*uint64)(unsafe.Pointer(&memory[0])), len(memory)/8)}, nil
}

// Drain visits the records that are ready. Their bytes are valid only during the call.
func (r *Ring) Drain(visit func(kind byte, record []byte)) {
	word := func(i uint64) *uint64 { return &r.words[headerWords+i%ringWords] }
	for tail, limit := r.words[tailWord], r.words[tailWord]+ringWords; tail < limit; atomic.StoreUint64(&r.words[tailWord], tail) {
		first := atomic.SwapUint64(word(tail), 0)
		length := first >> 8
		if first == 0 || length > 8*ringWords {
			return
		}
		r.record = r.record[:0]
		for tail++; uint64(len(r.record)) < length; tail++ {
			r.record, *word(tail) = binary.NativeEndian.AppendUint64(r.record, *word(tail)), 0
		}
		visit(byte(first), r.record[:length])
	}
}

// Lost returns how many records found the ring full.
func (r *Ring) Lost() uint64 { return atomic.LoadUint64(&r.words[lostWord]) }

// Close unmaps the file.
func (r *Ring) Close() error { return r.memory.Unmap() }
