package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// cancelContext cancels a context once nothing can use it.
//
//	ctx, _ := context.WithTimeout(parent, d)    =>    ctx, cancel := context.WithTimeout(parent, d)
//	use(ctx)                                          defer cancel()
//	                                                  use(ctx)
//
// Every function that gets the context only borrows it, so nothing can notice a cancel that follows the last
// of them. In a loop the call goes after the last use, exactly as vet -fix puts it.
var cancelContext = rewrite{
	name:    "cancel-context",
	summary: "cancel the context once it has served",
	reach:   everyLine,
	at: func(e *editor, c inspector.Cursor) error {
		assign, ok := c.Node().(*ast.AssignStmt)
		if !ok || !syntax.InList(c) || !syntax.Calls(e.Info, assign.Rhs[0], contextMakers...) {
			return errNoMatch
		}
		// Another program may import a library, and give its interfaces implementations that are not seen here.
		if home := e.fileAt(assign.Pos()); home != nil && home.pkg.Name == "main" {
			e.Program = e.Whole(e.source.methodsNamed)
		}
		cancel := e.declared(assign.Lhs[1])
		if cancel == nil && (!syntax.IsBlank(assign.Lhs[1]) || assign.Tok != token.DEFINE) {
			return errors.New("the context's variables are declared further out, so it may be used after this block")
		}
		name := e.text(assign.Lhs[1])
		if cancel == nil {
			name = e.local(c, "cancel")
			e.replace(assign.Lhs[1], "%s", name)
		} else {
			e.dropDiscards(cancel)
		}
		if len(syntax.Loops(c)) == 0 {
			return e.deferCancel(c, cancel, name)
		}
		plan, whyNot := e.CancelAfterLastUse(c, name)
		if plan == nil {
			return errors.New(whyNot)
		}
		if plan.After != nil && cancel != nil && e.isCalledIn(cancel, syntax.Following(find(c, plan.After))) &&
			len(plan.Before) == 0 {
			return errors.New("the context is already canceled on every pass")
		}
		home := e.fileAt(assign.Pos())
		edits, _ := plan.Edits(home.Text)
		e.add(home, edits...)
		return nil
	},
}

var contextMakers = []string{
	"context.WithTimeout", "context.WithTimeoutCause", "context.WithDeadline", "context.WithDeadlineCause",
	"context.WithCancel", "context.WithCancelCause",
}

// dropDiscards deletes each "_ = v", which only kept the compiler quiet.
func (e *editor) dropDiscards(v *types.Var) {
	for _, use := range e.Uses(v) {
		if syntax.IsDiscarded(use) && syntax.InList(use.Parent()) &&
			len(use.Parent().Node().(*ast.AssignStmt).Lhs) == 1 {
			e.remove(use.Parent().Node())
		}
	}
}

// isCalledIn reports whether one of the statements is itself a call of fn, deferred or not, with no jump before it.
func (e *editor) isCalledIn(fn *types.Var, list []inspector.Cursor) bool {
	return slices.ContainsFunc(e.Uses(fn), func(use inspector.Cursor) bool {
		index := slices.Index(list, use.Parent().Parent())
		return use.ParentEdgeKind() == edge.CallExpr_Fun && index >= 0 && len(syntax.Exits(list[:index]...)) == 0
	})
}

func (e *editor) deferCancel(c inspector.Cursor, cancel *types.Var, name string) error {
	assign := c.Node().(*ast.AssignStmt)
	fn := syntax.Function(c)
	if cancel != nil && e.isCalledIn(cancel, syntax.Following(c)) {
		return errors.New("the context is already canceled on every path")
	}
	ctx := e.variable(assign.Lhs[0])
	if ctx == nil || ctx.Kind() == types.ResultVar || syntax.HasGoto(fn.Node()) {
		return errors.New("the context may be used after its function has returned")
	}
	for _, use := range e.Uses(ctx) {
		// An earlier use reads the parent, which had the same name, unless it is in a closure that runs later.
		isEarlier := use.Node().Pos() < assign.End()
		isOver := isEarlier && syntax.Function(use) == fn && !syntax.IsAddressed(use) ||
			!isEarlier && e.IsBorrow(use, fn)
		if !isOver {
			return fmt.Errorf("the context may still be in use when its function returns: see %s",
				e.describe(use.Parent().Node()))
		}
	}
	e.insertAfter(assign, "defer %s", prove.CancelCall(e.Info, assign, name))
	return nil
}

// stopTimer stops a timer that can no longer do anything.
//
//	t := time.NewTicker(d)          =>    t := time.NewTicker(d)
//	... <-t.C ...                         defer t.Stop()
//
//	t := time.AfterFunc(d, func() { if !done.Load() { ... } })
//	done.Store(true)                =>    done.Store(true)
//	                                      t.Stop()
//
// In the first form only this function receives from the timer, so nothing can once it has returned.
// In the second, the timer's function does nothing once a flag is set, and nothing ever clears that flag.
var stopTimer = rewrite{
	name:    "stop-timer",
	summary: "stop the timer once it has nothing left to do",
	reach:   everyLine,
	at: func(e *editor, c inspector.Cursor) error {
		assign, ok := c.Node().(*ast.AssignStmt)
		if !ok || !syntax.InList(c) || len(assign.Lhs) != 1 {
			return errNoMatch
		}
		if made := e.call(assign.Rhs[0], "time.AfterFunc"); made != nil {
			return e.stopAtFlag(c, find(c, made.Args[1]))
		}
		if e.call(assign.Rhs[0], "time.NewTimer", "time.NewTicker") == nil {
			return errNoMatch
		}
		timer := e.declared(assign.Lhs[0])
		if timer == nil || !e.staysIn(timer, syntax.Function(c)) {
			return errors.New("the timer or its channel is stored or passed on, so it may still be needed")
		}
		if len(syntax.Loops(c)) > 0 {
			return errors.New("the timer is made in a loop, where a deferred Stop would come too late to help")
		}
		for _, stmt := range syntax.Following(c) {
			stop := e.callOrDefer(stmt.Node(), "(*time.Timer).Stop", "(*time.Ticker).Stop")
			if stop != nil && e.variable(syntax.Receiver(stop)) == timer {
				return errors.New("the timer is already stopped")
			}
		}
		e.insertAfter(assign, "defer %s.Stop()", timer.Name())
		return nil
	},
}

// staysIn reports whether fn itself does nothing with a timer but receive from it, stop it and reset it.
func (e *editor) staysIn(timer *types.Var, fn inspector.Cursor) bool {
	return syntax.All(e.Uses(timer), func(use inspector.Cursor) bool {
		if syntax.Function(use) != fn || use.ParentEdgeKind() != edge.SelectorExpr_X {
			return false
		}
		if call, method := syntax.MethodCall(use); method != "" {
			return call.ParentEdgeKind() != edge.GoStmt_Call
		}
		receive, ok := use.Parent().Parent().Node().(*ast.UnaryExpr)
		return ok && receive.Op == token.ARROW || use.Parent().ParentEdgeKind() == edge.RangeStmt_X
	})
}

// stopAtFlag stops the timer that the statement c makes where the same block sets the flag that disarms it.
func (e *editor) stopAtFlag(c, function inspector.Cursor) error {
	needed := errors.New("the timer's function may still have something to do, so stopping it could change behaviour")
	flag := e.disarmingFlag(function)
	timer := c.Node().(*ast.AssignStmt).Lhs[0]
	holder := e.variable(syntax.Root(timer))
	if flag == "" || holder == nil || syntax.IsBlank(timer) || holder.Kind() != types.LocalVar {
		return needed
	}
	// A timer in a field of something shared could be another call's by the time that this call stops it.
	if syntax.Is[*ast.SelectorExpr](timer) && !strings.HasPrefix(flag, holder.Name()+".") {
		return needed
	}
	// The timer must be set once, and never be restarted or asked whether it was running.
	for _, use := range e.Uses(e.variable(timer)) {
		call, method := syntax.MethodCall(use)
		isStatement := method == "Stop" && syntax.InList(call.Parent())
		if use.Node() != timer && !isStatement && !syntax.IsDiscarded(use) || !e.SeesAllUses(e.variable(timer)) {
			return needed
		}
	}
	if e.isReassigned(holder) && e.declared(timer) == nil || !syntax.Within(c.Parent().Node(), holder.Pos()) {
		return needed
	}
	for _, stmt := range syntax.Following(c) {
		store := e.callOrDefer(stmt.Node(), "(*sync/atomic.Bool).Store")
		if store == nil || types.ExprString(syntax.Receiver(store)) != flag {
			continue
		}
		if e.declaresIn(c.Parent().Node(), store) &&
			e.variable(syntax.Root(syntax.Receiver(store))).Pos() > c.Node().Pos() {
			return needed // the name now means another flag
		}
		if e.declared(timer) != nil {
			e.dropDiscards(holder)
		}
		if syntax.Is[*ast.DeferStmt](stmt.Node()) {
			e.insertBefore(stmt, "defer %s.Stop()", e.text(timer))
		} else {
			e.insertAfter(stmt.Node(), "%s.Stop()", e.text(timer))
		}
		return nil
	}
	return needed
}

// disarmingFlag returns the flag, as the timer's maker would write it, if all of a function is
// "if !flag.Load() { ... }" and nothing clears the flag. The function is a literal or a method value.
func (e *editor) disarmingFlag(function inspector.Cursor) string {
	fn := function
	method, isMethod := function.Node().(*ast.SelectorExpr)
	if isMethod {
		declared, ok := e.Info.Uses[method.Sel].(*types.Func)
		if !ok || declared.Signature().Recv() == nil || !syntax.Is[*ast.Ident](method.X) {
			return ""
		}
		if _, byPointer := declared.Signature().Recv().Type().(*types.Pointer); !byPointer {
			return ""
		}
		fn = e.Declaration(declared)
	}
	if !fn.Valid() || syntax.Function(fn) != fn || len(syntax.Body(fn).Node().(*ast.BlockStmt).List) != 1 {
		return ""
	}
	test, ok := syntax.Body(fn).Node().(*ast.BlockStmt).List[0].(*ast.IfStmt)
	if !ok || test.Init != nil || test.Else != nil {
		return ""
	}
	not, ok := test.Cond.(*ast.UnaryExpr)
	if !ok || not.Op != token.NOT || e.call(not.X, "(*sync/atomic.Bool).Load") == nil {
		return ""
	}
	flag := syntax.Receiver(not.X.(*ast.CallExpr))
	v := e.variable(flag)
	owner := e.variable(syntax.Root(flag))
	if v == nil || owner == nil || !e.SeesAllUses(v) || !syntax.All(e.Uses(v), e.neverClears) || e.isReassigned(owner) {
		return ""
	}
	if _, isShared := v.Type().(*types.Pointer); isShared || e.isOverwritten(v) {
		return "" // the flag can be cleared without being named
	}
	field, isField := flag.(*ast.SelectorExpr)
	switch {
	case !isField && !isMethod:
		return v.Name()
	case !isField || !syntax.Is[*ast.Ident](field.X):
		return ""
	case isMethod && owner.Kind() == types.RecvVar && !e.isReassigned(e.variable(method.X)):
		return types.ExprString(method.X) + "." + v.Name()
	case !isMethod:
		return types.ExprString(flag)
	}
	return ""
}

// neverClears matches the flag of flag.Load() and flag.Store(true).
func (e *editor) neverClears(flag inspector.Cursor) bool {
	call, method := syntax.MethodCall(flag)
	if method == "Store" {
		value := e.Info.Types[call.Node().(*ast.CallExpr).Args[0]].Value
		return value != nil && value.String() == "true"
	}
	return method == "Load"
}

// isOverwritten reports whether the program assigns to a whole struct that holds the field, as in *p = T{}.
func (e *editor) isOverwritten(field *types.Var) bool {
	return slices.ContainsFunc(e.source.own, func(root inspector.Cursor) bool {
		return syntax.Contains(root.Node(), func(assign *ast.AssignStmt) bool {
			return assign.Tok == token.ASSIGN && slices.ContainsFunc(assign.Lhs, func(target ast.Expr) bool {
				return !syntax.IsBlank(target) && holdsField(e.Info.TypeOf(target), field)
			})
		})
	})
}

// holdsField reports whether a value of type t has the field in it, with no pointer on the way.
func holdsField(t types.Type, field *types.Var) bool {
	switch t := t.Underlying().(type) {
	case *types.Array:
		return holdsField(t.Elem(), field)
	case *types.Struct:
		for inner := range t.Fields() {
			if inner.Origin() == field.Origin() || holdsField(inner.Type(), field) {
				return true
			}
		}
	}
	return false
}
