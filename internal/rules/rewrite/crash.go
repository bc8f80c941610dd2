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
	function := e.Effects(nil, t.function)
	if syntax.Is[*ast.FuncLit](t.function.Node()) {
		function = work
	}
	staysFatal := e.panicStaysFatal(work, t.start) == nil && e.panicStaysFatal(function, t.start) == nil
	if staysFatal && !e.recovers(t.start) {
		return nil
	}
	if work.Has(prove.Ends) {
		// With GODEBUG=panicnil=1, the guard could not tell panic(nil) from a return.
		return errors.New("the task may panic on purpose, and the starter would now recover or run deferred calls")
	}
	if t.group != nil && passesPanicsOn(t.group) {
		return errors.New("this release of errgroup raises a task's panic again in Wait, after the other tasks")
	}
	if at := e.Effects(nil, e.operandsMoved(*t)...).Panic(); at != nil {
		const reason = "a panic at %s belongs to the starter, and could not be told from one in the task"
		return fmt.Errorf(reason, e.describe(at))
	}

	top := syntax.TopLevel(t.start).Node()
	e.needs(top, "go1", "recover", "panic", "nil")
	t.guard = e.global(t.start, "crashOnPanic", "crash guard")
	e.declareLast(t.start, crashGuard, t.guard, e.imported(top, "fmt"), e.imported(top, "runtime/debug"))
	note := fmt.Sprintf("%s keeps a panic in the task fatal; delete it if the callers may handle one", t.guard)
	e.change.Note = strings.TrimPrefix(e.change.Note+"; "+note, "; ")
	return nil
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

// operandsMoved returns the expressions that the starter evaluates now, and that would come under the guard.
// A literal gets the guard in its body, so its arguments stay outside.
func (e *editor) operandsMoved(t task) []inspector.Cursor {
	if syntax.Is[*ast.FuncLit](t.function.Node()) {
		return nil
	}
	operands := []inspector.Cursor{t.function}
	if method, ok := t.function.Node().(*ast.SelectorExpr); ok && e.takesReceiverAsIs(method) {
		operands[0] = t.function.Child(method.X)
	}
	for _, arg := range t.args {
		operands = append(operands, find(t.start, arg))
	}
	return operands
}

// takesReceiverAsIs reports whether x.method passes x on without reading through it, so that x may be nil.
func (e *editor) takesReceiverAsIs(method *ast.SelectorExpr) bool {
	selection := e.Info.Selections[method]
	if selection == nil || selection.Kind() != types.MethodVal || len(selection.Index()) > 1 {
		return false
	}
	_, byPointer := selection.Obj().(*types.Func).Signature().Recv().Type().(*types.Pointer)
	return byPointer
}

// guardedCall returns the text of a call that does the task's work under its guard.
// It leaves out one statement of a literal, unless that is nil.
func (e *editor) guardedCall(t task, dropped ast.Node, returnsError bool) string {
	arguments := "()"
	if start, ok := t.start.Node().(*ast.GoStmt); ok {
		arguments = e.span(start.Call.Lparen, start.Call.End())
	}
	if literal, ok := t.function.Node().(*ast.FuncLit); ok {
		body := e.bodyWithout(literal, dropped)
		return fmt.Sprintf("%s {\ndefer %s()\n%s\n}%s", e.text(literal.Type), t.guard, body, arguments)
	}
	call := e.text(t.function.Node()) + arguments
	if returnsError {
		return fmt.Sprintf("func() error {\ndefer %s()\nreturn %s\n}()", t.guard, call)
	}
	return fmt.Sprintf("func() {\ndefer %s()\n%s\n}()", t.guard, call)
}
