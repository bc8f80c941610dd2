package rewrite

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

var signalOne = rewrite{
	summary: "wake one waiter: Signal in place of Broadcast",
	caution: "each call must free work for one waiter only, or the others sleep on",
	at: func(e *editor, c inspector.Cursor) bool {
		call := e.call(c.Node(), "(*sync.Cond).Broadcast")
		if call == nil || e.variable(receiver(call)) == nil {
			return false
		}
		// Any waiter must be able to act: they all wait in one loop, for a state that is none's own.
		var waits []inspector.Cursor
		for wait := range e.home.Parent().Preorder((*ast.CallExpr)(nil)) {
			if w := e.call(wait.Node(), "(*sync.Cond).Wait"); w != nil && e.variable(receiver(w)) == e.variable(receiver(call)) {
				waits = append(waits, wait)
			}
		}
		if len(waits) != 1 || len(loops(waits[0])) == 0 {
			return false
		}
		loop, ok := loops(waits[0])[0].Node().(*ast.ForStmt)
		shared := e.variable(root(receiver(waits[0].Node().(*ast.CallExpr))))
		if !ok || loop.Cond == nil || contains(loop.Cond, func(id *ast.Ident) bool {
			v := e.variable(id)
			return v != nil && v != shared && slices.Contains([]types.VarKind{types.LocalVar, types.ParamVar, types.RecvVar}, v.Kind()) && v.Pos() > function(waits[0]).Node().Pos()
		}) {
			return false
		}
		e.replace(call.Fun.(*ast.SelectorExpr).Sel, "Signal")
		return true
	},
}

// root returns the x of x.a.b.
func root(x ast.Expr) ast.Expr {
	if selector, ok := x.(*ast.SelectorExpr); ok {
		return root(selector.X)
	}
	return x
}
