package rewrite

import (
	"go/ast"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

var deleteYield = rewrite{
	summary:   "delete the call of runtime.Gosched",
	everyLine: true,
	at: func(e *editor, c inspector.Cursor) bool {
		if !e.isYield(c.Node()) || !inList(c) {
			return false
		}
		c = e.withGuards(c)
		// A loop or a default case that does nothing else is waiting, and would only spin harder.
		if alone(c) && c.Parent().ParentEdgeKind() == edge.ForStmt_Body || c.ParentEdgeKind() == edge.CommClause_Body && e.finding.Rule == "busy-loop" {
			return false
		}
		e.discard(c)
		return true
	},
}

func (e *editor) isYield(n ast.Node) bool {
	return is[*ast.ExprStmt](n) && e.call(n, "runtime.Gosched") != nil
}

func alone(stmt inspector.Cursor) bool {
	block, ok := stmt.Parent().Node().(*ast.BlockStmt)
	return ok && len(block.List) == 1
}

// withGuards widens a statement to the ifs that guard it and do nothing else.
func (e *editor) withGuards(c inspector.Cursor) inspector.Cursor {
	if alone(c) && c.Parent().ParentEdgeKind() == edge.IfStmt_Body {
		guard := c.Parent().Parent()
		if n := guard.Node().(*ast.IfStmt); n.Init == nil && n.Else == nil && !e.acts(n.Cond) && inList(guard) {
			return e.withGuards(guard)
		}
	}
	return c
}
