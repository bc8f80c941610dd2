package vet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/schedtax/schedtax/internal/outfile"
)

// An edit replaces the bytes from start to end of a file that had fileSize
// bytes when it was analyzed.
type edit struct {
	file       string
	fileSize   int
	start, end int
	text       []byte
}

func newEdits(fset *token.FileSet, fix analysis.SuggestedFix) []edit {
	var edits []edit
	for _, e := range fix.TextEdits {
		file := fset.File(e.Pos)
		edits = append(edits, edit{file.Name(), file.Size(), file.Offset(e.Pos), file.Offset(e.End), e.NewText})
	}
	return edits
}

// Fix rewrites the files of the fixable findings, and returns those findings.
// They are removed from r, and the positions of the others follow their lines.
// After an error, r and the returned list still tell what was done.
func (r *Result) Fix() (fixed []Finding, err error) {
	byFile := map[string][]edit{}
	for _, f := range r.Findings {
		for _, e := range f.edits {
			byFile[e.file] = append(byFile[e.file], e)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		moved, err := rewrite(file, byFile[file])
		if err != nil {
			return fixed, fmt.Errorf("cannot fix %s: %w", file, err)
		}
		left := []Finding{}
		for _, f := range r.Findings {
			f.follow(file, moved)
			if f.Fixable && f.edits[0].file == file {
				fixed = append(fixed, f)
			} else {
				left = append(left, f)
			}
		}
		r.Findings = left
	}
	return fixed, nil
}

func (f *Finding) follow(file string, moved func(line int) int) {
	if f.File != file {
		return
	}
	f.Line = moved(f.Line)
	for i := range f.Related {
		f.Related[i].Line = moved(f.Related[i].Line)
	}
}

// rewrite applies edits, which add and remove whole lines, and returns the map
// from old line numbers to new ones.
func rewrite(file string, edits []edit) (moved func(line int) int, err error) {
	source, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if len(source) != edits[0].fileSize {
		return nil, errors.New("it changed during the check; run vet again")
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	lines := func(text []byte) int { return bytes.Count(text, []byte("\n")) }
	var out []byte
	done := 0
	for _, e := range edits {
		if e.start < done {
			return nil, errors.New("two fixes overlap; make one of them by hand")
		}
		out = append(append(out, source[done:e.start]...), e.text...)
		done = e.end
	}
	moved = func(line int) int {
		shift := 0
		for _, e := range edits {
			if lines(source[:e.end]) < line {
				shift += lines(e.text) - lines(source[e.start:e.end])
			}
		}
		return line + shift
	}
	return moved, replaceFile(file, append(out, source[done:]...))
}

// replaceFile keeps the file's mode, and refuses a file that is read-only.
func replaceFile(file string, content []byte) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	err = outfile.Write(file, nil, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
	if err != nil {
		return err
	}
	return os.Chmod(file, info.Mode().Perm())
}
