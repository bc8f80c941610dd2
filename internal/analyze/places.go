package analyze

import (
	"path"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/source"
)

// contextLines is how much source a finding carries on each side of its line.
const contextLines = 4

// places turns frames into the report's locations.
type places struct {
	finder *source.Finder
}

func (p places) location(f callstack.Frame) report.Location {
	if f.IsZero() {
		return report.Location{}
	}
	owner := p.finder.Owners().Of(f)
	display := owner.Rel
	if name, _, _ := strings.Cut(owner.Module, "@"); name != source.Std {
		display = path.Join(name, owner.Rel)
	}
	if display == "" {
		display = f.File
	}
	return report.Location{File: p.finder.Path(f), Line: f.Line, Func: f.Func, Display: display, Module: owner.Module,
		Source: p.text(f)}
}

// optional is nil for the zero Frame.
func (p places) optional(f callstack.Frame) *report.Location {
	if f.IsZero() {
		return nil
	}
	return new(p.location(f))
}

func (p places) text(f callstack.Frame) string {
	text, _ := p.finder.Line(f, f.Line)
	return text
}

func (p places) context(f callstack.Frame) (lines []report.SourceLine) {
	for n := f.Line - contextLines; n <= f.Line+contextLines; n++ {
		if text, ok := p.finder.Line(f, n); ok {
			lines = append(lines, report.SourceLine{Line: n, Text: text})
		}
	}
	return lines
}
