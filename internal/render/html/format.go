package html

import (
	"fmt"
	"html/template"
	"path"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/units"
)

// functions returns what the templates may call.
func functions() template.FuncMap {
	return template.FuncMap{
		"percent": units.Percent, "number": units.Number, "count": units.Count,
		"tenths": tenths, "duration": duration, "plain": plain, "position": position, "sentence": sentence,
		"width": width, "part": part, "fileLine": fileLine,
		"cards": cards, "splitBill": splitBill, "flame": newFlame, "wakeDiagram": newWakeDiagram,
		"traceCharts": traceCharts, "logCharts": logCharts, "columns": columns, "remarks": remarks, "mainWaits": mainWaits, "delayScale": delayScale,
	}
}

// maxText keeps a generated line or name from swelling the page.
const maxText = 240

// plain cuts a program's text short, and replaces characters that would hide
// or reorder it. The templates do the escaping.
func plain(text string) string {
	if runes := []rune(text); len(runes) > maxText {
		text = string(runes[:maxText]) + "…"
	}
	return terminal.Safe(text)
}

// position names a place by its line, or else by its function.
func position(l report.Location) string {
	if l.Display == "" {
		return plain(l.Func)
	}
	return fmt.Sprintf("%s:%d", plain(l.Display), l.Line)
}

// fileLine is position without the folders, for tight places.
func fileLine(l report.Location) string {
	if l.Display != "" {
		l.Display = path.Base(l.Display)
	}
	return position(l)
}

// sentence gives a capital to a terminal's lower-case line, unless its first
// word may be a name.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if word == "" || word == "schedtax" || strings.Trim(strings.TrimRight(word, ",:"), "abcdefghijklmnopqrstuvwxyz-") != "" {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func tenths(share float64) string {
	switch {
	case share == 0:
		return "–"
	case share < 0.0005:
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

func duration(seconds float64) string {
	if seconds == 0 || seconds >= 1 {
		return units.Number(seconds) + " s"
	}
	return units.Duration(time.Duration(seconds * float64(time.Second)))
}

// width is the length of a bar that shows part of a whole, for a style attribute.
func width(part, whole float64) string {
	if whole <= 0 {
		return "0%"
	}
	return fmt.Sprintf("%.2f%%", 100*min(max(part/whole, 0), 1))
}

// part is width for counts.
func part(n, of int64) string { return width(float64(n), float64(of)) }
