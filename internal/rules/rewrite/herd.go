package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// signalOne wakes one waiter of a counting semaphore.
//
//	for p.free == 0 { p.cond.Wait() }
//	p.free--
//	...
//	p.free++                             p.free++
//	p.cond.Broadcast()           =>      p.cond.Signal()
//
// All waiters wait in the one loop, for the same counter, and each that leaves the loop takes one from it. Each
// step up frees one waiter and wakes at least one, and nothing else raises the counter once it is in use.
var signalOne = rewrite{
	name:    "signal-one",
	summary: "wake one waiter: Signal in place of Broadcast",
	at: func(e *editor, c inspector.Cursor) error {
		call := e.call(c.Node(), "(*sync.Cond).Broadcast")
		if call == nil || !syntax.Is[*ast.ExprStmt](c.Node()) {
			return errNoMatch
		}
		cond := e.variable(syntax.Receiver(call))
		counter := e.semaphoreOf(cond)
		if counter == nil {
			return errors.New("the waiters do not each take one from a counter, so any of them may need the wake-up")
		}
		raised := false
		for _, use := range e.Uses(counter) {
			step, isStep := use.Parent().Node().(*ast.IncDecStmt)
			switch {
			case isStep && step.Tok == token.INC && e.wakes(syntax.Following(use.Parent()), cond):
				raised = raised || holds(e.afterUnlock(syntax.Following(use.Parent()))[0], c)
			case isStep && step.Tok == token.DEC:
			case syntax.IsAssigned(use) || syntax.IsAddressed(use):
				return errors.New("the counter may rise by more than one at a time, which frees several waiters")
			}
		}
		if !raised {
			return errors.New("this Broadcast does not follow a step up of the counter")
		}
		e.replace(call.Fun.(*ast.SelectorExpr).Sel, "Signal")
		return nil
	},
}

// semaphoreOf returns n if cond's only Wait is in "for n == 0 { cond.Wait() }; n--", or nil.
func (e *editor) semaphoreOf(cond *types.Var) *types.Var {
	if cond == nil || !e.SeesAllUses(cond) {
		return nil
	}
	var waits []inspector.Cursor
	for _, use := range e.Uses(cond) {
		value := syntax.Assigned(use)
		if call, method := syntax.MethodCall(use); method == "Wait" {
			waits = append(waits, call)
		} else if use.ParentEdgeKind() == edge.SelectorExpr_X {
			if method == "" && e.variable(use.Parent().Node()) == nil {
				return nil // a method value, through which other code may wait
			}
		} else if !value.Valid() || e.call(value.Node(), "sync.NewCond") == nil {
			return nil
		}
	}
	if len(waits) != 1 || !isAlone(waits[0].Parent()) {
		return nil
	}
	at := waits[0].Parent().Parent().Parent()
	loop, isLoop := at.Node().(*ast.ForStmt)
	next := syntax.Following(at)
	if !isLoop || len(next) == 0 {
		return nil
	}
	test, isTest := loop.Cond.(*ast.BinaryExpr)
	take, takes := next[0].Node().(*ast.IncDecStmt)
	if !isTest || !takes || take.Tok != token.DEC || !sameText(take.X, test.X) || test.Op != token.EQL {
		return nil
	}
	counter := e.variable(test.X)
	wait := waits[0].Node().(*ast.CallExpr)
	if zero, ok := e.integer(test.Y); !ok || zero != 0 || counter == nil || !e.SeesAllUses(counter) {
		return nil
	}
	// A condition variable that several counters share has waiters for different things.
	field, isField := test.X.(*ast.SelectorExpr)
	owner, hasOwner := syntax.Receiver(wait).(*ast.SelectorExpr)
	if isField != hasOwner || isField && !sameText(field.X, owner.X) {
		return nil
	}
	if isField && (e.isPromoted(field) || e.isPromoted(owner)) || !isField && counter.Parent() != cond.Parent() {
		return nil
	}
	if isField && e.isCopiedWithOwner(cond) {
		return nil
	}
	return counter
}

// isCopiedWithOwner reports whether the program copies a struct that has the field.
// The copy has a counter of its own, but points to the same condition variable.
func (e *editor) isCopiedWithOwner(field *types.Var) bool {
	for _, root := range e.source.own {
		for c := range root.Preorder((*ast.Ident)(nil), (*ast.SelectorExpr)(nil), (*ast.StarExpr)(nil),
			(*ast.IndexExpr)(nil)) {
			value := e.Info.Types[c.Node().(ast.Expr)]
			inPlace := c.ParentEdgeKind() == edge.SelectorExpr_X || syntax.IsAddressed(c) || syntax.IsAssigned(c)
			if value.IsValue() && !inPlace && holdsField(value.Type, field) {
				return true
			}
		}
	}
	return false
}

// afterUnlock leaves out a first statement that releases a lock.
func (e *editor) afterUnlock(list []inspector.Cursor) []inspector.Cursor {
	if len(list) > 0 && e.call(list[0].Node(), "(*sync.Mutex).Unlock", "(sync.Locker).Unlock") != nil {
		return list[1:]
	}
	return list
}

// wakes reports whether the first of the statements is sure to signal or broadcast on cond.
func (e *editor) wakes(list []inspector.Cursor, cond *types.Var) bool {
	list = e.afterUnlock(list)
	if len(list) == 0 {
		return false
	}
	first := list[0]
	if test, ok := first.Node().(*ast.IfStmt); ok && test.Else != nil {
		branch := func(n ast.Node) []inspector.Cursor { return slices.Collect(first.Child(n).Children()) }
		return e.wakes(branch(test.Body), cond) && e.wakes(branch(test.Else), cond)
	}
	call := e.call(first.Node(), "(*sync.Cond).Signal", "(*sync.Cond).Broadcast")
	return call != nil && e.variable(syntax.Receiver(call)) == cond
}
