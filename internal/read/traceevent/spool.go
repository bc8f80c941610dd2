package traceevent

import (
	"fmt"
	"slices"

	"github.com/schedtax/schedtax/internal/capture/scratch"
)

// spoolInMemory is how much of a generation is kept in memory. A busy second can be hundreds of megabytes.
const spoolInMemory = 4 << 20

// A spool keeps one generation's batches until its tables have come. What does
// not fit in memory goes to a temporary file, if one can be written.
type spool struct {
	inMemory int
	kept     int
	file     *scratch.File
	noFile   bool
}

// content is a batch's bytes, or else where they are in the spool's file.
type content struct {
	data   []byte
	offset int64
	size   int
}

func (s *spool) keep(data []byte) content {
	if s.kept += len(data); s.kept > s.inMemory && !s.noFile {
		if offset, err := s.write(data); err == nil {
			return content{offset: offset, size: len(data)}
		}
		s.noFile = true
	}
	return content{data: slices.Clone(data)}
}

func (s *spool) write(data []byte) (offset int64, err error) {
	if s.file == nil {
		if s.file, err = scratch.New(); err != nil {
			return 0, err
		}
	}
	offset = s.file.Size()
	_, err = s.file.Write(data)
	return offset, err
}

// load returns c's bytes, which it may read into buffer.
func (s *spool) load(c content, buffer *[]byte) ([]byte, error) {
	if c.data != nil {
		return c.data, nil
	}
	*buffer = slices.Grow((*buffer)[:0], c.size)[:c.size]
	if _, err := s.file.ReadAt(*buffer, c.offset); err != nil {
		return nil, fmt.Errorf("reading a temporary file: %w", err)
	}
	return *buffer, nil
}

// reset forgets what was kept.
func (s *spool) reset() {
	if s.kept = 0; s.file != nil {
		s.file.Rewind()
	}
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}
