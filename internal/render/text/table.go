package text

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// table prints aligned rows after a blank line. The first is the heading.
func (p *printer) table(rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	w.Flush()
	p.line("")
	look := faint
	for line := range strings.Lines(aligned.String()) {
		p.line("  %s", p.paint(look, strings.TrimRight(line, " \n")))
		look = ""
	}
}

func (p *printer) notes(notes []string) {
	if len(notes) > 0 {
		p.line("")
	}
	for _, note := range notes {
		p.sentence(bold, "note: ", "", note)
	}
}
