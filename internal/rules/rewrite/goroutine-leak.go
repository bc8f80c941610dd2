package rewrite

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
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
