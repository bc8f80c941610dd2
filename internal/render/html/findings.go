package html

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// A card shows one finding of any kind.
type card struct {
	report.Finding
	// Kind is "finding", "lead", "suspect", "accepted", "delay" or "accepted-delay".
	Kind string
	// Rank counts from one within the kind.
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

// cardsWithCost returns the cards that own a part of the bill and of the flame graph.
func cardsWithCost(r *report.Report) []card {
	all := slices.Concat(cards("finding", r.Findings), cards("lead", r.Leads), cards("accepted", r.Accepted))
	return slices.DeleteFunc(all, func(c card) bool { return !c.HasCost() })
}

// Anchor returns the id of the card's element.
func (c card) Anchor() string { return fmt.Sprintf("%s-%d", c.Kind, c.Rank) }

// Title returns what other sections call the card, such as "lead 2".
func (c card) Title() string { return fmt.Sprintf("%s %d", c.Kind, c.Rank) }

// HasCost reports whether any CPU time belongs to the card.
func (c card) HasCost() bool { return c.Cost != nil && c.Cost.Share() > 0 }

// Balance explains the gap between the cost and the predicted saving. It is empty if there is none to speak of.
func (c card) Balance() string {
	// A smaller gap may come of rounding alone.
	const smallestGap = 0.015
	if !c.HasCost() || c.Saving == nil {
		return ""
	}
	gap := c.Cost.Share() - c.Saving.Share
	switch {
	case gap >= smallestGap:
		return fmt.Sprintf("About %s of CPU is expected to remain after this change, "+
			"which removes only a part of the cost or has a cost of its own.", units.Percent(gap))
	case -gap >= smallestGap:
		return "The saving is larger than the cost, because the change should also remove CPU time that is spent elsewhere."
	}
	return ""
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
