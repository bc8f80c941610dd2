package html

import (
	"fmt"
	"html/template"
	"path"
	"regexp"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/units"
)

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

// A browser breaks a long path or name at any letter, unless it is told of better places.
var (
	pathBreak = regexp.MustCompile(`(/)(\pL)`)
	codeBreak = regexp.MustCompile(`([/.(_])(\pL)`)
)

// breakable escapes a text, and lets a line break between the two groups of a pattern.
func breakable(text string, at *regexp.Regexp) template.HTML {
	return template.HTML(at.ReplaceAllString(template.HTMLEscapeString(text), "$1<wbr>$2"))
}

// codeHTML is plain for a function's name or a line of source.
func codeHTML(text string) template.HTML { return breakable(plain(text), codeBreak) }

// placeHTML is position, with the file's name and the line's number kept together if they fit.
func placeHTML(l report.Location) template.HTML {
	if l.Display == "" {
		return codeHTML(l.Func)
	}
	folder, file := path.Split(plain(l.Display))
	return template.HTML(fmt.Sprintf(`%s<span class="file">%s<span>:%d</span></span>`,
		breakable(folder, codeBreak), breakable(file, codeBreak), l.Line))
}

// pathHTML is plain for a file's path.
func pathHTML(text string) template.HTML { return breakable(plain(text), pathBreak) }

// commitHash matches a whole hash, of which the first group is enough to find the commit.
var commitHash = regexp.MustCompile(`^([0-9a-f]{12})[0-9a-f]{28,}`)

func shortRevision(revision string) string { return plain(commitHash.ReplaceAllString(revision, "$1")) }

func sentenceHTML(text string) template.HTML {
	return breakable(terminal.Safe(sentence(text)), pathBreak)
}

// sentence gives a capital to a terminal's lower-case line, unless its first
// word may be a name.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	isOrdinary := strings.Trim(strings.TrimRight(word, ",:"), "abcdefghijklmnopqrstuvwxyz-") == ""
	if word == "" || word == "schedtax" || !isOrdinary {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// tenths writes a share of CPU as the cards, the bill and the flame graph all do.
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
	return units.Seconds(seconds)
}

// delay writes a figure of delay, which always says if it was inferred.
func delay(seconds float64, inferred bool) string {
	if inferred {
		return duration(seconds) + " (inferred)"
	}
	return duration(seconds)
}

// cores writes a share of CPU as a number of cores. It is empty if the cores in use are unknown.
func cores(share, inUse float64) string {
	// Fewer would only be a row of zeros.
	const fewest = 0.001
	switch {
	case inUse == 0:
		return ""
	case share > 0 && share*inUse < fewest:
		return "<" + units.Number(fewest)
	}
	return units.Number(share * inUse)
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
