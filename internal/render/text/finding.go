package text

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

func (p *printer) finding(kind, look string, f report.Finding) {
	p.line("")
	p.sentence(look, fmt.Sprintf("%s[%s]: ", kind, f.Rule), bold, f.Headline)
	number := strconv.Itoa(f.Line)
	gutter := strings.Repeat(" ", max(len(number), 2))
	if f.File != "" {
		p.line("%s%s %s", gutter, p.paint(blue, "-->"), p.paint("", position(f.Location)))
	}
	if f.Source != "" {
		p.line("%s %s", p.paint(blue, fmt.Sprintf("%*s |", len(gutter), number)), p.paint("", "    "+strings.TrimSpace(f.Source)))
	}
	item := func(label, look string, sentences ...string) {
		for _, s := range sentences {
			p.sentence(blue, fmt.Sprintf("%s = %-11s", gutter, label+":"), look, s)
		}
	}
	if f.Cost != nil && f.Cost.Share() > 0 {
		item("cost", bold, f.Cost.String())
	}
	item("measured", "", f.Measured...)
	item("estimated", "", f.Estimated...)
	if len(f.Related) > 0 {
		var others []string
		for _, r := range f.Related {
			others = append(others, fmt.Sprintf("%s (%s)", position(r.Location), r.What))
		}
		item("note", "", "see also "+strings.Join(others, ", "))
	}
	item("note", "", f.Notes...)
	item("help", "", f.Remedy)
	item("no help", "", f.WontHelp...)
	if s := f.Saving; s != nil {
		item("saving", bold, "predicted "+interval(s))
	}
	if f.Delay != nil {
		item("delay", bold, f.Delay.String())
	}
	if f.Uncertain != "" {
		item("unsure", "", f.Uncertain)
	}
	item("more", "", "schedtax explain "+f.Rule)
	if f.Try != "" { // on one line, so that it can be pasted
		p.line("%s%s", p.paint(blue, fmt.Sprintf("%s = %-11s", gutter, "try:")), p.paint("", f.Try))
	}
}

func interval(s *report.Saving) string {
	return fmt.Sprintf("%s of CPU (%s to %s)", units.Percent(s.Share), units.Percent(s.Low), units.Percent(s.High))
}

func (p *printer) accepted(findings []report.Finding) {
	if len(findings) > 0 {
		p.line("")
	}
	for _, f := range findings {
		text := position(f.Location)
		if f.Saving != nil {
			text += " would save " + interval(f.Saving)
		}
		if f.Delay != nil {
			text += " holds requests " + f.Delay.String()
		}
		if f.Reason != "" {
			text += "; reason: " + f.Reason
		}
		p.sentence(faint, fmt.Sprintf("accepted[%s]: ", f.Rule), "", text)
	}
}
