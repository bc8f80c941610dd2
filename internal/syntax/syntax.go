// Package syntax answers small questions about type-checked Go syntax, and edits it as text.
// The static checks and the rewrites both build on it.
package syntax

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// Is reports whether n is a T.
func Is[T ast.Node](n ast.Node) bool {
	_, ok := n.(T)
	return ok
}

// Contains reports whether match holds for n, or for any node under it, of match's type.
func Contains[T ast.Node](n ast.Node, match func(T) bool) bool {
	for child := range ast.Preorder(n) {
		if t, ok := child.(T); ok && match(t) {
			return true
		}
	}
	return false
}

// Within reports whether pos is inside outer.
func Within(outer ast.Node, pos token.Pos) bool {
	return outer.Pos() <= pos && pos < outer.End()
}

// Function returns the innermost function declaration or literal that is or holds c.
// Outside any function the result is not valid.
func Function(c inspector.Cursor) inspector.Cursor {
	for fn := range c.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return fn
	}
	return inspector.Cursor{}
}

// TopLevel returns the package-level declaration that holds c.
func TopLevel(c inspector.Cursor) inspector.Cursor {
	for c.ParentEdgeKind() != edge.File_Decls {
		c = c.Parent()
	}
	return c
}

// Body returns the body of a function or a loop.
func Body(c inspector.Cursor) inspector.Cursor {
	body, _ := c.LastChild()
	return body
}

// Loops returns the loops of c's own function whose bodies hold c, innermost first.
func Loops(c inspector.Cursor) []inspector.Cursor {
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

// Own returns the nodes of type T under c, leaving out those inside function literals below c.
func Own[T ast.Node](c inspector.Cursor) []inspector.Cursor {
	var found []inspector.Cursor
	c.Inspect(nil, func(inner inspector.Cursor) bool {
		if Is[T](inner.Node()) {
			found = append(found, inner)
		}
		return inner == c || !Is[*ast.FuncLit](inner.Node())
	})
	return found
}

// InList reports whether c is a statement of a block or a case, so that others can be put beside it.
func InList(c inspector.Cursor) bool {
	kind := c.ParentEdgeKind()
	return kind == edge.BlockStmt_List || kind == edge.CaseClause_Body || kind == edge.CommClause_Body
}

// Statement returns the innermost statement of a list that is or holds c. Outside a function it is not valid.
func Statement(c inspector.Cursor) inspector.Cursor {
	for outer := range c.Enclosing() {
		if InList(outer) && !Is[*ast.CommClause](outer.Node()) && !Is[*ast.CaseClause](outer.Node()) {
			return outer
		}
	}
	return inspector.Cursor{}
}

// Following returns the statements that come after stmt in its list.
func Following(stmt inspector.Cursor) []inspector.Cursor {
	var rest []inspector.Cursor
	for c, ok := stmt.NextSibling(); ok; c, ok = c.NextSibling() {
		rest = append(rest, c)
	}
	return rest
}

// Mentions yields the identifiers under c that refer to obj, leaving out the one that declares it.
func Mentions(info *types.Info, c inspector.Cursor, obj types.Object) iter.Seq[inspector.Cursor] {
	return func(yield func(inspector.Cursor) bool) {
		for id := range c.Preorder((*ast.Ident)(nil)) {
			if obj != nil && info.Uses[id.Node().(*ast.Ident)] == obj && !yield(id) {
				return
			}
		}
	}
}

// WholeOperand widens the name f in x.f to the whole selector.
func WholeOperand(id inspector.Cursor) inspector.Cursor {
	if id.ParentEdgeKind() == edge.SelectorExpr_Sel {
		return id.Parent()
	}
	return id
}

// IsAddressed matches the x of &x.
func IsAddressed(x inspector.Cursor) bool {
	unary, ok := WholeOperand(x).Parent().Node().(*ast.UnaryExpr)
	return ok && unary.Op == token.AND
}

// IsAssigned reports whether x is the target of an assignment, an increment or a range clause.
func IsAssigned(x inspector.Cursor) bool {
	switch x.ParentEdgeKind() {
	case edge.AssignStmt_Lhs, edge.IncDecStmt_X, edge.RangeStmt_Key, edge.RangeStmt_Value:
		return true
	}
	return false
}

// IsDiscarded matches the x of "_ = x", which only silences the compiler.
func IsDiscarded(x inspector.Cursor) bool {
	kind, i := x.ParentEdge()
	return kind == edge.AssignStmt_Rhs && IsBlank(x.Parent().Node().(*ast.AssignStmt).Lhs[i])
}

// IsBlank matches the identifier "_".
func IsBlank(e ast.Expr) bool {
	id, ok := e.(*ast.Ident)
	return ok && id.Name == "_"
}

// Assigned returns the expression from which an assignment, a declaration or a struct literal sets x.
// For one of several results, that is the call. The result is not valid if x is not being set.
func Assigned(x inspector.Cursor) inspector.Cursor {
	kind, i := x.ParentEdge()
	switch n := x.Parent().Node().(type) {
	case *ast.AssignStmt:
		if kind == edge.AssignStmt_Lhs {
			return x.Parent().ChildAt(edge.AssignStmt_Rhs, min(i, len(n.Rhs)-1))
		}
	case *ast.ValueSpec:
		if kind == edge.ValueSpec_Names && len(n.Values) > 0 {
			return x.Parent().ChildAt(edge.ValueSpec_Values, min(i, len(n.Values)-1))
		}
	case *ast.KeyValueExpr:
		if kind == edge.KeyValueExpr_Key {
			return x.Parent().Child(n.Value)
		}
	}
	return inspector.Cursor{}
}

// Variable returns the variable or field that e names, or nil.
func Variable(info *types.Info, e ast.Node) *types.Var {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return Variable(info, e.X)
	case *ast.SelectorExpr:
		return Variable(info, e.Sel)
	case *ast.Ident:
		if v, ok := info.ObjectOf(e).(*types.Var); ok {
			return v.Origin()
		}
	}
	return nil
}

// Root returns the x of x.a.b.
func Root(x ast.Expr) ast.Expr {
	if selector, ok := x.(*ast.SelectorExpr); ok {
		return Root(selector.X)
	}
	return x
}

// CalleeName returns the full name of the function, method or builtin that n
// calls, such as "time.After" or "(context.Context).Done", or "".
func CalleeName(info *types.Info, n ast.Node) string {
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

// Calls reports whether n is a call of one of the named functions.
func Calls(info *types.Info, n ast.Node, names ...string) bool {
	return slices.Contains(names, CalleeName(info, n))
}

// Receiver returns the x of the call x.f(), or nil.
func Receiver(call *ast.CallExpr) ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		return selector.X
	}
	return nil
}

// MethodCall returns the call x.name(...) of which x is the receiver. Otherwise the name is empty.
func MethodCall(x inspector.Cursor) (call inspector.Cursor, name string) {
	if x.ParentEdgeKind() != edge.SelectorExpr_X || x.Parent().ParentEdgeKind() != edge.CallExpr_Fun {
		return inspector.Cursor{}, ""
	}
	return x.Parent().Parent(), x.Parent().Node().(*ast.SelectorExpr).Sel.Name
}

// RunsNow reports whether a call is neither deferred nor the start of a goroutine.
func RunsNow(call inspector.Cursor) bool {
	kind := call.ParentEdgeKind()
	return kind != edge.GoStmt_Call && kind != edge.DeferStmt_Call
}

// TypeName returns a name such as "time.Timer" for a named type or a pointer to one, or "".
func TypeName(t types.Type) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, ok := types.Unalias(t).(*types.Named)
	if !ok {
		return ""
	}
	if named.Obj().Pkg() == nil {
		return named.Obj().Name()
	}
	return named.Obj().Pkg().Path() + "." + named.Obj().Name()
}

// IsContext matches the type context.Context.
func IsContext(t types.Type) bool { return TypeName(t) == "context.Context" && types.IsInterface(t) }

// ContextOf returns x if e is the call x.method() on a context.Context, or nil.
func ContextOf(info *types.Info, e ast.Expr, method string) ast.Expr {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok || !Calls(info, call, "(context.Context)."+method) {
		return nil
	}
	return Receiver(call)
}

// ReceivedFrom returns the channel of a receive statement, or nil.
func ReceivedFrom(stmt ast.Node) ast.Expr {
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

// Cases splits a select into its communication clauses and its default, if any.
func Cases(sel *ast.SelectStmt) (comms []*ast.CommClause, fallback *ast.CommClause) {
	for _, stmt := range sel.Body.List {
		if clause := stmt.(*ast.CommClause); clause.Comm != nil {
			comms = append(comms, clause)
		} else {
			fallback = clause
		}
	}
	return comms, fallback
}

// All reports whether every item of a list matches, such as every use of a variable.
func All[T any](list []T, match func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !match(item) })
}
