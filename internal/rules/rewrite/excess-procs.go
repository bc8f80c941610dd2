package rewrite

import (
	"go/ast"

	"golang.org/x/tools/go/ast/inspector"
)

var leaveProcs = rewrite{
	summary:   "leave GOMAXPROCS to the runtime",
	everyLine: true,
	anywhere:  true,
	at:        discardCall("runtime.GOMAXPROCS"),
}

// discardCall deletes the statements that call a function and ignore its result.
func discardCall(name string) func(*editor, inspector.Cursor) bool {
	return func(e *editor, c inspector.Cursor) bool {
		if !is[*ast.ExprStmt](c.Node()) || e.call(c.Node(), name) == nil || !inList(c) {
			return false
		}
		e.discard(e.withGuards(c))
		return true
	}
}
