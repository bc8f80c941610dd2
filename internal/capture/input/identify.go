package input

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/format/plain"
	"github.com/schedtax/schedtax/internal/format/profiles"
	"github.com/schedtax/schedtax/internal/format/schedtrace"
)

const whatIsRead = "a capture, an execution trace, a CPU, heap or goroutine profile, a goroutine dump, " +
	"or a GODEBUG=schedtrace log"

var (
	traceHeader = regexp.MustCompile(`^go 1\.\d+ trace`)

	// ErrJSON marks a file that may be a report from --json.
	ErrJSON = errors.New("it is a JSON report, or a log with no SCHED record or goroutine dump, " +
		"and holds no evidence to analyse; keep captures with --save")

	errEmpty = errors.New("it is empty; a profile or trace is complete only once it is stopped, " +
		"so check that the program " +
		"reaches pprof.StopCPUProfile or trace.Stop; a schedtrace log goes to standard error, so keep it with 2>")
)

// add lists a file, or the files in it. It lies inside depth archives.
func (in *Input) add(name string, data capture.Data, depth int) {
	f := File{Name: name, Data: data}
	head, err := f.unpack()
	switch {
	case err != nil:
		f.Err = err
	case len(head) == 0:
		f.Err = errEmpty
	case isZip(head), isTar(head):
		f.Capture, f.Err = in.openArchive(f, isZip(head), depth)
		if f.Capture == nil && f.Err == nil {
			return // its files were listed in its place
		}
	case traceHeader.Match(head):
		f.addWindow(capture.Trace, name, f.Data)
	default:
		// This comes before the search for text, which a Go program would pass.
		f.Err = explainContainer(head)
		if f.Err == nil {
			f.Err = f.readProfileOrText(head)
		}
	}
	isSame := func(other File) bool { return f.taken != 0 && f.digest == other.digest }
	if i := slices.IndexFunc(in.Files, isSame); i >= 0 {
		f.Err = fmt.Errorf("it is a copy of %s", in.Files[i].Name)
	}
	in.Files = append(in.Files, f)
}

func isZip(head []byte) bool { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

func isTar(head []byte) bool {
	const magicOffset = 257
	return len(head) > magicOffset && bytes.HasPrefix(head[magicOffset:], []byte("ustar"))
}

func (f *File) addWindow(kind capture.Kind, name string, data capture.Data) {
	f.windows = append(f.windows, capture.Window{Kind: kind, Name: name, Data: data})
}

// unpack removes gzip, even from a profile that was gzipped again, and returns enough to tell the format.
func (f *File) unpack() (head []byte, err error) {
	for range 4 {
		head, err = readFrom(f.Data, func(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, 4096)) })
		if errors.Is(err, io.ErrUnexpectedEOF) && len(head) > 0 {
			err = nil // the format's own reader says what a cut file is worth
		}
		if err != nil {
			return nil, fmt.Errorf("it cannot be read, or is cut short or corrupt: %w", err)
		} else if !bytes.HasPrefix(head, []byte("\x1f\x8b")) {
			return head, nil
		}
		packed := f.Data
		f.Data = capture.Data{Open: func() (io.ReadCloser, error) {
			file, err := packed.Open()
			if err != nil {
				return nil, err
			}
			r, err := plain.Gunzip(file)
			if err != nil {
				return nil, errors.Join(err, file.Close())
			}
			return struct {
				io.Reader
				io.Closer
			}{r, file}, nil
		}}
	}
	return nil, errors.New("it is gzipped many times over; unpack it first")
}

func (f *File) readProfileOrText(head []byte) error {
	text, _ := io.ReadAll(plain.Text(bytes.NewReader(head))) // the head may end inside a character
	isText := !bytes.ContainsFunc(text, func(r rune) bool { return r < '\a' })
	if profiles.Entries(head) > 0 { // a newline is also a profile's first byte
		if err := f.readProfile(f.Name, f.Data); err == nil || !isText {
			return err
		}
	}
	if err := f.readText(); err != nil || len(f.windows) > 0 {
		return err
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return ErrJSON
	} else if isText {
		return cmp.Or(explainText(text),
			errors.New("it is text with no SCHED record or goroutine dump in its first 256 MiB; "+
				"for a log, run the program with GODEBUG=schedtrace=1000 and keep its standard error, "+
				"or else name a capture, an execution trace or a profile"))
	}
	return errors.New("its format is unknown; name " + whatIsRead)
}

// readText finds a schedtrace log, and profiles in text form. One file may hold both.
func (f *File) readText() error {
	const searched = 256 << 20
	tooLong := errors.New("it is over 256 MiB unpacked, which is the limit for a dump; keep the part of interest")
	isLog, hasProfile := false, false
	_, err := readFrom(f.Data, func(r io.Reader) (any, error) {
		return nil, plain.EachLine(plain.Limit(r, searched, tooLong), func(line []byte) bool {
			isLog = isLog || schedtrace.HasRecord(line)
			hasProfile = hasProfile || profiles.StartsText(line)
			return true
		})
	})
	if isLog {
		f.addWindow(capture.SchedTrace, f.Name, f.Data)
	}
	if errors.Is(err, tooLong) && (isLog || !hasProfile) {
		return nil
	} else if err != nil || !hasProfile {
		return err
	}
	converted, err := readFrom(f.Data, profiles.FromText)
	for i, binary := range converted {
		name := f.Name
		if len(converted) > 1 {
			name = fmt.Sprintf("%s (dump %d of %d)", name, i+1, len(converted))
		}
		err = cmp.Or(err, f.readProfile(name, capture.BytesData(binary)))
	}
	if isLog {
		return nil // the log stands without a stray stack
	}
	return err
}

var profileKinds = map[string]capture.Kind{
	"cpu":         capture.CPUProfile,
	"inuse_space": capture.HeapProfile, "inuse_objects": capture.HeapProfile,
	"goroutine": capture.GoroutineProfile, "goroutines": capture.GoroutineProfile,
	"goroutineleak": capture.GoroutineProfile,
}

// readProfile notes what a profile measures, and when it was taken.
func (f *File) readProfile(name string, data capture.Data) error {
	r, err := data.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	p, raw, err := profiles.Parse(r)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(p.Comments, func(c string) bool { return strings.HasPrefix(c, "schedtax: ") }) {
		return errors.New("it was written by --pprof, and its estimates would pass for samples; " +
			"open it with go tool pprof, and keep captures with --save")
	}
	var types []string
	for _, t := range p.SampleType {
		if kind, ok := profileKinds[t.Type]; ok {
			f.taken = p.TimeNanos
			f.digest = sha256.Sum256(raw)
			f.addWindow(kind, name, data)
			return nil
		}
		types = append(types, t.Type)
	}
	return fmt.Errorf("it is a profile of %.80q, which says nothing of CPU; "+
		"take a CPU profile from /debug/pprof/profile, "+
		"or with go test -cpuprofile", strings.Join(types, ", "))
}

// readFrom opens data for the length of one call.
func readFrom[T any](data capture.Data, read func(io.Reader) (T, error)) (result T, err error) {
	r, err := data.Open()
	if err != nil {
		return result, err
	}
	defer r.Close()
	return read(r)
}
