// Package input turns the files that a user names into one capture. It tells
// formats by content, never by name.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// An Input is a capture, and the open files behind its windows.
type Input struct {
	Capture *capture.Capture
	closers []io.Closer
}

// Close releases the files. The capture's windows cannot be read afterwards.
func (in *Input) Close() {
	for _, c := range in.closers {
		c.Close()
	}
}

// Open combines the named files, and the files in the named folders. A named
// file that cannot be used is an error; one in a folder is only a warning.
func Open(paths []string, stdin io.Reader) (*Input, error) {
	l := &loader{stdin: stdin}
	for _, path := range paths {
		if err := l.addPath(path); err != nil {
			l.Close()
			return nil, err
		}
	}
	l.Capture = combine(l.parts, paths)
	l.Capture.Warnings = append(l.Capture.Warnings, summarizeSkipped(l.skipped)...)
	return &l.Input, nil
}

type loader struct {
	Input
	stdin io.Reader
	parts []part
	// taken holds the files behind parts, so that none counts twice.
	taken   []fs.FileInfo
	skipped []error
	visited int
}

func (l *loader) addPath(path string) error {
	if path == Stdin {
		return l.addStream("standard input", l.stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return cannotOpen(path, err)
	case info.IsDir():
		return l.addFolder(path)
	case info.Mode().IsRegular():
		return l.addFile(path, info)
	}
	pipe, err := os.Open(path)
	if err != nil {
		return cannotOpen(path, err)
	}
	l.closers = append(l.closers, pipe)
	return l.addStream(path, pipe)
}

func (l *loader) addStream(name string, r io.Reader) error {
	s, err := newSpool(r)
	if err != nil {
		return err
	}
	l.closers = append(l.closers, s.file)
	return l.add(name, capture.Data{Open: s.open})
}

func (l *loader) addFile(path string, info fs.FileInfo) error {
	if slices.ContainsFunc(l.taken, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return nil
	}
	data, err := capture.FileData(path)
	if err != nil {
		return cannotOpen(path, err)
	}
	if err := l.add(path, data); err != nil {
		return err
	}
	l.taken = append(l.taken, info)
	return nil
}

func (l *loader) add(name string, data capture.Data) error {
	p, err := l.identify(name, data)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == name {
		return cannotOpen(name, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if i := slices.IndexFunc(l.parts, p.isCopyOf); i >= 0 {
		l.skipped = append(l.skipped, fmt.Errorf("%s: it is a copy of %s", name, l.parts[i].name))
		return nil
	}
	l.parts = append(l.parts, p)
	return nil
}

func (l *loader) addFolder(dir string) error {
	skippedBefore, partsBefore := len(l.skipped), len(l.parts)
	found, err := l.search(dir)
	for i := partsBefore; i < len(l.parts); i++ {
		l.parts[i].window.Optional = true
	}
	switch {
	case err != nil || found:
		return err
	case len(l.skipped) > skippedBefore:
		return fmt.Errorf("%s holds nothing that can be used; %w", dir, l.skipped[skippedBefore])
	}
	return fmt.Errorf("%s holds no files; name %s", dir, whatIsRead)
}

// search adds the files in dir. It enters subfolders only if those give
// nothing, so that a project's test data is not mixed with its profile.
func (l *loader) search(dir string) (found bool, err error) {
	files, folders, err := l.list(dir)
	if err != nil {
		return false, err
	}
	for _, file := range files {
		if err := l.addFile(file.path, file.info); err != nil {
			l.skipped = append(l.skipped, err)
		} else {
			found = true
		}
	}
	if found {
		for _, folder := range folders {
			l.skipped = append(l.skipped, fmt.Errorf("%s: it is a subfolder; name it too, to include it", folder))
		}
		return true, nil
	}
	for _, folder := range folders {
		inside, err := l.search(folder)
		if err != nil {
			return false, err
		}
		found = found || inside
	}
	return found, nil
}

type listedFile struct {
	path string
	info fs.FileInfo
}

// list leaves out hidden names, links to folders, and pipes, which might never end.
func (l *loader) list(dir string) (files []listedFile, folders []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, cannotOpen(dir, err)
	}
	if l.visited += len(entries); l.visited > maxFolderEntries {
		return nil, nil, fmt.Errorf("%s: the folders hold over %d files, which is the limit; name fewer", dir, maxFolderEntries)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if entry.IsDir() {
			folders = append(folders, path)
		} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, listedFile{path, info})
		}
	}
	return files, folders, nil
}

func summarizeSkipped(skipped []error) []string {
	const shown = 5
	var warnings []string
	for _, err := range skipped[:min(len(skipped), shown)] {
		warnings = append(warnings, "skipped "+err.Error())
	}
	if len(skipped) > shown {
		warnings = append(warnings, fmt.Sprintf("skipped %d more files or subfolders", len(skipped)-shown))
	}
	return warnings
}

func cannotOpen(path string, err error) error {
	if IsAddress(path) {
		return errors.New("an argument is an address, not a file; for a live service use: schedtax attach URL")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w; check the path and its permissions", path, err)
}
