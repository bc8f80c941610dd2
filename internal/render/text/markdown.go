package text

import (
	"io"
	"regexp"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
)

// WriteDiffMarkdown prints what WriteDiff does, for a pull request.
func WriteDiffMarkdown(w io.Writer, r *report.Diff) error {
	p := &printer{}
	p.line("### schedtax: %s\n\n%s", escapeMarkdown(diffOutcome(r)), escapeMarkdown(diffSides(r)))
	p.markdownTable(diffMeasures(r))
	findings := [][]string{{"status", "rule", "line", "finding", "saving"}}
	for _, f := range r.Findings {
		headline := f.Headline
		if f.Note != "" {
			headline += " (" + f.Note + ")"
		}
		findings = append(findings, []string{string(f.Status), f.Rule, diffPosition(f), headline, diffSavings(f)})
	}
	p.markdownTable(findings)
	p.markdownNotes(r.Warnings)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *printer) markdownNotes(notes []string) {
	for _, note := range notes {
		p.line("\nNote: %s", escapeMarkdown(note))
	}
}

// markdownTable writes nothing for a heading with no rows.
func (p *printer) markdownTable(rows [][]string) {
	if len(rows) < 2 {
		return
	}
	p.WriteString("\n")
	for i, row := range rows {
		for _, cell := range row {
			p.WriteString("| " + escapeMarkdown(cell) + " ")
		}
		p.WriteString("|\n")
		if i == 0 {
			p.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
}

var markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#$]")

// escapeMarkdown keeps file names and comments from acting as markup.
func escapeMarkdown(text string) string {
	return markdownSyntax.ReplaceAllString(terminal.Safe(text), `\$0`)
}
