package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/syntax"
)

// An editor gathers the edits of one rewrite at one node. They need no indentation, since Apply formats them.
type editor struct {
	*prove.Program
	source  *Source
	finding report.Finding
	change  Change
	// err is set by an edit that cannot be made.
	err error
}

func (s *Source) newEditor(r rewrite, finding report.Finding) *editor {
	change := Change{Summary: r.summary, TradeOff: r.tradeOff, Note: r.note, rewrite: r.name}
	return &editor{Program: s.program, source: s, finding: finding, change: change}
}

var errInternal = errors.New("schedtax failed to analyse this code, which is a bug")

// run tries a rewrite at a node. A panic on unforeseen syntax declines the rewrite, so that the user
// does not lose a trial that may have taken minutes.
func (e *editor) run(r rewrite, node inspector.Cursor) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %s: %v", errInternal, r.name, cause)
		}
	}()
	if err := r.at(e, node); err != nil {
		return err
	}
	return e.err
}

// fileAt returns the file that holds pos. If that may not be edited, the rewrite fails.
func (e *editor) fileAt(pos token.Pos) *file {
	f := e.source.fileAt(pos)
	if f == nil {
		e.err = errors.New("the code that would have to change is generated, or is in a dependency")
	}
	return f
}

func (e *editor) span(from, to token.Pos) string {
	if f := e.fileAt(from); f != nil {
		return f.Span(from, to)
	}
	return ""
}

func (e *editor) text(n ast.Node) string { return e.span(n.Pos(), n.End()) }

// edit adds the edit that build makes of the file which holds pos.
func (e *editor) edit(pos token.Pos, build func(syntax.Text) analysis.TextEdit) {
	if f := e.fileAt(pos); f != nil {
		e.add(f, build(f.Text))
	}
}

func (e *editor) add(f *file, edits ...analysis.TextEdit) {
	for _, t := range edits {
		start := f.File.Offset(t.Pos)
		end := f.File.Offset(t.End)
		e.change.edits = append(e.change.edits, edit{file: f, start: start, end: end, text: string(t.NewText)})
	}
}

func (e *editor) replaceSpan(from, to token.Pos, format string, args ...any) {
	e.edit(from, func(syntax.Text) analysis.TextEdit {
		return analysis.TextEdit{Pos: from, End: to, NewText: fmt.Appendf(nil, format, args...)}
	})
}

// replace keeps the comment that follows a one-line statement on the first line of its replacement.
func (e *editor) replace(n ast.Node, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	end := n.End()
	first, rest, several := strings.Cut(text, "\n")
	if f := e.fileAt(end); f != nil && several && syntax.Is[ast.Stmt](n) && f.OwnsLines(n) {
		if !strings.Contains(e.text(n), "\n") && !strings.Contains(text, "`") {
			end = f.Remove(n).End - 1
			text = first + e.span(n.End(), end) + "\n" + rest
		}
	}
	e.replaceSpan(n.Pos(), end, "%s", text)
}

func (e *editor) insert(at token.Pos, format string, args ...any) {
	e.replaceSpan(at, at, format, args...)
}

// insertBefore puts code before a statement, and before its label and the comment above it.
func (e *editor) insertBefore(stmt inspector.Cursor, format string, args ...any) {
	first := labelled(stmt).Node()
	if comment := e.commentAbove(first); comment != nil {
		first = comment
	}
	e.edit(first.Pos(), func(t syntax.Text) analysis.TextEdit {
		return t.InsertBefore(first, fmt.Sprintf(format, args...))
	})
}

func (e *editor) insertAfter(stmt ast.Node, format string, args ...any) {
	e.edit(stmt.Pos(), func(t syntax.Text) analysis.TextEdit {
		return t.InsertAfter(stmt, fmt.Sprintf(format, args...))
	})
}

// insertBelow starts a line after pos, such as the first line of a block.
func (e *editor) insertBelow(pos token.Pos, format string, args ...any) {
	e.edit(pos, func(t syntax.Text) analysis.TextEdit { return t.InsertBelow(pos, fmt.Sprintf(format, args...)) })
}

func (e *editor) remove(n ast.Node) {
	e.edit(n.Pos(), func(t syntax.Text) analysis.TextEdit { return t.Remove(n) })
}

// declareBefore adds a package-level declaration before the one that holds c.
func (e *editor) declareBefore(c inspector.Cursor, format string, args ...any) {
	at := syntax.TopLevel(c).Node().Pos()
	if comment := e.commentAbove(syntax.TopLevel(c).Node()); comment != nil {
		at = comment.Pos()
	}
	e.insert(at, format+"\n\n", args...)
}

// declareLast adds a package-level declaration at the end of c's file.
func (e *editor) declareLast(c inspector.Cursor, format string, args ...any) {
	if f := e.fileAt(c.Node().Pos()); f != nil {
		e.insert(f.File.Pos(f.File.Size()), "\n\n"+format+"\n", args...)
	}
}

// commentAbove returns the comment that has the lines just above n to itself, or nil.
func (e *editor) commentAbove(n ast.Node) *ast.CommentGroup {
	f := e.fileAt(n.Pos())
	if f == nil {
		return nil
	}
	for _, comment := range f.root.Node().(*ast.File).Comments {
		if comment.End() < n.Pos() && f.File.Line(comment.End()) == f.File.Line(n.Pos())-1 && f.OwnsLines(comment) {
			if strings.TrimSpace(f.Span(comment.End(), n.Pos())) == "" {
				return comment
			}
		}
	}
	return nil
}

// labelled returns the statement with its label, if it has one.
func labelled(stmt inspector.Cursor) inspector.Cursor {
	if stmt.ParentEdgeKind() == edge.LabeledStmt_Stmt {
		return stmt.Parent()
	}
	return stmt
}

// A scopedName is a name in a package or in one declaration.
type scopedName struct {
	scope any
	name  string
}

// freshName returns the first name like base that is not in use, and that no other purpose has claimed.
func (e *editor) freshName(scope any, base string, purpose any, inUse func(string) bool) string {
	for n := 1; ; n++ {
		name := base
		if n > 1 {
			name += strconv.Itoa(n)
		}
		owner, claimed := e.source.names[scopedName{scope, name}]
		if !inUse(name) && (!claimed || owner == purpose) {
			e.source.names[scopedName{scope, name}] = purpose
			return name
		}
	}
}

func mentionsName(n ast.Node, name string) bool {
	return syntax.Contains(n, func(id *ast.Ident) bool { return id.Name == name })
}

// local returns a name for a new variable at c.
func (e *editor) local(c inspector.Cursor, base string) string {
	decl := syntax.TopLevel(c).Node()
	if syntax.HasGoto(decl) {
		e.err = errors.New("the function has a goto, which may not jump over a new variable")
	}
	return e.freshName(decl, base, c, func(name string) bool { return mentionsName(decl, name) })
}

// global returns a name for a new package-level declaration that c will use.
// The same purpose gets the same name within a file.
func (e *editor) global(c inspector.Cursor, base string, purpose any) string {
	f := e.fileAt(c.Node().Pos())
	if f == nil {
		return base
	}
	return e.freshName(f.pkg, base, [2]any{f, purpose}, func(name string) bool {
		for _, tree := range f.pkg.Syntax {
			if f.pkg.TypesInfo.Scopes[tree].Lookup(name) != nil {
				return true
			}
		}
		return f.pkg.Types.Scope().Lookup(name) != nil || types.Universe.Lookup(name) != nil ||
			mentionsName(syntax.TopLevel(c).Node(), name) || e.source.unreadMentions(f.pkg.Types, name, true)
	})
}

// lookup returns what a name means at pos, or nil.
func (f *file) lookup(name string, pos token.Pos) types.Object {
	_, obj := f.pkg.Types.Scope().Innermost(pos).LookupParent(name, pos)
	return obj
}

// namesType reports whether the text of a type stands for t at pos, where a variable may hide one of its names.
func (e *editor) namesType(text string, t types.Type, pos token.Pos) bool {
	f := e.fileAt(pos)
	if f == nil {
		return false
	}
	found, err := types.Eval(e.source.config.Fset, f.pkg.Types, pos, text)
	return err == nil && found.IsType() && types.Identical(found.Type, t)
}

// imported returns the name by which code at n can use a package, which it imports if need be.
func (e *editor) imported(n ast.Node, importPath string) string {
	f := e.fileAt(n.Pos())
	if f == nil {
		return ""
	}
	for _, spec := range f.root.Node().(*ast.File).Imports {
		name := f.pkg.TypesInfo.PkgNameOf(spec)
		if name != nil && name.Imported().Path() == importPath && f.lookup(name.Name(), n.Pos()) == name {
			return name.Name()
		}
	}
	added := edit{file: f, importPath: importPath}
	name := path.Base(importPath)
	for f.lookup(name, n.Pos()) != nil || e.LeftOutDeclares(f.pkg.Types, name) {
		name = "std" + name
		added.importName = name
	}
	if !slices.Contains(e.change.edits, added) {
		e.change.edits = append(e.change.edits, added)
	}
	return name
}

// needs makes the rewrite fail unless the file at n is written for the given release of Go or a later one,
// and the predeclared names have their usual meaning there.
func (e *editor) needs(n ast.Node, release string, names ...string) {
	f := e.fileAt(n.Pos())
	if f == nil {
		return
	}
	have := f.pkg.TypesInfo.FileVersions[f.root.Node().(*ast.File)]
	if have != "" && version.Compare(have, release) < 0 {
		e.err = fmt.Errorf("the cure needs %s, and the module is written for %s", release, have)
	}
	for _, name := range names {
		if f.lookup(name, n.Pos()) != types.Universe.Lookup(name) {
			e.err = fmt.Errorf("the cure needs the built-in %s, which the code redeclares", name)
		}
	}
}
