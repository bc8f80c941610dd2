package rewrite

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/printer"
	"go/token"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// keepLayout returns the edited source with its changed lines formatted, and all others as the original has them.
//
// It formats both versions, so that they differ only by the change, and carries that difference over to the
// original. The result must format to the same text as the edited source, which shows that it is the same
// program. If it does not, the whole file is formatted instead.
func keepLayout(original, edited string) ([]byte, error) {
	want, err := format.Source([]byte(edited))
	if err != nil || original == "" {
		return want, err
	}
	plain := withoutCR(original)
	if formatsTo(plain, []byte(original)) {
		return want, nil
	}
	base := reprint(plain, false)
	// Sorting the imports would move lines that the change does not need, unless the author has sorted them.
	changed := reprint(edited, reprint(plain, true) == base)
	lines := splitLines(original)
	merged := mergeLines(lines, splitLines(base), splitLines(changed))
	if formatsTo(withoutCR(merged), want) {
		return []byte(merged), nil
	}
	return bytes.ReplaceAll(want, []byte("\n"), []byte(lineEnding(lines[0]))), nil
}

func formatsTo(source string, want []byte) bool {
	got, err := format.Source([]byte(source))
	return err == nil && bytes.Equal(got, want)
}

// withoutCR turns CRLF into LF, since the printer places comments differently with CRLF.
// That changes no raw string, because the compiler drops their carriage returns too.
func withoutCR(source string) string { return strings.ReplaceAll(source, "\r\n", "\n") }

// gofmtPrinter has the settings of gofmt. Unlike package format, it neither sorts imports nor respells numbers.
var gofmtPrinter = printer.Config{Mode: printer.UseSpaces | printer.TabIndent, Tabwidth: 8}

// reprint lays source out as gofmt does. It returns nothing if the source is not valid.
func reprint(source string, sortImports bool) string {
	fset := token.NewFileSet()
	tree, err := parser.ParseFile(fset, "", source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return ""
	}
	if sortImports {
		ast.SortImports(fset, tree)
	}
	var out strings.Builder
	if err := gofmtPrinter.Fprint(&out, fset, tree); err != nil {
		return ""
	}
	return out.String()
}

// mergeLines makes in original the change that turns base, which is its formatted form, into changed.
// It goes from one line that all three share to the next, and takes what lies between from one of them.
func mergeLines(original, base, changed []string) string {
	inOriginal := matchLines(withoutSpaces(base), withoutSpaces(original))
	inChanged := matchLines(base, changed)
	// The ends of the files count as a shared line, so that the loop also covers what follows the last real one.
	inOriginal[len(base)] = len(original)
	inChanged[len(base)] = len(changed)
	indent := indentUnit(original)
	var out strings.Builder
	var doneOriginal, doneBase, doneChanged int
	for b := range len(base) + 1 {
		o, isInOriginal := inOriginal[b]
		c, isInChanged := inChanged[b]
		if !isInOriginal || !isInChanged {
			continue
		}
		if strings.Join(base[doneBase:b], "") == strings.Join(changed[doneChanged:c], "") {
			out.WriteString(strings.Join(original[doneOriginal:o], ""))
		} else {
			ending := lineEnding(original[max(0, min(doneOriginal, len(original)-2))])
			writeNewLines(&out, changed[doneChanged:c], indent, ending)
		}
		if b < len(base) {
			out.WriteString(original[o])
		}
		doneOriginal = o + 1
		doneBase = b + 1
		doneChanged = c + 1
	}
	return out.String()
}

// writeNewLines writes formatted lines with the file's own indentation and line ending.
func writeNewLines(out *strings.Builder, lines []string, indent, ending string) {
	if out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
		out.WriteString(ending) // the original's last line had none
	}
	for _, line := range lines {
		code := strings.TrimLeft(line, "\t")
		out.WriteString(strings.Repeat(indent, len(line)-len(code)))
		out.WriteString(strings.TrimSuffix(code, "\n") + ending)
	}
}

// indentUnit returns a tab, unless the file indents only with spaces. Then it returns the first such indentation.
func indentUnit(lines []string) string {
	unit := "\t"
	for _, line := range lines {
		if strings.HasPrefix(line, "\t") {
			return "\t"
		}
		code := strings.TrimLeft(line, " ")
		// A single space is more likely to align the stars of a block comment.
		if width := len(line) - len(code); unit == "\t" && width > 1 && strings.TrimSpace(code) != "" {
			unit = line[:width]
		}
	}
	return unit
}

func lineEnding(line string) string {
	if strings.HasSuffix(line, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// splitLines returns the lines of text, each with its line ending.
func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }

func withoutSpaces(lines []string) []string {
	var bare []string
	for _, line := range lines {
		bare = append(bare, strings.Join(strings.Fields(line), "")+"\n")
	}
	return bare
}

// matchLines maps the index of each line of a that b has kept to its index in b.
func matchLines(a, b []string) map[int]int {
	matches := map[int]int{}
	var i, j int
	keep := func() {
		matches[i] = j
		i++
		j++
	}
	unified := diff.Diff("a", []byte(strings.Join(a, "")), "b", []byte(strings.Join(b, "")))
	_, hunks, _ := strings.Cut(string(unified), "+++ b\n")
	for line := range strings.Lines(hunks) {
		switch line[0] {
		case '@':
			var first int
			_, _ = fmt.Sscanf(line, "@@ -%d", &first) // every hunk starts with this
			for i < first-1 {
				keep()
			}
		case ' ':
			keep()
		case '-':
			i++
		case '+':
			j++
		}
	}
	for i < len(a) {
		keep()
	}
	return matches
}
