package rewrite

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

var endWithStarter = rewrite{
	summary: "cancel the goroutine's context when the function that starts it returns",
	caution: "the goroutine must have nothing left to do by then",
	at: func(e *editor, c inspector.Cursor) bool {
		stmt, ok := c.Node().(*ast.GoStmt)
		// A function that ends with the go statement means the goroutine to outlive it.
		if _, followed := c.NextSibling(); !ok || !followed || !inList(c) || len(loops(c)) > 0 {
			return false
		}
		i := slices.IndexFunc(stmt.Call.Args, e.isContext)
		if i < 0 {
			return false
		}
		ctx, stop := e.fresh(c, "taskCtx"), e.fresh(c, "stop")
		e.insert(stmt.Pos(), "%s, %s := %s.WithCancel(%s)\ndefer %[2]s()\n", ctx, stop, e.imported(stmt, "context"), e.text(stmt.Call.Args[i]))
		e.replace(stmt.Call.Args[i], "%s", ctx)
		return true
	},
}

var closeOwner = rewrite{
	summary: "close what owns the goroutines, once it has served",
	caution: "nothing may use it after the added call, and work that it has not finished may be lost",
	at: func(e *editor, c inspector.Cursor) bool {
		assign, ok := c.Node().(*ast.AssignStmt)
		if !ok || !inList(c) || len(assign.Rhs) != 1 || !is[*ast.CallExpr](assign.Rhs[0]) {
			return false
		}
		v := e.local(assign.Lhs[0])
		if v == nil || v.Pos() != assign.Pos() {
			return false
		}
		methods := typeutil.IntuitiveMethodSet(v.Type(), nil)
		i := slices.IndexFunc(methods, func(m *types.Selection) bool {
			return slices.Contains([]string{"Close", "Release", "Stop"}, m.Obj().Name()) && m.Type().(*types.Signature).Params().Len() == 0
		})
		// Only calls of its methods, in this function, show that it is not kept.
		if i < 0 || slices.ContainsFunc(e.uses(v), func(use inspector.Cursor) bool {
			call := use.Parent().Parent()
			return use.ParentEdgeKind() != edge.SelectorExpr_X || use.Parent().ParentEdgeKind() != edge.CallExpr_Fun || function(use) != function(c) ||
				call.ParentEdgeKind() == edge.GoStmt_Call || call.ParentEdgeKind() == edge.DeferStmt_Call && call.Parent().Parent() == c.Parent()
		}) {
			return false
		}
		// After an error there is nothing to close.
		if len(assign.Lhs) > 1 {
			if c, ok = c.NextSibling(); !ok || !is[*ast.IfStmt](c.Node()) {
				return false
			}
		}
		e.release(c, v.Name()+"."+methods[i].Obj().Name()+"()")
		return true
	},
}
