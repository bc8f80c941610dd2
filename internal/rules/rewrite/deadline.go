package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// waitForDeadline makes a loop that polls a deadline sleep until it.
//
//	for {                                        for {
//		select {                                     select {
//		case <-quit: return                          case <-quit: return
//		default:                                     default:
//			if time.Since(t) >= d { ...; return }  =>    if time.Since(t) >= d { ...; return }
//		}                                                select {
//	}                                                    case <-quit: return
//	                                                     case <-time.After(d - time.Since(t)):
//	                                                     }
//	                                                 }
//	                                             }
//
// The default case and its test stay, so the channels still come before the deadline. Until that deadline,
// which no other goroutine can move, the test is false and changes nothing, so only a channel can end the wait.
// The test may be a method of a local variable, which may start its clock on the first call.
var waitForDeadline = rewrite{
	name:    "wait-for-deadline",
	summary: "sleep on a timer until the deadline, instead of polling the clock",
	note:    "a timer may fire up to a millisecond late",
	at: func(e *editor, c inspector.Cursor) error {
		at, sel := selectAt(c)
		if sel == nil {
			at, sel = e.selectCalling(c)
		}
		if sel == nil {
			return errNoMatch
		}
		comms, fallback := syntax.Cases(sel)
		if fallback == nil || e.deadlineTest(fallback) == nil {
			return errNoMatch
		}
		test := e.deadlineTest(fallback)
		remaining, err := e.timeUntil(find(at, test.Cond))
		if err != nil {
			return err
		}
		if err := e.canBlock(at, comms); err != nil {
			return err
		}
		if !canCopy(e, comms...) {
			return errors.New("the select's cases are too long to write twice")
		}
		for _, pause := range fallback.Body[1:] {
			if !e.onlyPauses(at, pause) || e.usesLocals(pause) {
				return fmt.Errorf("the default case has another job besides its deadline: see %s", e.describe(pause))
			}
			if e.call(pause, "time.Sleep") != nil && !e.leaves(test.Body.List) && !e.movesDeadline(test) {
				return errors.New("the loop goes on after its deadline, and the sleep then sets its pace")
			}
			e.remove(pause)
		}
		cases := ""
		for _, clause := range comms {
			cases += e.text(clause) + "\n"
		}
		const comment = "// Until the deadline, only a channel can change anything."
		time := e.imported(sel, "time")
		if !e.source.hasOldTimers() {
			e.insertAfter(test, "%s\nselect {\n%scase <-%s.After(%s):\n}", comment, cases, time, remaining)
			return nil
		}
		// With the old timers, one that is not stopped stays in memory until it fires.
		const wait = "%s\n%s := %s.NewTimer(%s)\nselect {\n%scase <-%[2]s.C:\n}\n%[2]s.Stop()"
		e.insertAfter(test, wait, comment, e.local(at, "timer"), time, remaining, cases)
		return nil
	},
}

// movesDeadline reports whether the body of a test of the clock is sure to set the time that it is compared with.
func (e *editor) movesDeadline(test *ast.IfStmt) bool {
	start, _ := e.clockTest(test.Cond)
	return start != nil && slices.ContainsFunc(test.Body.List, func(stmt ast.Stmt) bool {
		assign, ok := stmt.(*ast.AssignStmt)
		return ok && assign.Tok == token.ASSIGN && sameText(assign.Lhs[0], start)
	})
}

// selectCalling returns the select whose default case is the only caller of the function that holds the statement c.
func (e *editor) selectCalling(c inspector.Cursor) (inspector.Cursor, *ast.SelectStmt) {
	if syntax.InList(c) {
		calls, _ := e.Callers(syntax.Function(c))
		for _, call := range calls {
			if stmt := syntax.Statement(call); stmt.Valid() && call.ParentEdgeKind() == edge.IfStmt_Cond {
				if at, sel := selectAt(stmt); sel != nil && e.source.fileAt(sel.Pos()) != nil {
					return at, sel
				}
			}
		}
	}
	return c, nil
}

// deadlineTest returns the if statement with which a default case begins, if its condition reads the clock.
func (e *editor) deadlineTest(fallback *ast.CommClause) *ast.IfStmt {
	if len(fallback.Body) == 0 {
		return nil
	}
	test, ok := fallback.Body[0].(*ast.IfStmt)
	if !ok || test.Init != nil || test.Else != nil {
		return nil
	}
	if effects := e.Effects(nil, e.cursorOf(test.Cond)); effects.Has(prove.Unknown) || !effects.Has(prove.Clock) {
		return nil
	}
	return test
}

// timeUntil returns an expression for how long a condition on the clock will stay false.
func (e *editor) timeUntil(cond inspector.Cursor) (string, error) {
	unclear := fmt.Errorf("%s is not a comparison of the clock with a fixed deadline", e.describe(cond.Node()))
	time := e.imported(cond.Node(), "time")
	if start, limit := e.clockTest(cond.Node().(ast.Expr)); start != nil {
		if !e.Stable(start) || limit != nil && !e.Stable(limit) {
			return "", unclear
		}
		if limit == nil {
			return fmt.Sprintf("%s.Until(%s)", time, e.text(start)), nil
		}
		return fmt.Sprintf("%s - %s.Since(%s)", e.text(limit), time, e.text(start)), nil
	}
	// The test is a method, such as a.due(), of a variable that only this function can reach.
	call, ok := cond.Node().(*ast.CallExpr)
	if !ok || len(call.Args) > 0 || !e.Callee(cond).Valid() || !e.isUnshared(syntax.Receiver(call), cond) {
		return "", unclear
	}
	method := e.Callee(cond).Node().(*ast.FuncDecl)
	body := method.Body.List
	result, ok := body[len(body)-1].(*ast.ReturnStmt)
	if !ok || len(result.Results) != 1 || e.fileAt(method.Pos()) == nil {
		return "", unclear
	}
	start, limit := e.clockTest(result.Results[0])
	if start == nil || len(body) > 2 || len(body) == 2 && !e.startsClock(body[0], start) {
		return "", unclear
	}
	startText := e.fromCaller(start, method, call)
	if startText == "" || limit != nil && e.fromCaller(limit, method, call) == "" {
		return "", unclear
	}
	if limit == nil {
		return fmt.Sprintf("%s.Until(%s)", time, startText), nil
	}
	return fmt.Sprintf("%s - %s.Since(%s)", e.fromCaller(limit, method, call), time, startText), nil
}

// clockTest matches "time.Since(start) >= limit", and "time.Now().After(start)", for which limit is nil.
func (e *editor) clockTest(x ast.Expr) (start, limit ast.Expr) {
	if after := e.call(x, "(time.Time).After"); after != nil && e.call(syntax.Receiver(after), "time.Now") != nil {
		return after.Args[0], nil
	}
	if not, ok := x.(*ast.UnaryExpr); ok && not.Op == token.NOT {
		before := e.call(not.X, "(time.Time).Before")
		if before != nil && e.call(syntax.Receiver(before), "time.Now") != nil {
			return before.Args[0], nil
		}
	}
	if test, ok := x.(*ast.BinaryExpr); ok && (test.Op == token.GTR || test.Op == token.GEQ) {
		if since := e.call(test.X, "time.Since"); since != nil {
			return since.Args[0], test.Y
		}
	}
	return nil, nil
}

// startsClock matches "if start.IsZero() { start = time.Now() }", which does nothing after its first run.
func (e *editor) startsClock(stmt ast.Stmt, start ast.Expr) bool {
	test, ok := stmt.(*ast.IfStmt)
	if !ok || test.Init != nil || test.Else != nil || len(test.Body.List) != 1 {
		return false
	}
	isZero := e.call(test.Cond, "(time.Time).IsZero")
	assign, ok := test.Body.List[0].(*ast.AssignStmt)
	return ok && isZero != nil && sameText(syntax.Receiver(isZero), start) &&
		len(assign.Lhs) == 1 && sameText(assign.Lhs[0], start) && e.call(assign.Rhs[0], "time.Now") != nil
}

// isUnshared reports whether x is a local struct variable on which nothing but the given call takes an address.
func (e *editor) isUnshared(x ast.Expr, call inspector.Cursor) bool {
	v := e.variable(x)
	if v == nil || !prove.IsLocal(v) || syntax.Function(e.Definition(v)) != syntax.Function(call) {
		return false
	}
	_, isStruct := v.Type().Underlying().(*types.Struct)
	return isStruct && syntax.All(e.Uses(v), func(use inspector.Cursor) bool {
		isSet := use.ParentEdgeKind() == edge.SelectorExpr_X && syntax.IsAssigned(use.Parent())
		return holds(call, use) || syntax.Function(use) == syntax.Function(call) && (isSet || syntax.IsAssigned(use))
	})
}

// fromCaller returns how the caller of a method can write x, which is a constant or a field of the receiver.
// For anything else it returns "".
func (e *editor) fromCaller(x ast.Expr, method *ast.FuncDecl, call *ast.CallExpr) string {
	home := e.fileAt(call.Pos())
	if home.pkg != e.fileAt(method.Pos()).pkg {
		return ""
	}
	if field, ok := x.(*ast.SelectorExpr); ok && e.variable(field.X) != nil {
		isDirect := len(e.Info.Selections[field].Index()) == 1
		if e.variable(field.X).Kind() == types.RecvVar && isDirect {
			return e.text(syntax.Receiver(call)) + "." + field.Sel.Name
		}
	}
	id, ok := x.(*ast.Ident)
	if ok && e.Info.Types[x].Value != nil && home.lookup(id.Name, call.Pos()) == e.Info.Uses[id] {
		return id.Name
	}
	if n, ok := e.integer(x); ok {
		return fmt.Sprintf("%s.Duration(%d)", e.imported(call, "time"), n)
	}
	return ""
}
