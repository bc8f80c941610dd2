package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

var blockInSelect = rewrite{
	summary: "let the select block: delete its default case",
	at: func(e *editor, c inspector.Cursor) bool {
		if e.isYield(c.Node()) && c.ParentEdgeKind() == edge.CommClause_Body {
			c = c.Parent()
		}
		at, clauses := selectAt(c)
		i := slices.IndexFunc(clauses, func(clause *ast.CommClause) bool { return clause.Comm == nil })
		if i < 0 || len(clauses) < 2 || !alone(at) || !e.onlyWaits(clauses[i].Body) {
			return false
		}
		// A loop that also works, or watches something else, needs its select not to block.
		if loop, ok := at.Parent().Parent().Node().(*ast.ForStmt); !ok || loop.Post != nil || loop.Cond != nil && e.acts(loop.Cond) {
			return false
		}
		e.remove(clauses[i])
		return true
	},
}

var forgetClosed = rewrite{
	summary: "stop selecting on a channel once it is closed",
	at: func(e *editor, c inspector.Cursor) bool {
		at, clauses := selectAt(c)
		for _, clause := range clauses {
			assign, ok := clause.Comm.(*ast.AssignStmt)
			v := e.variable(receivedFrom(clause.Comm))
			if !ok || len(assign.Lhs) != 2 || len(loops(at)) == 0 || v == nil || v.Kind() != types.LocalVar && v.Kind() != types.ParamVar {
				continue
			}
			// Another goroutine may read the variable.
			shared := slices.ContainsFunc(e.uses(v), func(use inspector.Cursor) bool { return function(use) != function(at) })
			if open := e.text(assign.Lhs[1]); !shared && open != "_" && !e.leavesIfClosed(clause, open) {
				e.insertAfter(&ast.Ident{NamePos: clause.Colon, Name: ":"}, "if !%s {\n%s = nil\n}", open, v.Name())
			}
		}
		return len(e.edits) > 0
	},
}

// leavesIfClosed reports whether a case is sure to return once its channel is closed.
func (e *editor) leavesIfClosed(clause *ast.CommClause, open string) bool {
	returns := func(n ast.Stmt) bool {
		block, ok := n.(*ast.BlockStmt)
		return ok && len(block.List) > 0 && is[*ast.ReturnStmt](block.List[len(block.List)-1])
	}
	return contains(clause, func(check *ast.IfStmt) bool {
		return e.text(check.Cond) == "!"+open && returns(check.Body) || e.text(check.Cond) == open && returns(check.Else)
	})
}

var deleteSpin = rewrite{
	summary: "delete the spin that comes before the wait",
	caution: "a wake-up now always goes through the scheduler, which takes a few microseconds",
	at: func(e *editor, c inspector.Cursor) bool {
		at, loop := e.spinAt(c)
		if loop == nil || loop.Init == nil || loop.Post == nil || !inList(at) {
			return false
		}
		e.discard(e.withGuards(at))
		return true
	},
}

var sleepInSpin = rewrite{
	summary: "sleep between looks",
	caution: "what the loop waits for is noticed up to a millisecond later; a channel or a sync.Cond would have no such delay",
	at: func(e *editor, c inspector.Cursor) bool {
		const sleep = "%s.Sleep(100 * %[1]s.Microsecond)"
		_, loop := e.spinAt(c)
		switch {
		case loop != nil && loop.Post != nil:
			return false // its count is a time limit
		case loop != nil && len(loop.Body.List) == 0:
			e.insert(loop.Body.Rbrace, "\n"+sleep+"\n", e.imported(loop, "time"))
		case e.isYield(c.Node()) && len(loops(c)) > 0 && is[*ast.ForStmt](loops(c)[0].Node()) && loops(c)[0].Node().(*ast.ForStmt).Post == nil:
			e.replace(c.Node(), sleep, e.imported(c.Node(), "time"))
		}
		return len(e.edits) > 0
	},
}

// spinAt returns the loop that c is or that c yields in, if its body only waits.
func (e *editor) spinAt(c inspector.Cursor) (inspector.Cursor, *ast.ForStmt) {
	if e.isYield(c.Node()) {
		c = c.Parent().Parent()
	}
	if loop, ok := c.Node().(*ast.ForStmt); ok && loop.Cond != nil && e.onlyWaits(loop.Body.List) {
		return c, loop
	}
	return c, nil
}

func (e *editor) onlyWaits(body []ast.Stmt) bool {
	return !slices.ContainsFunc(body, func(stmt ast.Stmt) bool {
		jump, isJump := stmt.(*ast.BranchStmt)
		return e.call(stmt, "runtime.Gosched", "time.Sleep") == nil && (!isJump || jump.Tok != token.CONTINUE)
	})
}
