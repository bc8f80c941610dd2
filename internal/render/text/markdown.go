package text

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/schedtax/schedtax/internal/experiment/diff"
	"github.com/schedtax/schedtax/internal/terminal"
)

// WriteDiffMarkdown prints what WriteDiff does, for a pull request.
func WriteDiffMarkdown(w io.Writer, r *diff.Result) error {
	var b strings.Builder
	fmt.Fprintf(&b, "### schedtax: %s\n\n%s\n", escapeMarkdown(diffOutcome(r)), escapeMarkdown(diffSides(r)))
	markdownTable(&b, diffMeasures(r))
	findings := [][]string{{"status", "rule", "line", "finding", "saving"}}
	for _, f := range r.Findings {
		headline := f.Headline
		if f.Note != "" {
			headline += " (" + f.Note + ")"
		}
		findings = append(findings, []string{string(f.Status), f.Rule, diffPosition(f), headline, diffSavings(f)})
	}
	markdownTable(&b, findings)
	if len(r.Warnings) > 0 {
		b.WriteString("\n")
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&b, "- Note: %s\n", escapeMarkdown(warning))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// markdownTable writes nothing for a heading with no rows.
func markdownTable(b *strings.Builder, rows [][]string) {
	if len(rows) < 2 {
		return
	}
	b.WriteString("\n")
	for i, row := range rows {
		for _, cell := range row {
			b.WriteString("| " + escapeMarkdown(cell) + " ")
		}
		b.WriteString("|\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
}

var markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#$]")

// escapeMarkdown keeps file names and comments from acting as markup.
func escapeMarkdown(text string) string {
	return markdownSyntax.ReplaceAllString(terminal.Safe(text), `\$0`)
}
