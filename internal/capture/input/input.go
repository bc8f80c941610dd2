// Package input opens the files that a user names. It tells formats by content,
// never by name.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/scratch"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const stdinName = "standard input"

const maxFiles = 10_000

// A File is one file that was named, or was found in a folder or an archive.
// It is a capture, or holds some windows, or else cannot be used.
type File struct {
	Name    string
	Capture *capture.Capture
	// Err says why it is no evidence, and Data is its unpacked content all the same.
	Err  error
	Data capture.Data

	windows []capture.Window
	// taken is a profile's time stamp, or zero, and digest its checksum.
	taken  int64
	digest [32]byte
}

// An Input is a list of files, and what must stay open for them to be read.
type Input struct {
	Files []File
	// Capture combines the files. Only Open sets it.
	Capture *capture.Capture

	stdin   io.Reader
	closers []io.Closer
	// seen keeps a file that is named twice from counting twice.
	seen []fs.FileInfo
	// visited counts the files met, and unpacked the bytes taken from archives.
	visited  int
	unpacked int64
}

// Close releases the files, which cannot be read afterwards.
func (in *Input) Close() {
	for _, c := range in.closers {
		c.Close()
	}
}

// Uses reports whether the file at path is one that the evidence is read from.
func (in *Input) Uses(path string) bool {
	target, err := os.Stat(path)
	if err != nil {
		return false
	}
	for _, f := range in.Files {
		info, err := os.Stat(f.Name)
		if stdin, ok := in.stdin.(*os.File); ok && f.Name == stdinName {
			info, err = stdin.Stat()
		}
		if f.Err == nil && err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return false
}

// Open combines the named files, and those in the named folders and archives.
// A file that cannot be used costs a warning, unless none can.
func Open(paths []string, stdin io.Reader) (in *Input, err error) {
	in = &Input{stdin: stdin}
	for _, path := range paths {
		if err == nil {
			err = in.addPath(path, true)
		}
	}
	if err == nil {
		in.Capture, err = combine(in.Files, paths)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// List opens one file, or those directly in one folder, and keeps them apart.
func List(path string) (*Input, error) {
	in := &Input{stdin: os.Stdin}
	if err := in.addPath(path, false); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

func (in *Input) addPath(path string, deep bool) error {
	if path == Stdin {
		return in.addStream(stdinName, in.stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return cannotOpen(path, err)
	case info.IsDir():
		return in.addFolder(path, deep)
	case info.Mode().IsRegular():
		in.addFile(path, info)
		return nil
	}
	pipe, err := os.Open(path)
	if err != nil {
		return cannotOpen(path, err)
	}
	in.closers = append(in.closers, pipe)
	return in.addStream(path, pipe)
}

// addStream lets a pipe be read many times. It copies only as far as it has been
// read, so that an endless stream of the wrong kind is refused early.
func (in *Input) addStream(name string, pipe io.Reader) error {
	copied, err := scratch.New()
	if err != nil {
		return err
	}
	in.closers = append(in.closers, copied)
	rest := io.MultiReader(io.TeeReader(pipe, copied)) // it remembers the end, where a terminal would wait again
	in.add(name, capture.Data{Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(io.NewSectionReader(copied, 0, copied.Size()), rest)), nil
	}}, 0)
	return nil
}

func (in *Input) addFile(path string, info fs.FileInfo) {
	if !slices.ContainsFunc(in.seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		in.seen = append(in.seen, info)
		in.add(path, capture.Data{Size: info.Size(), Open: func() (io.ReadCloser, error) { return os.Open(path) }}, 0)
	}
}

// addFolder enters subfolders only if dir's own files give nothing, so that a
// project's test data is not mixed with its profile. It leaves out hidden names,
// links to folders, and pipes, which might never end.
func (in *Input) addFolder(dir string, deep bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return cannotOpen(dir, err)
	}
	in.visited += len(entries)
	if in.visited > maxFiles {
		return fmt.Errorf("%s: the folders hold over %d files, which is the limit; name fewer", dir, maxFiles)
	}
	before := len(in.Files)
	var folders []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err != nil || strings.HasPrefix(entry.Name(), ".") {
			continue
		} else if entry.IsDir() && deep {
			folders = append(folders, path)
		} else if info.Mode().IsRegular() {
			in.addFile(path, info)
		}
	}
	found := slices.ContainsFunc(in.Files[before:], func(f File) bool { return f.Err == nil })
	for _, folder := range folders {
		if found {
			in.Files = append(in.Files, File{
				Name: folder, Err: errors.New("it is a subfolder; name it too, to include it"),
			})
		} else if err := in.addFolder(folder, deep); err != nil {
			return err
		}
	}
	return nil
}

// address matches a service's address. It may hold a password or a token, so no message repeats it.
var address = regexp.MustCompile(`://|:[^/\\]*@|^[\w.\[\]:-]*:\d+($|[/?])`)

func cannotOpen(path string, err error) error {
	if address.MatchString(path) {
		return errors.New("an argument is an address, not a file; for a live service use: schedtax attach URL, " +
			"with --save FILE to keep a capture")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w; check the path and its permissions", path, err)
}
