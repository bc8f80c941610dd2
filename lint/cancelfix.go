package lint

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// fixes returns the edit that cancels the context after its last use, and
// before each jump out of the statements up to there. It returns none unless
// the context is provably out of use at all those places.
func (a *arming) fixes(pass *analysis.Pass) []analysis.SuggestedFix {
	if len(a.loops) == 0 {
		return nil
	}
	span := a.lifetime(pass.ResultOf[borrowAnalyzer].(*borrowers))
	if span == nil {
		return nil
	}
	e := newLineEditor(pass, a.call.Pos())
	if e == nil {
		return nil
	}
	call := a.cancel.Name() + "()"
	if a.cancel.Type().Underlying().(*types.Signature).Params().Len() > 0 {
		call = a.cancel.Name() + "(nil)"
	}
	for _, exit := range exitsFrom(span) {
		if previous, ok := exit.PrevSibling(); ok && a.isCancelCall(previous.Node()) {
			continue
		}
		if a.usesContext(exit) || !a.cancelInScope(pass, exit.Node().Pos()) {
			return nil
		}
		e.insertBefore(exit.Node(), call)
	}
	for _, deferral := range a.deferred {
		if variable(a.info, deferral.(*ast.DeferStmt).Call.Fun) != a.cancel || len(deferral.(*ast.DeferStmt).Call.Args) > 0 {
			return nil // it does more than cancel
		}
		e.remove(deferral)
	}
	if last := span[len(span)-1].Node(); !isJump(last) {
		e.insertAfter(last, call)
	}
	if e.failed {
		return nil
	}
	return []analysis.SuggestedFix{{Message: "Call " + call + " once the context is out of use", TextEdits: e.edits}}
}

// lifetime returns the statements from the arming to the context's last use, or
// nil if the context may be in use after them.
func (a *arming) lifetime(b *borrowers) []inspector.Cursor {
	stmt := a.stmt.Node()
	if _, ok := stmt.(*ast.AssignStmt); !ok || !inStatementList(a.stmt) || a.ctx == nil || a.cancel == nil {
		return nil
	}
	if !within(stmt, a.ctx.Pos()) || !within(stmt, a.cancel.Pos()) || !b.onlyBorrowed(a.ctx, a.fn) {
		return nil
	}
	for id := range mentions(a.info, a.fn, a.cancel) {
		if id.ParentEdgeKind() != edge.CallExpr_Fun && !isDiscarded(id) {
			return nil // the variable may come to hold another function
		}
	}
	var rest []inspector.Cursor
	length := 1
	for c, ok := a.stmt, true; ok; c, ok = c.NextSibling() {
		if contains(c.Node(), isGoto) {
			return nil // may jump back to a use
		}
		rest = append(rest, c)
		if a.usesContext(c) {
			length = len(rest)
		}
	}
	return rest[:length]
}

func (a *arming) usesContext(c inspector.Cursor) bool {
	return len(slices.Collect(mentions(a.info, c, a.ctx))) > 0
}

func (a *arming) isCancelCall(n ast.Node) bool {
	if stmt, ok := n.(*ast.ExprStmt); ok {
		call, ok := stmt.X.(*ast.CallExpr)
		return ok && variable(a.info, call.Fun) == a.cancel
	}
	return false
}

func (a *arming) cancelInScope(pass *analysis.Pass, pos token.Pos) bool {
	_, found := pass.Pkg.Scope().Innermost(pos).LookupParent(a.cancel.Name(), pos)
	return found == a.cancel
}

func inStatementList(c inspector.Cursor) bool {
	kind := c.ParentEdgeKind()
	return kind == edge.BlockStmt_List || kind == edge.CaseClause_Body || kind == edge.CommClause_Body
}

func isGoto(n ast.Node) bool {
	branch, ok := n.(*ast.BranchStmt)
	return ok && branch.Tok == token.GOTO
}

func isJump(n ast.Node) bool {
	_, branches := n.(*ast.BranchStmt)
	return branches || isReturn(n)
}

// exitsFrom returns the return, break and continue statements that leave span.
func exitsFrom(span []inspector.Cursor) []inspector.Cursor {
	var exits []inspector.Cursor
	for _, stmt := range span {
		stmt.Inspect(nil, func(c inspector.Cursor) bool {
			if isJump(c.Node()) && !stmt.Contains(jumpTarget(c)) {
				exits = append(exits, c)
			}
			_, isFunc := c.Node().(*ast.FuncLit)
			return !isFunc
		})
	}
	return exits
}

// jumpTarget returns the statement or function that a jump ends or continues.
func jumpTarget(jump inspector.Cursor) inspector.Cursor {
	if branch, ok := jump.Node().(*ast.BranchStmt); ok {
		for outer := range jump.Enclosing() {
			if isTargetOf(branch, outer.Node()) {
				return outer
			}
		}
	}
	fn, _ := enclosingFunc(jump)
	return fn
}

func isTargetOf(branch *ast.BranchStmt, n ast.Node) bool {
	switch n := n.(type) {
	case *ast.LabeledStmt:
		return branch.Label != nil && branch.Label.Name == n.Label.Name
	case *ast.ForStmt, *ast.RangeStmt:
		return branch.Label == nil
	case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
		return branch.Label == nil && branch.Tok != token.CONTINUE
	}
	return false
}

// A lineEditor adds and removes whole lines, keeping the file's indentation and
// line endings. It fails on a statement that shares its line with other code.
type lineEditor struct {
	file   *token.File
	source []byte
	edits  []analysis.TextEdit
	failed bool
}

// newLineEditor returns nil for a file that must not or cannot be edited.
func newLineEditor(pass *analysis.Pass, pos token.Pos) *lineEditor {
	if ast.IsGenerated(fileOf(pass, pos)) {
		return nil
	}
	file := pass.Fset.File(pos)
	source, err := pass.ReadFile(file.Name())
	if err != nil || len(source) != file.Size() {
		return nil
	}
	return &lineEditor{file: file, source: source}
}

// lines returns the extent of the lines that hold n, and the text of a line
// like them that holds code.
func (e *lineEditor) lines(n ast.Node, code string) (start, end token.Pos, line []byte) {
	before, after := e.source[:e.file.Offset(n.Pos())], e.source[e.file.Offset(n.End()):]
	indent := before[bytes.LastIndexByte(before, '\n')+1:]
	tail, _, ended := bytes.Cut(after, []byte("\n"))
	trailer := bytes.TrimSpace(tail)
	if !ended || len(bytes.TrimSpace(indent)) > 0 || len(trailer) > 0 && !bytes.HasPrefix(trailer, []byte("//")) {
		e.failed = true
	}
	newline := "\n"
	if bytes.HasSuffix(tail, []byte("\r")) {
		newline = "\r\n"
	}
	return n.Pos() - token.Pos(len(indent)), n.End() + token.Pos(len(tail)+1), []byte(string(indent) + code + newline)
}

func (e *lineEditor) insertBefore(n ast.Node, code string) {
	start, _, line := e.lines(n, code)
	e.edits = append(e.edits, analysis.TextEdit{Pos: start, End: start, NewText: line})
}

func (e *lineEditor) insertAfter(n ast.Node, code string) {
	_, end, line := e.lines(n, code)
	e.edits = append(e.edits, analysis.TextEdit{Pos: end, End: end, NewText: line})
}

func (e *lineEditor) remove(n ast.Node) {
	start, end, _ := e.lines(n, "")
	e.edits = append(e.edits, analysis.TextEdit{Pos: start, End: end})
}
