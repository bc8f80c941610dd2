package syntax

import (
	"go/ast"
	"go/token"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// A Text is the source of one file. Its edits work on text, not on the tree, so comments stay where they are.
// They keep the file's indentation and line endings wherever a statement has its lines to itself.
type Text struct {
	File   *token.File
	Source string
}

// Span returns the source from one position up to another.
func (t Text) Span(from, to token.Pos) string {
	return t.Source[t.File.Offset(from):t.File.Offset(to)]
}

// indent returns what comes before pos on its line.
func (t Text) indent(pos token.Pos) string {
	before := t.Source[:t.File.Offset(pos)]
	return before[strings.LastIndexByte(before, '\n')+1:]
}

// trailer returns the rest of the line after pos, with its line ending, unless there is code in it.
func (t Text) trailer(pos token.Pos) (string, bool) {
	rest, _, ended := strings.Cut(t.Source[t.File.Offset(pos):], "\n")
	trimmed := strings.TrimSpace(rest)
	return rest + "\n", ended && (trimmed == "" || strings.HasPrefix(trimmed, "//"))
}

// OwnsLines reports whether no other code shares a line with n.
func (t Text) OwnsLines(n ast.Node) bool {
	_, last := t.trailer(n.End())
	return last && strings.TrimSpace(t.indent(n.Pos())) == ""
}

// line returns code as a line that is indented and ended like n's.
func (t Text) line(n ast.Node, code string) string {
	if trailer, _ := t.trailer(n.End()); strings.HasSuffix(trailer, "\r\n") {
		return t.indent(n.Pos()) + code + "\r\n"
	}
	return t.indent(n.Pos()) + code + "\n"
}

// extent returns the start of n's first line and the end of its last.
func (t Text) extent(n ast.Node) (start, end token.Pos) {
	trailer, _ := t.trailer(n.End())
	return n.Pos() - token.Pos(len(t.indent(n.Pos()))), n.End() + token.Pos(len(trailer))
}

func insertion(at token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: at, End: at, NewText: []byte(text)}
}

// InsertBefore puts code on a line before the statement n.
func (t Text) InsertBefore(n ast.Node, code string) analysis.TextEdit {
	if !t.OwnsLines(n) {
		return insertion(n.Pos(), code+"\n")
	}
	start, _ := t.extent(n)
	return insertion(start, t.line(n, code))
}

// InsertAfter puts code on a line after the statement n.
func (t Text) InsertAfter(n ast.Node, code string) analysis.TextEdit {
	if !t.OwnsLines(n) {
		return t.InsertBelow(n.End(), code)
	}
	_, end := t.extent(n)
	return insertion(end, t.line(n, code))
}

// InsertBelow starts a new line of code after pos, and after the comment that may follow pos. It does not indent.
func (t Text) InsertBelow(pos token.Pos, code string) analysis.TextEdit {
	if trailer, last := t.trailer(pos); last {
		return insertion(pos+token.Pos(len(trailer)), code+"\n")
	}
	return insertion(pos, "\n"+code+"\n")
}

// Remove deletes n, with its lines if it has them to itself.
func (t Text) Remove(n ast.Node) analysis.TextEdit {
	if !t.OwnsLines(n) {
		return analysis.TextEdit{Pos: n.Pos(), End: n.End()}
	}
	start, end := t.extent(n)
	return analysis.TextEdit{Pos: start, End: end}
}
