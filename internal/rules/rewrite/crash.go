package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// This file keeps a panic in an inlined task as fatal as it was on the task's own goroutine.
//
//	go do(i)    =>    func() {
//	                  	defer crashOnPanic()
//	                  	do(i)
//	                  }()
//
// The task's own deferred calls run first, as before. The guard then stops the panic from reaching the starter,
// and raises it again on a new goroutine, where nothing can recover it and nothing else is deferred.

const crashGuard = `// %[1]s is deferred by work that used to have a goroutine of its own. A panic there
// ended the program at once, so no caller may recover it or run its own deferred calls.
func %[1]s() {
	if cause := recover(); cause != nil {
		go panic(%[2]s.Sprintf("%%v\n\n%%s", cause, %[3]s.Stack()))
		select {}
	}
}`

// keepPanicFatal gives the task a guard if its starter could otherwise notice a panic in the work.
func (e *editor) keepPanicFatal(t *task, work *prove.Summary) error {
	// A method's body takes its receiver to be valid, so a nil one shows only where the method is named.
	namesNilMethod := !syntax.Is[*ast.FuncLit](t.function.Node()) && e.Effects(nil, t.function).Panic() != nil
	mayPanic := work.Panic() != nil || namesNilMethod
	needsGuard := e.recovers(t.start) || mayPanic && e.mayRunDeferred(t.start)
	if !needsGuard {
		return nil
	}
	if work.Has(prove.Ends) && e.source.maySet("panicnil=1", "go1.21") {
		return errors.New("the module's go line or GODEBUG lets recover swallow a panic(nil) in the task")
	}
	if t.group != nil && passesPanicsOn(t.group) {
		return errors.New("this release of errgroup raises a task's panic again in Wait, after the other tasks")
	}

	top := syntax.TopLevel(t.start).Node()
	e.needs(top, "go1", "recover", "panic", "nil")
	t.guard = e.global(t.start, "crashOnPanic", "crash guard")
	e.declareLast(t.start, crashGuard, t.guard, e.imported(top, "fmt"), e.imported(top, "runtime/debug"))
	note := fmt.Sprintf("%s keeps a panic in the task fatal; delete it if the callers may handle one", t.guard)
	e.change.Note = strings.TrimPrefix(e.change.Note+"; "+note, "; ")
	return nil
}

// mayRunDeferred reports whether a panic at c may run any deferred call. Even one that only cleans up
// could wait for a mutex that the task still holds, and turn the crash into a hang.
func (e *editor) mayRunDeferred(c inspector.Cursor) bool {
	anyCall := func(inspector.Cursor) bool { return true }
	return e.pendingDefer(c, anyCall, map[inspector.Cursor]bool{}) != nil ||
		e.hasUnseenCaller(c, map[inspector.Cursor]bool{})
}

// passesPanicsOn matches a group from golang.org/x/sync v0.14 or v0.15, the releases that declare PanicError.
func passesPanicsOn(group *types.Var) bool {
	t := types.Unalias(group.Type())
	if pointer, ok := t.(*types.Pointer); ok {
		t = types.Unalias(pointer.Elem())
	}
	named, ok := t.(*types.Named)
	return ok && named.Obj().Pkg().Scope().Lookup("PanicError") != nil
}

// evaluateFirst returns the text by which the guarded call gets one of its operands. An operand that may panic or
// has effects belongs to the starter, so it moves to a variable before the guard. So does any other that makes
// a call, since Go makes the calls from left to right.
func (e *editor) evaluateFirst(t task, operand ast.Expr, base string) string {
	code := e.Effects(nil, find(t.start, operand))
	calls := syntax.Contains(operand, func(call *ast.CallExpr) bool { return e.Info.Types[call].Value == nil })
	if code.Panic() == nil && code.Only(0) && !calls || syntax.Is[*ast.FuncLit](operand) {
		return e.text(operand)
	}
	if _, several := e.Info.TypeOf(operand).(*types.Tuple); several {
		e.err = errors.New("the task's arguments are the results of one call, whose panics belong to the starter")
	}
	name := e.local(find(t.start, operand), base)
	e.insertBefore(t.start, "%s := %s", name, e.text(operand))
	return name
}

// guardedCall returns the text of a call that does the task's work under its guard.
// It leaves out one statement of a literal, unless that is nil.
func (e *editor) guardedCall(t task, dropped ast.Node, returnsError bool) string {
	start, isGo := t.start.Node().(*ast.GoStmt)
	if literal, ok := t.function.Node().(*ast.FuncLit); ok {
		// A literal gets the guard in its body, so its arguments stay outside.
		arguments := "()"
		if isGo {
			arguments = e.span(start.Call.Lparen, start.Call.End())
		}
		body := e.bodyWithout(literal, dropped)
		return fmt.Sprintf("%s {\ndefer %s()\n%s\n}%s", e.text(literal.Type), t.guard, body, arguments)
	}
	function := e.evaluateFirst(t, t.function.Node().(ast.Expr), "task")
	var arguments []string
	for _, arg := range t.args {
		arguments = append(arguments, e.evaluateFirst(t, arg, "arg"))
	}
	if isGo && start.Call.Ellipsis.IsValid() {
		arguments[len(arguments)-1] += "..."
	}
	call := fmt.Sprintf("%s(%s)", function, strings.Join(arguments, ", "))
	if returnsError {
		return fmt.Sprintf("func() error {\ndefer %s()\nreturn %s\n}()", t.guard, call)
	}
	return fmt.Sprintf("func() {\ndefer %s()\n%s\n}()", t.guard, call)
}
