// Package ring reads the records that a captured program writes to a shared
// file. The program maps the file before any of its own code runs, and keeps no
// descriptor, so nothing that it closes or opens can be written to by mistake.
// What it has written also outlives a crash.
//
// The file is 64-bit words. Writers reserve room by moving the head, fill it,
// and last store its first word: the length in bytes, then eight bits of kind.
package ring

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// The layout of the header, which the probe and the agent repeat. The head and
// the tail have a cache line each, since different processes write them.
const (
	lostWord    = 1
	sizeWord    = 2
	tickWord    = 3
	headWord    = 8
	tailWord    = 16
	settingWord = 24
	headerWords = 1 << 15

	wordBytes = 8
)

// A Config is what the writer is told through the ring's header.
type Config struct {
	// Bytes is the room for records. It is rounded up to a power of two.
	Bytes int
	// Setting is text whose meaning is up to the writer.
	Setting string
	// Tick is the period of the kernel's clock interrupt, or zero if that does not matter.
	Tick time.Duration
}

// A Ring is the reading end.
type Ring struct {
	memory       mmap.MMap
	header, data []uint64
	record       []byte
}

// Create makes the file and maps it.
func Create(name string, config Config) (*Ring, error) {
	if len(config.Setting) >= wordBytes*(headerWords-settingWord) {
		return nil, errors.New("the build has too many modules for schedtax to list; use 'schedtax attach'")
	}
	dataWords := 1 << bits.Len(uint(config.Bytes-1)/wordBytes)
	// Every byte is written, since a full disk would kill the program that first touched a hole.
	content := make([]byte, wordBytes*(headerWords+dataWords))
	copy(content[wordBytes*settingWord:], config.Setting)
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
	words := unsafe.Slice((*uint64)(unsafe.Pointer(&memory[0])), len(memory)/wordBytes)
	words[sizeWord] = uint64(dataWords)
	words[tickWord] = uint64(config.Tick)
	return &Ring{memory: memory, header: words[:headerWords], data: words[headerWords:]}, nil
}

// Drain visits the records that are ready. Their bytes are valid only during the call.
// It stops after one ring's worth, so that a fast writer cannot keep it for ever.
func (r *Ring) Drain(visit func(kind byte, record []byte)) {
	size := uint64(len(r.data))
	tail := r.header[tailWord]
	for limit := tail + size; tail < limit; {
		first := atomic.SwapUint64(&r.data[tail%size], 0)
		length := first >> 8
		if first == 0 || length > wordBytes*(size-1) {
			return
		}
		words := (length + wordBytes - 1) / wordBytes
		start := (tail + 1) % size
		beforeEnd := min(words, size-start)
		r.record = r.record[:0]
		r.take(r.data[start : start+beforeEnd])
		r.take(r.data[:words-beforeEnd])
		tail += 1 + words
		atomic.StoreUint64(&r.header[tailWord], tail)
		visit(byte(first), r.record[:length])
	}
}

// take moves words to the record. It leaves zeros, since any of them may later be a record's first word.
func (r *Ring) take(words []uint64) {
	start := (*byte)(unsafe.Pointer(unsafe.SliceData(words)))
	r.record = append(r.record, unsafe.Slice(start, wordBytes*len(words))...)
	clear(words)
}

// Lost returns how many records found the ring full.
func (r *Ring) Lost() int64 { return int64(atomic.LoadUint64(&r.header[lostWord])) }

// Touched returns how many bytes of the file the writer has used. They count as its resident memory.
func (r *Ring) Touched() int64 {
	return wordBytes * int64(min(atomic.LoadUint64(&r.header[headWord]), uint64(len(r.data))))
}

// Close unmaps the file.
func (r *Ring) Close() error { return r.memory.Unmap() }
