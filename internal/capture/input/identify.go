package input

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/scratch"
	"github.com/schedtax/schedtax/internal/read/profiles"
	"github.com/schedtax/schedtax/internal/read/schedtrace"
)

const whatIsRead = "a capture, an execution trace, a CPU, heap or goroutine profile, or a GODEBUG=schedtrace log"

var (
	gzipMagic   = []byte{0x1f, 0x8b}
	zipMagic    = []byte("PK\x03\x04")
	traceHeader = regexp.MustCompile(`^go 1\.(\d+) trace`)

	errEmpty = errors.New("it is empty; a profile or trace is complete only once it is stopped, so check that the program " +
		"reaches pprof.StopCPUProfile or trace.Stop; a schedtrace log goes to standard error, so keep it with 2>")
)

// A part is one file: a capture, or else a lone window.
type part struct {
	name    string
	capture *capture.Capture
	window  capture.Window
	// taken is a profile's time stamp, or zero.
	taken int64
	// digest is a profile's checksum.
	digest [sha256.Size]byte
}

// isCopyOf reports whether two profiles are the same one, which must not count twice.
func (p part) isCopyOf(other part) bool { return p.taken != 0 && p.digest == other.digest }

func (l *loader) identify(name string, data capture.Data) (part, error) {
	data, head, err := unpack(data)
	if err != nil {
		return part{}, err
	}
	p := part{name: name}
	if bytes.HasPrefix(head, zipMagic) {
		p.capture, err = l.openCapture(data)
		return p, err
	}
	if profiles.IsText(head) {
		if data, head, err = fromText(data); err != nil {
			return part{}, err
		}
	}
	p.window = capture.Window{Name: name, Data: data}
	if err := p.findKind(head); err != nil {
		return part{}, err
	}
	p.window.Data, err = limitFor(p.window.Kind, head).apply(p.window.Data)
	return p, err
}

// unpack removes gzip, even from a profile that was gzipped a second time.
func unpack(data capture.Data) (unpacked capture.Data, head []byte, err error) {
	const mostLayers = 3
	for range mostLayers + 1 {
		if head, err = readHead(data); err != nil || !bytes.HasPrefix(head, gzipMagic) {
			return data, head, err
		}
		data = filtered(data, gunzip)
	}
	return data, nil, errors.New("it is gzipped many times over; unpack it first")
}

func (p *part) findKind(head []byte) error {
	if len(head) == 0 {
		return errEmpty
	}
	if traceHeader.Match(head) {
		p.window.Kind = capture.Trace
		return nil
	}
	// These come before the search for records, which an archive or a Go program would pass.
	if err := explain(head, otherContainers); err != nil {
		return err
	}
	var profileErr error
	if looksLikeProfile(head) {
		if profileErr = p.readProfile(); profileErr == nil || !isText(head) {
			return profileErr
		}
	}
	isLog, err := readFrom(p.window.Data, func(r io.Reader) (bool, error) {
		return schedtrace.Detect(io.LimitReader(r, logSearchBytes))
	})
	if isLog || err != nil {
		p.window.Kind = capture.SchedTrace
		return err
	}
	if err := explain(head, otherText); err != nil {
		return err
	}
	if isText(head) {
		return fmt.Errorf("it is text with no SCHED record in its first %d MiB; for a log, run the program with GODEBUG=schedtrace=1000 "+
			"and keep its standard error, or else name a capture, an execution trace or a profile", logSearchBytes>>20)
	}
	return errors.New("its format is unknown; name " + whatIsRead)
}

func isOldTrace(head []byte) bool {
	const firstStreamed = 22
	match := traceHeader.FindSubmatch(head)
	if match == nil {
		return false
	}
	minor, err := strconv.Atoi(string(match[1]))
	return err == nil && minor < firstStreamed
}

func isText(head []byte) bool {
	return !bytes.ContainsFunc(head, func(r rune) bool { return r < '\a' })
}

func (l *loader) openCapture(data capture.Data) (*capture.Capture, error) {
	data, err := captureLimit.apply(data)
	if err != nil {
		return nil, err
	}
	archive, size, err := l.randomAccess(data)
	if err != nil {
		return nil, err
	}
	c, err := capture.Read(archive, size)
	if errors.Is(err, capture.ErrNotCapture) {
		return nil, errors.New("it is a zip archive but no schedtax capture; unpack it and name the folder")
	}
	if err != nil {
		return nil, err
	}
	for _, w := range c.Windows {
		head, err := readHead(w.Data)
		if err != nil {
			return nil, fmt.Errorf("%s is corrupt (%w); copy the capture again", w.Name, err)
		}
		if _, err := limitFor(w.Kind, head).apply(w.Data); err != nil {
			return nil, fmt.Errorf("%s: %w", w.Name, err)
		}
	}
	return c, nil
}

// randomAccess keeps data open until the input is closed, copying it if it is no plain file.
func (l *loader) randomAccess(data capture.Data) (io.ReaderAt, int64, error) {
	in, err := data.Open()
	if err != nil {
		return nil, 0, err
	}
	l.closers = append(l.closers, in)
	if file, ok := in.(*os.File); ok {
		return file, data.Size, nil
	}
	copied, err := scratch.New()
	if err != nil {
		return nil, 0, err
	}
	l.closers = append(l.closers, copied)
	size, err := io.Copy(copied, in)
	return copied, size, err
}
