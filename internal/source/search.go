package source

import (
	"cmp"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
)

// Search returns the lines that match a pattern in the functions of a frame's package. It leaves out tests
// and comment lines. It finds what no stack shows, such as the call that made a server long before a capture.
// A capture keeps the functions that hold the matches, so a saved one gives the same answer.
func (s *Finder) Search(inPackage callstack.Frame, pattern *regexp.Regexp) (found []callstack.Frame) {
	matches := func(text string) bool {
		return pattern.MatchString(text) && !strings.HasPrefix(strings.TrimSpace(text), "//")
	}
	lines := s.searchStored(inPackage, matches)
	if len(lines) == 0 {
		lines = s.searchFolder(inPackage, matches)
	}
	for _, line := range lines {
		if fn := s.Function(line); fn != nil {
			line.Func = inPackage.Package() + "." + fn.decl.Name.Name
			found = append(found, line)
		}
	}
	slices.SortFunc(found, func(a, b callstack.Frame) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return found
}

// searchStored looks among the lines that a capture stored.
func (s *Finder) searchStored(inPackage callstack.Frame, matches func(string) bool) (found []callstack.Frame) {
	for name, lines := range s.stored {
		if path.Dir(name) != path.Dir(inPackage.File) {
			continue
		}
		for number, text := range lines {
			if matches(text) {
				found = append(found, callstack.Frame{File: name, Line: number})
			}
		}
	}
	return found
}

// searchFolder looks in the files that lie beside the frame's own on this machine.
func (s *Finder) searchFolder(inPackage callstack.Frame, matches func(string) bool) (found []callstack.Frame) {
	own := s.open(inPackage)
	if !own.fits(inPackage) {
		return nil
	}
	folder := filepath.Dir(own.path)
	entries, _ := os.ReadDir(folder) // a folder that cannot be listed has no matches
	for _, entry := range entries {
		name := entry.Name()
		recorded := path.Join(path.Dir(inPackage.File), name)
		// A file that the capture stored may have changed since.
		_, stored := s.stored[recorded]
		if stored || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		sibling := readFile(filepath.Join(folder, name))
		for _, d := range sibling.outline.declarations {
			if d.keyword != token.FUNC {
				continue
			}
			for number := d.first; number <= d.last; number++ {
				if sibling.outline.hasCode[number] && matches(sibling.lines[number-1]) {
					found = append(found, callstack.Frame{Func: inPackage.Package() + "." + d.name, File: recorded, Line: number})
				}
			}
		}
	}
	return found
}
