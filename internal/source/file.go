package source

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
)

const (
	maxFileSize   = 16 << 20
	maxLineLength = 400
)

// A file is what was found on this machine for a recorded name.
type file struct {
	// path is empty if nothing was found.
	path    string
	lines   []string
	outline outline
	owner   Owner
	// exact is set if the file is where the build had it, and not merely alike in name.
	exact bool
	// unchanged is set if it is known to be the text that was built, whatever the frames suggest.
	unchanged bool
	modified  time.Time

	checked map[callstack.Frame]bool
	// Of the frames checked, codeless have no code on their line, and misplaced have another function's.
	codeless, misplaced int
}

// check notes whether a frame agrees with the file's text, so that mismatched can tell an edited file.
func (c *file) check(f callstack.Frame) {
	if c.path == "" || f.Line <= 0 || c.checked[f] {
		return
	}
	c.checked[f] = true
	if !c.outline.runs(f.Line) {
		c.codeless++
	} else if c.outline.misplaces(f) {
		c.misplaced++
	}
}

// mismatched reports whether this is not the text that was built. A few misplaced
// frames prove nothing: the compiler gives some inlined instructions their caller's name.
func (c *file) mismatched() bool {
	return !c.unchanged && (c.codeless > 0 || c.misplaced*4 > len(c.checked))
}

// fits reports whether the file may be quoted for a frame.
func (c *file) fits(f callstack.Frame) bool {
	return c.path != "" && !c.mismatched() && (c.unchanged || c.outline.holds(f) || c.exact && !c.outline.misplaces(f))
}

func readFile(name string) *file {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return &file{}
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return &file{}
	}
	absolute, _ := filepath.Abs(name)
	return &file{
		path: absolute, modified: info.ModTime(),
		lines: splitLines(text), outline: outlineOf(text), checked: map[callstack.Frame]bool{},
	}
}

func splitLines(text []byte) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		line = strings.TrimRight(line, "\r\n")
		if len(line) > maxLineLength {
			line = line[:maxLineLength] + "..."
		}
		lines = append(lines, strings.ToValidUTF8(line, "\uFFFD"))
	}
	return lines
}
