package rewrite

import (
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// This file recognises the ways in which code checks an error.

// onlyChecksError reports whether a statement does nothing but make the call and deal with its error.
func (e *editor) onlyChecksError(stmt, call inspector.Cursor) bool {
	switch n := stmt.Node().(type) {
	case *ast.ExprStmt:
		return n.X == call.Node() || call.Parent().Node() == n.X && e.isErrorCheck(call.Parent())
	case *ast.AssignStmt:
		return len(n.Lhs) == 1 && syntax.IsDiscarded(call)
	case *ast.IfStmt:
		init, ok := n.Init.(*ast.AssignStmt)
		return ok && init.Tok == token.DEFINE && init.Rhs[0] == call.Node() && n.Else == nil &&
			e.errorTested(n.Cond) != nil
	}
	return false
}

// isErrorCheck matches the call of a helper such as check(err) or must(v, err), which does nothing unless its
// last parameter is an error, and then at most ends the program.
func (e *editor) isErrorCheck(call inspector.Cursor) bool {
	n, ok := call.Node().(*ast.CallExpr)
	if !ok || len(n.Args) != 1 || !e.Callee(call).Valid() ||
		!e.Effects(nil, e.Callee(call)).Only(prove.Ends|prove.Output) {
		return false
	}
	return e.actsOnlyOnError(e.Callee(call), nil)
}

func (e *editor) actsOnlyOnError(fn inspector.Cursor, callers []inspector.Cursor) bool {
	params := e.Signature(fn).Params()
	if params.Len() == 0 || slices.Contains(callers, fn) {
		return false
	}
	err := params.At(params.Len() - 1)
	return !e.isReassigned(err) && syntax.All(slices.Collect(syntax.Body(fn).Children()), func(stmt inspector.Cursor) bool {
		switch n := stmt.Node().(type) {
		case *ast.IfStmt:
			return n.Init == nil && n.Else == nil && e.errorTested(n.Cond) == err && e.leaves(n.Body.List)
		case *ast.ReturnStmt:
			return e.onlyLooks(stmt, n)
		case *ast.ExprStmt:
			call, ok := n.X.(*ast.CallExpr)
			if !ok || len(call.Args) != 1 || e.variable(call.Args[0]) != err || !e.Callee(stmt.Child(call)).Valid() {
				return false
			}
			return e.actsOnlyOnError(e.Callee(stmt.Child(call)), append(callers, fn))
		}
		return false
	})
}

// dropErrorCheck deletes the "if err != nil" after a statement "v, err := ..." that will no longer set err.
// If err has other uses, it is declared instead. It reports false if the statement has another form.
func (e *editor) dropErrorCheck(stmt inspector.Cursor) bool {
	err := e.declared(stmt.Node().(*ast.AssignStmt).Lhs[1])
	next := syntax.Following(stmt)
	if err == nil || len(next) == 0 || e.declared(stmt.Node().(*ast.AssignStmt).Lhs[0]) == nil {
		return false
	}
	check, ok := next[0].Node().(*ast.IfStmt)
	if !ok || check.Init != nil || check.Else != nil || e.errorTested(check.Cond) != err {
		return false
	}
	if syntax.All(e.Uses(err), func(use inspector.Cursor) bool { return holds(next[0], use) }) && !e.usesLocals(check, err) {
		e.remove(check)
	} else {
		e.insertBefore(next[0], "var %s error", err.Name())
	}
	return true
}
