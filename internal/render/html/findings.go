package html

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
)

// A card shows a finding, a lead, a suspect or an accepted finding.
type card struct {
	report.Finding
	// Kind is "finding", "lead", "suspect" or "accepted", and Rank counts from one within it.
	Kind string
	Rank int
	// Excerpt is the source round the line, without its common indent.
	Excerpt []report.SourceLine
}

func cards(kind string, findings []report.Finding) []card {
	var cards []card
	for i, f := range findings {
		lines := f.Context
		if len(lines) == 0 && f.Source != "" {
			lines = []report.SourceLine{{Line: f.Line, Text: f.Source}}
		}
		cards = append(cards, card{Finding: f, Kind: kind, Rank: i + 1, Excerpt: outdent(lines)})
	}
	return cards
}

func outdent(lines []report.SourceLine) []report.SourceLine {
	indent := maxText
	for _, line := range lines {
		if code := strings.TrimLeft(line.Text, "\t"); code != "" {
			indent = min(indent, len(line.Text)-len(code))
		}
	}
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].Text = strings.TrimPrefix(lines[i].Text, strings.Repeat("\t", indent))
	}
	return lines
}

// A bill is the tax's lines, of which the small ones start folded away.
type bill struct{ Large, Small []report.BillLine }

func splitBill(lines []report.BillLine) (b bill) {
	const maxLarge, smallestLarge = 8, 0.01
	for _, line := range lines {
		if line.Share() >= smallestLarge && (len(b.Large) < maxLarge || line.File == "") {
			b.Large = append(b.Large, line)
		} else {
			b.Small = append(b.Small, line)
		}
	}
	return b
}

// delayScale is never so low that harmless waits would fill the chart.
func delayScale(series []report.DelayColumn) float64 {
	top := 2 * report.NoticeableDelay.Seconds()
	for _, column := range series {
		top = max(top, column.Seconds)
	}
	return top
}
