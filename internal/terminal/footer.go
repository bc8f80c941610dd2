package terminal

import (
	"fmt"
	"io"
	"os"
)

const (
	saveCursor    = "\x1b7"
	restoreCursor = "\x1b8"
	// makeRoom scrolls by a line if the cursor is on the last row.
	makeRoom = "\x1bD\x1b[A"
	// scrollUpTo confines scrolling to the rows down to the given one.
	scrollUpTo = "\x1b[1;%dr"
	scrollAll  = "\x1b[r"
	clearRow   = "\x1b[%d;1H\x1b[K"
)

// A Footer is a line of progress for when another program is writing to the
// same terminal. It takes the bottom row out of scrolling, so that neither
// overwrites the other. It writes nothing unless its stream is a terminal.
type Footer struct {
	file *os.File
	row  int // the row that it holds, or zero
}

// NewFooter returns a footer on w.
func NewFooter(w io.Writer) *Footer {
	if !Is(w) {
		return &Footer{}
	}
	return &Footer{file: w.(*os.File)}
}

// Set redraws the line.
func (f *Footer) Set(format string, args ...any) {
	if f.file == nil {
		return
	}
	columns, rows := size(f.file)
	if rows < 3 || !inForeground(f.file) {
		f.Clear()
		return
	}
	if rows != f.row {
		f.Clear()
		fmt.Fprintf(f.file, makeRoom+saveCursor+scrollUpTo+restoreCursor, rows-1)
		f.row = rows
	}
	fmt.Fprintf(f.file, saveCursor+clearRow+"%s"+restoreCursor, rows, oneLine(fmt.Sprintf(format, args...), columns))
}

// Clear removes the line, and gives its row back.
func (f *Footer) Clear() {
	if f.row > 0 {
		fmt.Fprintf(f.file, saveCursor+scrollAll+clearRow+restoreCursor, f.row)
		f.row = 0
	}
}
