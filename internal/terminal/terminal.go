// Package terminal knows what an output stream can show.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"
)

// Is reports whether w is a terminal that understands escape codes.
func Is(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(f)
}

// WantsColour reports whether to colour what is written to w.
func WantsColour(w io.Writer) bool { return Is(w) && os.Getenv("NO_COLOR") == "" }

// Width returns w's number of columns, or zero if it is no terminal.
func Width(w io.Writer) int {
	columns, _ := size(w)
	return columns
}

func size(w io.Writer) (columns, rows int) {
	if f, ok := w.(*os.File); ok {
		if columns, rows, err := term.GetSize(int(f.Fd())); err == nil {
			return columns, rows
		}
	}
	return 0, 0
}

// oneLine makes text safe, and short enough not to wrap. Zero columns are no limit.
func oneLine(text string, columns int) string {
	runes := []rune(Safe(text))
	if columns > 0 && len(runes) >= columns {
		runes = runes[:columns-1]
	}
	return string(runes)
}

// Safe replaces control characters, so that text from a file or a program
// cannot move the cursor or recolour the screen.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// A Status is a line of progress that is redrawn in place. It writes nothing
// unless its stream is a terminal, and is safe for concurrent use.
type Status struct {
	mu    sync.Mutex
	w     io.Writer
	shown bool
}

// NewStatus returns a status line on w.
func NewStatus(w io.Writer) *Status {
	if !Is(w) {
		return &Status{}
	}
	return &Status{w: w}
}

// Set redraws the line.
func (s *Status) Set(format string, args ...any) {
	if s.w == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(s.w, "\r\x1b[K%s\r", oneLine(fmt.Sprintf(format, args...), Width(s.w)))
	s.shown = true
}

// Clear removes the line.
func (s *Status) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown {
		fmt.Fprint(s.w, "\r\x1b[K")
		s.shown = false
	}
}
