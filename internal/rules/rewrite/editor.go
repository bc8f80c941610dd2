package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"

	"github.com/schedtax/schedtax/internal/report"
)

// An editor gathers one rewrite's edits of one package. They are text, which
// keeps the comments where they were, and need no indentation.
type editor struct {
	*Source
	finding report.Finding
	pkg     *packages.Package
	info    *types.Info
	home    *file
	edits   []edit
	// taken holds the names that the change has declared.
	taken map[string]bool
}

// locate returns the file and offset of pos. In a file that may not be edited, the file is nil.
func (e *editor) locate(pos token.Pos) (*file, int) {
	in := e.pkg.Fset.File(pos)
	return e.file(in.Name()), in.Offset(pos)
}

func (e *editor) span(from, to token.Pos) string {
	f, start := e.locate(from)
	return f.text[start : start+int(to-from)]
}

func (e *editor) text(n ast.Node) string { return e.span(n.Pos(), n.End()) }

func (e *editor) replaceSpan(from, to token.Pos, format string, args ...any) {
	f, start := e.locate(from)
	e.edits = append(e.edits, edit{file: f, start: start, end: start + int(to-from), text: fmt.Sprintf(format, args...)})
}

// replace keeps the comment that ends a line on that line, when the line comes to open a block.
func (e *editor) replace(n ast.Node, format string, args ...any) {
	text, end := fmt.Sprintf(format, args...), n.End()
	if first, rest, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "{") && rest != "" {
		end = e.lineEnd(n)
		text = first + e.span(n.End(), end) + "\n" + rest
	}
	e.replaceSpan(n.Pos(), end, "%s", text)
}

func (e *editor) insert(at token.Pos, format string, args ...any) {
	e.replaceSpan(at, at, format, args...)
}

// lineEnd returns the position after n, and after the comment that ends its line.
func (e *editor) lineEnd(n ast.Node) token.Pos {
	f, end := e.locate(n.End())
	rest, _, _ := strings.Cut(f.text[end:], "\n")
	if trimmed := strings.TrimSpace(rest); trimmed == "" || strings.HasPrefix(trimmed, "//") {
		return n.End() + token.Pos(len(rest))
	}
	return n.End()
}

func (e *editor) insertAfter(stmt ast.Node, format string, args ...any) {
	e.insert(e.lineEnd(stmt), "\n"+format, args...)
}

// remove deletes a statement, with its lines if it has them to itself.
func (e *editor) remove(n ast.Node) {
	f, start := e.locate(n.Pos())
	_, end := e.locate(e.lineEnd(n))
	if before := strings.TrimRight(f.text[:start], " \t"); strings.HasSuffix(before, "\n") && strings.HasPrefix(f.text[end:], "\n") {
		start, end = len(before), end+1
	}
	e.edits = append(e.edits, edit{file: f, start: start, end: end})
}

// discard deletes a statement, the comment above it, and the variables that only it used.
func (e *editor) discard(stmt inspector.Cursor) {
	e.remove(stmt.Node())
	line := func(pos token.Pos) int { return e.pkg.Fset.Position(pos).Line }
	for _, comment := range e.home.Node().(*ast.File).Comments {
		previous, follows := stmt.PrevSibling()
		ownLine := !follows || line(previous.Node().End()) < line(comment.Pos())
		if line(comment.End()) == line(stmt.Node().Pos())-1 && ownLine && line(stmt.Parent().Node().Pos()) < line(comment.Pos()) {
			e.remove(comment)
		}
	}
	seen := map[types.Object]bool{}
	for id := range stmt.Preorder((*ast.Ident)(nil)) {
		v := e.local(id.Node().(*ast.Ident))
		if v == nil || seen[v] || slices.ContainsFunc(e.uses(v), func(use inspector.Cursor) bool { return !stmt.Contains(use) }) {
			continue
		}
		seen[v] = true
		declared := e.declaration(v)
		switch n := declared.Parent().Node().(type) {
		case *ast.RangeStmt:
			if n.Value == nil {
				e.replaceSpan(n.Key.Pos(), n.Range, "")
			} else {
				e.replace(declared.Node(), "_")
			}
		case *ast.AssignStmt:
			if !stmt.Contains(declared) && len(n.Lhs) == 1 && inList(declared.Parent()) {
				e.remove(n)
			}
		case *ast.ValueSpec:
			if decl := declared.Parent().Parent().Node().(*ast.GenDecl); len(n.Names)+len(decl.Specs) == 2 && !stmt.Contains(declared) {
				e.remove(decl)
			}
		}
	}
}

// fresh returns a name like base that the declaration round c does not use.
func (e *editor) fresh(c inspector.Cursor, base string) string {
	for c.Parent().Parent().Node() != nil {
		c = c.Parent()
	}
	for n := 1; ; n++ {
		name := base
		if n > 1 {
			name += strconv.Itoa(n)
		}
		if key := fmt.Sprint(c.Node().Pos(), " ", name); !e.taken[key] && !contains(c.Node(), func(id *ast.Ident) bool { return id.Name == name }) {
			e.taken[key] = true
			return name
		}
	}
}

// imported returns the name of a package in n's file, which it imports if need be.
func (e *editor) imported(n ast.Node, importPath string) string {
	f, _ := e.locate(n.Pos())
	for _, spec := range f.Node().(*ast.File).Imports {
		if name := e.info.PkgNameOf(spec); name != nil && name.Imported().Path() == importPath && name.Name() != "_" {
			return name.Name()
		}
	}
	e.edits = append(e.edits, edit{file: f, imports: importPath})
	return path.Base(importPath)
}

// since reports whether the file is written for the given release of Go, or a later one.
func (e *editor) since(release string) bool {
	have := e.info.FileVersions[e.home.Node().(*ast.File)]
	return have == "" || version.Compare(have, release) >= 0
}
