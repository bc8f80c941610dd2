package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

var cancelContext = rewrite{
	summary:   "cancel the context once it has served",
	caution:   "nothing may use the context after the added call",
	everyLine: true,
	at: func(e *editor, c inspector.Cursor) bool {
		assign, ok := c.Node().(*ast.AssignStmt)
		if !ok || !inList(c) || len(assign.Lhs) != 2 || e.call(assign.Rhs[0], "context.WithTimeout", "context.WithDeadline",
			"context.WithTimeoutCause", "context.WithDeadlineCause", "context.WithCancel") == nil {
			return false
		}
		ctx, cancel := e.variable(assign.Lhs[0]), e.text(assign.Lhs[1])
		if ctx == nil || ctx.IsField() || slices.ContainsFunc(e.uses(ctx), func(use inspector.Cursor) bool { return outlivesCall(use) || inBackground(use, function(c)) }) {
			return false
		}
		if cancel == "_" {
			cancel = e.fresh(c, "cancel")
			e.replace(assign.Lhs[1], "%s", cancel)
			if assign.Tok == token.ASSIGN {
				e.insert(assign.Pos(), "var %s %s.CancelFunc\n", cancel, e.imported(assign, "context"))
			}
		} else if v := e.local(assign.Lhs[1]); v == nil || !e.dropIdleUses(v, len(loops(c)) > 0) {
			return false
		}
		e.release(c, cancel+"()")
		return true
	},
}

var stopTimer = rewrite{
	summary:   "stop the timer once its work is done",
	caution:   "the timer's function must have nothing left to do by then",
	everyLine: true,
	at: func(e *editor, c inspector.Cursor) bool {
		assign, ok := c.Node().(*ast.AssignStmt)
		if !ok || !inList(c) || len(assign.Lhs) != 1 || e.call(assign.Rhs[0], "time.AfterFunc", "time.NewTimer", "time.NewTicker") == nil {
			return false
		}
		// The timer, or what holds it, must be made in this block and never be handed on.
		holder := assign.Lhs[0]
		if field, ok := holder.(*ast.SelectorExpr); ok {
			holder = field.X
		}
		v := e.local(holder)
		if v == nil || e.declaration(v).Parent().Parent() != c.Parent() || holder != assign.Lhs[0] && !e.isNew(assigned(e.declaration(v))) {
			return false
		}
		handedOn := func(use inspector.Cursor) bool {
			return use.ParentEdgeKind() != edge.SelectorExpr_X && !e.isBlanked(use)
		}
		if slices.ContainsFunc(e.uses(v), handedOn) || !e.dropIdleUses(v, len(loops(c)) > 0) {
			return false
		}
		e.release(c, e.text(assign.Lhs[0])+".Stop()")
		return true
	},
}

func (e *editor) isNew(x ast.Expr) bool {
	return x != nil && (e.call(x, "new") != nil || !e.acts(x) && contains(x, func(*ast.CompositeLit) bool { return true }))
}

// outlivesCall reports whether a use returns a value, stores it or gives it to a goroutine.
func outlivesCall(use inspector.Cursor) bool {
	kind := use.ParentEdgeKind()
	return kind == edge.ReturnStmt_Results || kind == edge.SendStmt_Value || kind == edge.KeyValueExpr_Value ||
		kind == edge.CompositeLit_Elts || use.Parent().ParentEdgeKind() == edge.GoStmt_Call
}

// inBackground reports whether a use is in a goroutine that fn starts and never waits for.
func inBackground(use, fn inspector.Cursor) bool {
	return slices.ContainsFunc(own[*ast.GoStmt](fn), func(start inspector.Cursor) bool { return start.Contains(use) }) &&
		!slices.ContainsFunc(own[*ast.SelectorExpr](fn), func(c inspector.Cursor) bool { return c.Node().(*ast.SelectorExpr).Sel.Name == "Wait" }) &&
		!slices.ContainsFunc(own[*ast.UnaryExpr](fn), func(c inspector.Cursor) bool { return c.Node().(*ast.UnaryExpr).Op == token.ARROW })
}

// isBlanked matches "_ = v", which only silences the compiler.
func (e *editor) isBlanked(use inspector.Cursor) bool {
	return e.isBlankAssignment(use.Parent().Node())
}

// dropIdleUses deletes "_ = v", and a loop's deferred release of v. It reports
// false if v is released already, or is someone else's to release.
func (e *editor) dropIdleUses(v *types.Var, inLoop bool) bool {
	for _, use := range e.uses(v) {
		call := use.Parent()
		if use.ParentEdgeKind() == edge.SelectorExpr_X {
			call = call.Parent()
		}
		switch deferred := call.ParentEdgeKind() == edge.DeferStmt_Call; {
		case e.isBlanked(use):
			e.remove(use.Parent().Node())
		case deferred && inLoop:
			e.remove(call.Parent().Node())
		case deferred && call.Parent().Parent() == e.declaration(v).Parent().Parent(), outlivesCall(use):
			return false
		}
	}
	return true
}

// release makes a call when the function ends or, in a loop, when the statement's block does.
func (e *editor) release(stmt inspector.Cursor, call string) {
	if len(loops(stmt)) == 0 {
		e.insertAfter(stmt.Node(), "defer %s", call)
		return
	}
	last, _ := stmt.Parent().LastChild()
	if is[*ast.BranchStmt](last.Node()) || is[*ast.ReturnStmt](last.Node()) {
		last, _ = last.PrevSibling()
	}
	for next, ok := stmt.NextSibling(); ok; next, ok = next.NextSibling() {
		for _, jump := range own[*ast.BranchStmt](next) {
			if jump != next && jump.Node().(*ast.BranchStmt).Tok == token.CONTINUE && loops(jump)[0] == loops(stmt)[0] {
				e.insert(jump.Node().Pos(), "%s\n", call)
			}
		}
	}
	e.insertAfter(last.Node(), "%s", call)
}
