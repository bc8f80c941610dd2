package source

import (
	"go/ast"
	"slices"
)

// DefaultHasJob reports whether the select at a line has a default case that does more
// than wait. Such a case cannot simply be removed. The second result is false if no such select was found.
func (fn *Function) DefaultHasJob(line int) (hasJob, known bool) {
	if fn == nil {
		return false, false
	}
	for n := range ast.Preorder(fn.decl.Body) {
		choice, ok := n.(*ast.SelectStmt)
		if !ok || !fn.holds(choice, line) {
			continue
		}
		// An inner select comes later, and replaces the answer for an outer one.
		for _, clause := range choice.Body.List {
			if clause := clause.(*ast.CommClause); clause.Comm == nil {
				hasJob = slices.ContainsFunc(clause.Body, doesMoreThanWait)
				known = true
			}
		}
		// What follows a select in its loop runs after every default case too.
		if loop := fn.LoopAt(line); loop != nil && known {
			if i := slices.Index(loop.body.List, ast.Stmt(choice)); i >= 0 && len(loop.body.List) > 1 {
				others := slices.Delete(slices.Clone(loop.body.List), i, i+1)
				hasJob = hasJob || slices.ContainsFunc(others, leavesLoopOnCondition)
			}
		}
	}
	return hasJob, known
}

func doesMoreThanWait(stmt ast.Stmt) bool {
	switch n := stmt.(type) {
	case *ast.BranchStmt, *ast.EmptyStmt, *ast.IncDecStmt:
		return false
	case *ast.ExprStmt:
		call, ok := n.X.(*ast.CallExpr)
		return !ok || calleeName(call) != "Gosched" && calleeName(call) != "Sleep"
	}
	return true
}

// leavesLoopOnCondition reports whether a statement is an if that returns or breaks.
func leavesLoopOnCondition(stmt ast.Stmt) bool {
	condition, ok := stmt.(*ast.IfStmt)
	if !ok || len(condition.Body.List) == 0 {
		return false
	}
	switch condition.Body.List[len(condition.Body.List)-1].(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	}
	return false
}
