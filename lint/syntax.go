package lint

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

func root(pass *analysis.Pass) inspector.Cursor {
	return pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root()
}

// enclosingFunc returns the innermost function declaration or literal around c.
func enclosingFunc(c inspector.Cursor) (inspector.Cursor, bool) {
	for fn := range c.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return fn, true
	}
	return inspector.Cursor{}, false
}

// enclosingLoops returns the loops of c's own function whose bodies hold c,
// innermost first.
func enclosingLoops(c inspector.Cursor) []inspector.Cursor {
	var loops []inspector.Cursor
	for outer := range c.Enclosing() {
		switch outer.ParentEdgeKind() {
		case edge.ForStmt_Body, edge.RangeStmt_Body:
			loops = append(loops, outer.Parent())
		case edge.FuncLit_Body:
			return loops
		}
	}
	return loops
}

func within(outer ast.Node, pos token.Pos) bool {
	return outer.Pos() <= pos && pos < outer.End()
}

// mentions yields the identifiers under c that refer to obj, leaving out the
// one that declares it.
func mentions(info *types.Info, c inspector.Cursor, obj types.Object) iter.Seq[inspector.Cursor] {
	return func(yield func(inspector.Cursor) bool) {
		for id := range c.Preorder((*ast.Ident)(nil)) {
			if obj != nil && info.Uses[id.Node().(*ast.Ident)] == obj && !yield(id) {
				return
			}
		}
	}
}

// variable returns the variable or field that e names, or nil.
func variable(info *types.Info, e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v, ok := info.ObjectOf(e).(*types.Var); ok {
			return v
		}
	case *ast.SelectorExpr:
		return variable(info, e.Sel)
	}
	return nil
}

func isReturn(n ast.Node) bool {
	_, ok := n.(*ast.ReturnStmt)
	return ok
}

func isBlank(e ast.Expr) bool {
	id, ok := e.(*ast.Ident)
	return ok && id.Name == "_"
}

// calleeName returns the full name of the function, method or builtin that n
// calls, such as "time.After" or "(context.Context).Done", or "".
func calleeName(info *types.Info, n ast.Node) string {
	call, ok := n.(*ast.CallExpr)
	if !ok {
		return ""
	}
	switch callee := typeutil.Callee(info, call).(type) {
	case *types.Func:
		return callee.FullName()
	case *types.Builtin:
		return callee.Name()
	}
	return ""
}

func calls(info *types.Info, n ast.Node, names ...string) bool {
	return slices.Contains(names, calleeName(info, n))
}

// contextOf returns x if e is the call x.method() on a context.Context, or nil.
func contextOf(info *types.Info, e ast.Expr, method string) ast.Expr {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok || !calls(info, call, "(context.Context)."+method) {
		return nil
	}
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.X
	}
	return nil
}

// receivedFrom returns the channel of a receive statement, or nil.
func receivedFrom(stmt ast.Node) ast.Expr {
	var e ast.Expr
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		e = stmt.X
	case *ast.AssignStmt:
		e = stmt.Rhs[0]
	}
	if receive, ok := ast.Unparen(e).(*ast.UnaryExpr); ok && receive.Op == token.ARROW {
		return ast.Unparen(receive.X)
	}
	return nil
}

// cases splits a select into its communication clauses and its default, if any.
func cases(sel *ast.SelectStmt) (comms []*ast.CommClause, fallback *ast.CommClause) {
	for _, stmt := range sel.Body.List {
		if clause := stmt.(*ast.CommClause); clause.Comm != nil {
			comms = append(comms, clause)
		} else {
			fallback = clause
		}
	}
	return comms, fallback
}

// contains reports whether match holds for n or for any node under it.
func contains(n ast.Node, match func(ast.Node) bool) bool {
	for child := range ast.Preorder(n) {
		if match(child) {
			return true
		}
	}
	return false
}
