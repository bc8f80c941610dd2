package text

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/schedtax/schedtax/internal/terminal"
)

// Style says what the reader's terminal can show.
type Style struct {
	Colour bool
	// Width is where to wrap sentences; zero leaves them whole, for logs and grep.
	Width int
}

// StyleFor returns the style that suits w.
func StyleFor(w io.Writer) Style { return Style{terminal.WantsColour(w), terminal.Width(w)} }

// The escape codes for the few looks that a report uses.
const (
	bold   = "1"
	faint  = "2"
	green  = "1;32"
	yellow = "1;33"
	blue   = "1;34"
)

// A printer builds the text. Whatever came from a capture passes through
// paint or sentence, which make it safe for a terminal.
type printer struct {
	Style
	strings.Builder
}

func (p *printer) paint(look, text string) string {
	text = terminal.Safe(text)
	if !p.Colour || look == "" || text == "" {
		return text
	}
	return "\x1b[" + look + "m" + text + "\x1b[0m"
}

func (p *printer) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

// sentence prints text after a label, wrapped so that it hangs clear of the label.
func (p *printer) sentence(labelLook, label, look, text string) {
	indent := utf8.RuneCountInString(label)
	const narrowest = 30
	room := p.Width - 1 - indent
	if p.Width > 0 && room < narrowest {
		room, indent = max(p.Width-1-indent, 1), 4
	}
	prefix := p.paint(labelLook, label)
	var current string
	for word := range strings.SplitSeq(text, " ") {
		if p.Width > 0 && current != "" && utf8.RuneCountInString(current+" "+word) > room {
			p.line("%s%s", prefix, p.paint(look, current))
			prefix, current, room = strings.Repeat(" ", indent), "", p.Width-1-indent
		}
		current = strings.TrimPrefix(current+" "+word, " ")
	}
	p.line("%s%s", prefix, p.paint(look, current))
}
