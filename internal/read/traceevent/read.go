// Package traceevent reads execution traces as a stream of scheduler events.
//
// It decodes the formats of Go 1.22 to 1.27 itself. golang.org/x/exp/trace
// holds a second or two of raw trace in memory, and that and its getters alone
// cost more than reading may (docs/files.md). The library reads every other
// format, and the tests hold this decoder to the library's answers.
package traceevent

import (
	"bufio"
	"errors"
	"io"
)

// An Observer is given each event, which is valid until it returns. Its error ends the reading.
type Observer func(*Event) error

// Read gives a trace's events to observe, in an order in which they can have
// happened. There is one for each that golang.org/x/exp/trace returns. A trace
// that is cut short gives its whole generations, and then an error.
func Read(in io.Reader, observe Observer) error {
	return read(in, &spool{inMemory: spoolInMemory}, observe)
}

func read(in io.Reader, store *spool, observe Observer) error {
	defer store.close()
	buffered := bufio.NewReaderSize(in, 4*maxBatch)
	header, err := buffered.Peek(headerSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	hasEndMarks, known := formats[string(header)]
	if !known {
		return readByLibrary(buffered, observe)
	}
	_, _ = buffered.Discard(headerSize) // it was peeked
	batches := scanner{in: buffered, hasEndMarks: hasEndMarks, store: store}
	s := newScheduler(observe)
	for {
		s.emitKind(Boundary)
		g, err := batches.nextGeneration()
		switch {
		case s.err != nil:
			return s.err
		case g == nil:
			return err
		}
		if err := s.replay(g, store); err != nil {
			return err
		}
	}
}
