package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// callee returns a name such as "time.After", "(*sync.Cond).Wait" or "close", or "".
func (e *editor) callee(call *ast.CallExpr) string {
	switch callee := typeutil.Callee(e.info, call).(type) {
	case *types.Func:
		return callee.FullName()
	case *types.Builtin:
		return callee.Name()
	}
	return ""
}

// call returns n if it is a call of one of the names, or a statement that makes or defers one.
func (e *editor) call(n ast.Node, names ...string) *ast.CallExpr {
	switch n := n.(type) {
	case *ast.ExprStmt:
		return e.call(n.X, names...)
	case *ast.DeferStmt:
		return e.call(n.Call, names...)
	case *ast.CallExpr:
		if slices.Contains(names, e.callee(n)) {
			return n
		}
	}
	return nil
}

// receiver returns the x of a call x.f(), or nil.
func receiver(call *ast.CallExpr) ast.Expr {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.X
	}
	return nil
}

// variable returns the variable or field that x names, or nil.
func (e *editor) variable(x ast.Node) *types.Var {
	switch x := x.(type) {
	case *ast.Ident:
		if v, ok := e.info.ObjectOf(x).(*types.Var); ok {
			return v.Origin()
		}
	case *ast.SelectorExpr:
		return e.variable(x.Sel)
	}
	return nil
}

// local returns the variable that x names, if a function's body declares it.
func (e *editor) local(x ast.Node) *types.Var {
	if v := e.variable(x); v != nil && v.Kind() == types.LocalVar {
		return v
	}
	return nil
}

// uses returns the mentions of obj in its package, but for the one that declares it.
func (e *editor) uses(obj types.Object) (uses []inspector.Cursor) {
	for c := range e.home.Parent().Preorder((*ast.Ident)(nil)) {
		if used := e.info.Uses[c.Node().(*ast.Ident)]; used != nil && used.Pos() == obj.Pos() {
			uses = append(uses, c)
		}
	}
	return uses
}

// mentions returns every expression that names v, such as v or x.v. It has none for another package's.
func (e *editor) mentions(v *types.Var) (all []inspector.Cursor) {
	if v.Pkg() == e.pkg.Types {
		all = append(e.uses(v), e.declaration(v))
	}
	for i, c := range all {
		if c.Valid() && c.ParentEdgeKind() == edge.SelectorExpr_Sel {
			all[i] = c.Parent()
		}
	}
	return slices.DeleteFunc(all, func(c inspector.Cursor) bool { return !c.Valid() })
}

// declaration returns the identifier that declares obj, which must be of this package.
func (e *editor) declaration(obj types.Object) inspector.Cursor {
	c, _ := e.home.Parent().FindByPos(obj.Pos(), obj.Pos()+token.Pos(len(obj.Name())))
	return c
}

// acts reports whether evaluating n calls a function or receives from a channel.
func (e *editor) acts(n ast.Node) bool {
	return n != nil && (contains(n, func(u *ast.UnaryExpr) bool { return u.Op == token.ARROW }) ||
		contains(n, func(c *ast.CallExpr) bool { return !e.info.Types[c.Fun].IsType() && e.call(c, "len", "cap") == nil }))
}

// contains reports whether match holds for a node of its type under n.
func contains[T ast.Node](n ast.Node, match func(T) bool) bool {
	for child := range ast.Preorder(n) {
		if t, ok := child.(T); ok && match(t) {
			return true
		}
	}
	return false
}

func is[T ast.Node](n ast.Node) bool {
	_, ok := n.(T)
	return ok
}

func inList(stmt inspector.Cursor) bool {
	kind := stmt.ParentEdgeKind()
	return kind == edge.BlockStmt_List || kind == edge.CaseClause_Body || kind == edge.CommClause_Body
}

// function returns the innermost function round c. It is not valid outside any.
func function(c inspector.Cursor) inspector.Cursor {
	for fn := range c.Parent().Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return fn
	}
	return inspector.Cursor{}
}

// loops returns the loops of c's own function whose bodies hold c, innermost first.
func loops(c inspector.Cursor) (all []inspector.Cursor) {
	for outer := range c.Enclosing() {
		switch outer.ParentEdgeKind() {
		case edge.ForStmt_Body, edge.RangeStmt_Body:
			all = append(all, outer.Parent())
		case edge.FuncLit_Body:
			return all
		}
	}
	return all
}

// own returns the nodes of one type under c, but not those in its function literals.
func own[T ast.Node](c inspector.Cursor) (found []inspector.Cursor) {
	c.Inspect(nil, func(d inspector.Cursor) bool {
		if is[T](d.Node()) {
			found = append(found, d)
		}
		return d == c || !is[*ast.FuncLit](d.Node())
	})
	return found
}

// receivedFrom returns the channel that a select's case receives from, or nil.
func receivedFrom(comm ast.Stmt) ast.Expr {
	var x ast.Expr
	switch comm := comm.(type) {
	case *ast.ExprStmt:
		x = comm.X
	case *ast.AssignStmt:
		x = comm.Rhs[0]
	}
	if receive, ok := x.(*ast.UnaryExpr); ok && receive.Op == token.ARROW {
		return receive.X
	}
	return nil
}

// selectAt returns the select that c is, that c is a case of, or that is all of the loop c.
func selectAt(c inspector.Cursor) (at inspector.Cursor, clauses []*ast.CommClause) {
	switch n := c.Node().(type) {
	case *ast.CommClause:
		return selectAt(c.Parent().Parent())
	case *ast.ForStmt:
		if len(n.Body.List) == 1 {
			return selectAt(c.Child(n.Body).Child(n.Body.List[0]))
		}
	case *ast.SelectStmt:
		for _, clause := range n.Body.List {
			clauses = append(clauses, clause.(*ast.CommClause))
		}
	}
	return c, clauses
}

// unlabelled returns the position before a statement's label, where code may be inserted.
func unlabelled(stmt inspector.Cursor) token.Pos {
	if stmt.ParentEdgeKind() == edge.LabeledStmt_Stmt {
		stmt = stmt.Parent()
	}
	return stmt.Node().Pos()
}
