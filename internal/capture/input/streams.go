package input

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/scratch"
)

// A spool lets a pipe be read many times. It copies only as far as it has been
// read, so that an endless stream of the wrong kind is refused early.
type spool struct {
	mu   sync.Mutex
	pipe io.Reader
	file *scratch.File
}

func newSpool(pipe io.Reader) (*spool, error) {
	file, err := scratch.New()
	return &spool{pipe: pipe, file: file}, err
}

func (s *spool) open() (io.ReadCloser, error) { return io.NopCloser(&spoolReader{spool: s}), nil }

type spoolReader struct {
	*spool
	offset int64
}

func (r *spoolReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if copied := r.file.Size() - r.offset; copied > 0 {
		n, err = r.file.ReadAt(p[:min(int64(len(p)), copied)], r.offset)
	} else if n, err = io.TeeReader(r.pipe, r.file).Read(p); errors.Is(err, io.EOF) {
		r.pipe = io.MultiReader() // a terminal would wait for another Ctrl-D
	}
	r.offset += int64(n)
	return n, err
}

// filtered returns data as it reads through wrap. Its size is unknown.
func filtered(data capture.Data, wrap func(io.Reader) (io.Reader, error)) capture.Data {
	return capture.Data{Open: func() (io.ReadCloser, error) {
		in, err := data.Open()
		if err != nil {
			return nil, err
		}
		r, err := wrap(in)
		if err != nil {
			in.Close()
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{r, in}, nil
	}}
}

func gunzip(r io.Reader) (io.Reader, error) {
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return nil, badGzip(err)
	}
	return gzipReader{unpacked}, nil
}

func badGzip(err error) error {
	return fmt.Errorf("its gzip data is corrupt (%w); copy the file again", err)
}

// A gzipReader ends quietly where its file was cut, so that a cut trace or log
// is treated alike, packed or not.
type gzipReader struct{ r io.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.r.Read(p)
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return n, io.EOF
	}
	return n, badGzip(err)
}

// readFrom opens data for the length of one call.
func readFrom[T any](data capture.Data, read func(io.Reader) (T, error)) (T, error) {
	in, err := data.Open()
	if err != nil {
		var zero T
		return zero, err
	}
	defer in.Close()
	return read(in)
}

// readHead returns enough of data to tell its format.
func readHead(data capture.Data) ([]byte, error) {
	const headSize = 4096
	return readFrom(data, func(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, headSize)) })
}
