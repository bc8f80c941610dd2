package rewrite

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

var reuseTimer = rewrite{
	summary: "reuse one timer",
	at: func(e *editor, c inspector.Cursor) bool {
		if assign, ok := c.Node().(*ast.AssignStmt); ok && inList(c) && len(loops(c)) > 0 {
			made, v := e.call(assign.Rhs[0], "time.NewTimer"), e.local(assign.Lhs[0])
			if made == nil || v == nil || len(assign.Lhs) > 1 || v.Pos() != assign.Pos() || !e.dropIdleUses(v, true) {
				return false
			}
			e.replace(assign, "%s", e.hoistTimer(c, v.Name(), made))
			return true
		}
		at, clauses := selectAt(c)
		i := slices.IndexFunc(clauses, e.isTimeout)
		if i < 0 || len(loops(at)) == 0 {
			return false
		}
		after, name := receivedFrom(clauses[i].Comm).(*ast.CallExpr), e.fresh(at, "timer")
		e.insert(unlabelled(at), "%s\n", e.hoistTimer(at, name, after))
		e.replace(after, "%s.C", name)
		return true
	},
}

var tryBeforeTimer = rewrite{
	summary: "set the timeout only when the channel is not ready",
	at: func(e *editor, c inspector.Cursor) bool {
		const mostLines = 6 // the case is written twice
		at, clauses := selectAt(c)
		timeout := slices.IndexFunc(clauses, e.isTimeout)
		if timeout < 0 || len(clauses) != 2 || clauses[1-timeout].Comm == nil {
			return false
		}
		ready := clauses[1-timeout]
		operands := []ast.Expr{receivedFrom(ready.Comm)}
		if send, ok := ready.Comm.(*ast.SendStmt); ok {
			operands = []ast.Expr{send.Chan, send.Value}
		}
		if slices.ContainsFunc(operands, func(x ast.Expr) bool { return e.acts(x) }) || strings.Count(e.text(ready), "\n") > mostLines {
			return false
		}
		e.insert(at.Node().Pos(), "select {\n%s\ndefault:\n", e.text(ready))
		e.insertAfter(at.Node(), "}")
		return true
	},
}

func (e *editor) isTimeout(clause *ast.CommClause) bool {
	return e.call(receivedFrom(clause.Comm), "time.After") != nil
}

// hoistTimer declares a timer before the loops round c, and returns the code that sets it as call did.
func (e *editor) hoistTimer(c inspector.Cursor, name string, call *ast.CallExpr) string {
	outer, time, wait := loops(c)[len(loops(c))-1], e.imported(call, "time"), e.text(call.Args[0])
	first := wait
	if e.info.Types[call.Args[0]].Value == nil {
		first = time + ".Hour" // the real value may not exist before the loop
	}
	e.insert(unlabelled(outer), "%s := %s.NewTimer(%s)\ndefer %[1]s.Stop()\n", name, time, first)
	reset := name + ".Reset(" + wait + ")"
	if e.since("go1.23") {
		return reset
	}
	// Before Go 1.23, a value that the timer had sent outlived Reset.
	return "if !" + name + ".Stop() {\nselect {\ncase <-" + name + ".C:\ndefault:\n}\n}\n" + reset
}

var moveDeadlineLess = rewrite{
	summary:   "move the deadline only when a hundredth of it has passed",
	caution:   "the deadline may come 1% sooner, and nothing else may set it meanwhile",
	everyLine: true,
	at: func(e *editor, c inspector.Cursor) bool {
		wait := e.deadlineIn(c.Node())
		if wait == nil || e.acts(wait) || len(loops(c)) == 0 {
			return false
		}
		loop, stmt := loops(c)[0], c
		for !inList(stmt) {
			stmt = stmt.Parent()
		}
		// The deadline must be the same connection's on each pass, and the loop's only one.
		call := c.Node().(*ast.CallExpr)
		conn := e.variable(root(receiver(call)))
		if conn == nil || conn.Pos() > loop.Node().Pos() && conn.Pos() < loop.Node().End() || e.mayChangeIn(loop, conn) ||
			contains(loop.Node(), func(other *ast.CallExpr) bool { return other != call && e.clashes(other, call) }) {
			return false
		}
		if guard, ok := stmt.Node().(*ast.IfStmt); !is[*ast.ExprStmt](stmt.Node()) && !e.isBlankAssignment(stmt.Node()) && (!ok || guard.Else != nil || guard.Init == nil) {
			return false
		}
		moved, time := e.fresh(c, "extended"), e.imported(call, "time")
		e.insert(unlabelled(loop), "var %s %s.Time\n", moved, time)
		whole := e.text(wait)
		if is[*ast.BinaryExpr](wait) {
			whole = "(" + whole + ")"
		}
		e.insert(stmt.Node().Pos(), "if %s.Since(%s) >= %s/100 {\n%[2]s = %[1]s.Now()\n", time, moved, whole)
		e.insertAfter(stmt.Node(), "}")
		return true
	},
}

var setsDeadline = regexp.MustCompile(`\)\.Set(Read|Write|)Deadline$`)

// deadlineIn returns the d of conn.SetDeadline(time.Now().Add(d)), or nil.
func (e *editor) deadlineIn(n ast.Node) ast.Expr {
	if call, ok := n.(*ast.CallExpr); ok && len(call.Args) == 1 && setsDeadline.MatchString(e.callee(call)) {
		if add := e.call(call.Args[0], "(time.Time).Add"); add != nil && e.call(receiver(add), "time.Now") != nil {
			return add.Args[0]
		}
	}
	return nil
}

// clashes reports whether a call may undo the deadline that another sets. Those for reading and for writing are apart.
func (e *editor) clashes(call, setter *ast.CallExpr) bool {
	a, b := setsDeadline.FindStringSubmatch(e.callee(call)), setsDeadline.FindStringSubmatch(e.callee(setter))
	return a != nil && (a[1] == b[1] || a[1] == "" || b[1] == "")
}

func (e *editor) mayChangeIn(loop inspector.Cursor, v *types.Var) bool {
	return contains(loop.Node(), func(assign *ast.AssignStmt) bool {
		return slices.ContainsFunc(assign.Lhs, func(x ast.Expr) bool { return e.variable(root(x)) == v })
	})
}

func (e *editor) isBlankAssignment(n ast.Node) bool {
	assign, ok := n.(*ast.AssignStmt)
	return ok && len(assign.Lhs) == 1 && e.text(assign.Lhs[0]) == "_"
}
