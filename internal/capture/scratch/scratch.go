// Package scratch holds evidence that is too large for memory in temporary files.
package scratch

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/schedtax/schedtax/internal/capture"
)

// ErrNoRoom marks a failure to create or write a file.
var ErrNoRoom = errors.New("cannot write a temporary file")

// A File is a temporary file that is appended to.
type File struct {
	file *os.File
	size int64
}

// New creates an empty file.
func New() (*File, error) {
	file, err := os.CreateTemp("", "schedtax-*")
	if err != nil {
		return nil, noRoom(err)
	}
	// Unix lets an open file lose its name, so even a kill leaves nothing behind.
	_ = os.Remove(file.Name())
	return &File{file: file}, nil
}

func noRoom(err error) error {
	return fmt.Errorf("%w (%w); set TMPDIR to a folder with free space", ErrNoRoom, err)
}

// Write appends p.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.WriteAt(p, f.size)
	f.size += int64(n)
	if err != nil {
		return n, noRoom(err)
	}
	return n, nil
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// Size returns the number of bytes written.
func (f *File) Size() int64 { return f.size }

// Since returns what has been written from offset on. It is valid until Close.
func (f *File) Since(offset int64) capture.Data { return Section(f.file, offset, f.size-offset) }

// Section returns a part of r, which must outlive it.
func Section(r io.ReaderAt, offset, size int64) capture.Data {
	return capture.Data{Size: size, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(r, offset, size)), nil
	}}
}

// Close deletes the file.
func (f *File) Close() error {
	defer os.Remove(f.file.Name())
	return f.file.Close()
}
