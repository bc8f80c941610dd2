package text

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// table prints aligned rows after a blank line. The first is the heading.
func (p *printer) table(rows [][]string) {
	p.line("")
	look := faint
	for _, line := range align(rows) {
		p.line("  %s", p.paint(look, line))
		look = ""
	}
}

// wideTable is for rows that end in a sentence, which goes under its row if the terminal is too narrow.
func (p *printer) wideTable(rows [][]string) {
	if p.Width == 0 || !slices.ContainsFunc(align(rows), func(line string) bool { return utf8.RuneCountInString(line)+2 >= p.Width }) {
		p.table(rows)
		return
	}
	last := len(rows[0]) - 1
	var figures [][]string
	for _, row := range rows {
		figures = append(figures, row[:last])
	}
	lines := align(figures)
	p.line("\n  %s", p.paint(faint, lines[0]))
	for i, row := range rows[1:] {
		p.line("  %s", p.paint("", lines[i+1]))
		p.sentence("", "        ", faint, row[last])
	}
}

func align(rows [][]string) (lines []string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	w.Flush()
	for line := range strings.Lines(aligned.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

func (p *printer) notes(notes []string) {
	if len(notes) > 0 {
		p.line("")
	}
	for _, note := range notes {
		p.sentence(bold, "note: ", "", note)
	}
}
