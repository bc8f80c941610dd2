package rewrite

import (
	"go/ast"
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
