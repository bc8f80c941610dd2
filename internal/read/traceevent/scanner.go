package traceevent

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// These bound the memory that one generation takes. Go stops at 10,000 threads
// unless told otherwise, and a busy second has thousands of batches and stacks.
const (
	maxThreads = 100_000
	maxEntries = 2_000_000
)

var errCut = errors.New("its last generation is unfinished")

// A generation is a part of a trace that can be decoded by itself. Its tables come last.
type generation struct {
	number uint64
	tables
	// batches holds each thread's, in order, and threads the order in which they first came.
	batches map[ThreadID][]batch
	threads []ThreadID
	// batchCount counts those of the tables too.
	batchCount int
}

// A batch is a run of one thread's records.
type batch struct {
	ticks uint64
	content
}

// A scanner splits a trace into generations.
type scanner struct {
	in          *bufio.Reader
	hasEndMarks bool
	store       *spool
}

type batchHeader struct {
	generation, ticks uint64
	thread            ThreadID
	experimental      bool
	// length is the header's own, and size that of what follows.
	length, size int
}

// nextGeneration returns nil and no error at the trace's proper end.
func (s *scanner) nextGeneration() (*generation, error) {
	s.store.reset()
	var g *generation
	for {
		if mark, _ := s.in.Peek(1); s.hasEndMarks && g != nil && len(mark) == 1 && mark[0] == codeEndMark {
			_, _ = s.in.Discard(1) // it was peeked
			return g.sealed()
		}
		h, err := s.peekHeader()
		ended := g != nil && (err != nil || h.generation != g.number)
		switch {
		case ended && s.hasEndMarks && (err == nil || errors.Is(err, io.EOF)):
			return nil, errCut
		case ended && !s.hasEndMarks:
			return g.sealed() // the next call meets the error again
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, err
		case g == nil:
			g = &generation{number: h.generation, batches: map[ThreadID][]batch{}}
		}
		if err := s.takeBatch(g, h); err != nil {
			return nil, err
		}
	}
}

// peekHeader returns io.EOF only if nothing is left.
func (s *scanner) peekHeader() (h batchHeader, err error) {
	const longest = 2 + 4*binary.MaxVarintLen64
	data, err := s.in.Peek(longest)
	if len(data) == 0 {
		return h, err
	}
	f := fields{rest: data}
	if h.experimental = f.nextIs(codeExperimentBatch); h.experimental {
		f.bytes(1) // which experiment
	} else if !f.nextIs(codeBatch) {
		return h, fmt.Errorf("a batch begins with the byte %d", data[0])
	}
	h.generation, h.thread, h.ticks = f.number(), ThreadID(f.number()), f.number()
	size := f.number()
	switch {
	case f.broken && err != nil:
		return h, cutOr(err)
	case f.broken || size > maxBatch:
		return h, errors.New("a batch has a bad header")
	}
	h.length, h.size = len(data)-len(f.rest), int(size)
	return h, nil
}

func cutOr(err error) error {
	if errors.Is(err, io.EOF) {
		return errCut
	}
	return err
}

func (s *scanner) takeBatch(g *generation, h batchHeader) error {
	whole, err := s.in.Peek(h.length + h.size)
	if err != nil {
		return cutOr(err)
	}
	defer s.in.Discard(len(whole)) //nolint:errcheck // it was peeked
	data := whole[h.length:]
	g.batchCount++
	switch {
	case g.batchCount+len(g.encoded)+len(g.strings.all) > maxEntries:
		return fmt.Errorf("a generation has over %d batches, stacks and strings", maxEntries)
	case h.experimental || len(data) == 0:
		return nil
	case numbersAfter[data[0]] == 0:
		return g.addTable(data)
	case g.batches[h.thread] == nil:
		if g.threads = append(g.threads, h.thread); len(g.threads) > maxThreads {
			return fmt.Errorf("a generation has over %d threads", maxThreads)
		}
	}
	g.batches[h.thread] = append(g.batches[h.thread], batch{h.ticks, s.store.keep(data)})
	return nil
}

func (g *generation) sealed() (*generation, error) {
	if err := g.seal(); err != nil {
		return nil, err
	}
	return g, nil
}
