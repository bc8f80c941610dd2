package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// discard deletes a statement, together with the comment above it and the if statements that only guard it.
// The caller has shown that the statement itself may go. A variable that only it used loses its name,
// but whatever its declaration does is kept.
func (e *editor) discard(stmt inspector.Cursor) error {
	stmt = e.withGuards(stmt)
	if comment := e.commentAbove(stmt.Node()); comment != nil {
		e.remove(comment)
	}
	e.remove(stmt.Node())
	var orphans []*types.Var
	for id := range stmt.Preorder((*ast.Ident)(nil)) {
		if e.mayBeLeftUnused(id, stmt) {
			return fmt.Errorf("deleting the statement could leave %s unused", e.describe(id.Node()))
		}
		v := e.variable(id.Node())
		if v == nil || v.Kind() != types.LocalVar || syntax.Within(stmt.Node(), v.Pos()) ||
			slices.Contains(orphans, v) {
			continue
		}
		isGone := func(use inspector.Cursor) bool {
			assign, ok := use.Parent().Node().(*ast.AssignStmt)
			return holds(stmt, use) ||
				ok && syntax.IsAssigned(use) && (assign.Tok == token.ASSIGN || assign.Tok == token.DEFINE)
		}
		if syntax.All(e.Uses(v), isGone) {
			orphans = append(orphans, v)
		}
	}
	for _, v := range orphans {
		if !syntax.All(e.Uses(v), func(use inspector.Cursor) bool { return holds(stmt, use) }) ||
			!e.dropName(v, len(orphans)) {
			return fmt.Errorf("deleting the statement would leave %s unused", v.Name())
		}
	}
	return nil
}

// mayBeLeftUnused reports whether id, which is in stmt, is the last use of a variable whose name dropName would not
// remove: that of a type switch, or one that only the guards of several yields use, all of which may be deleted.
func (e *editor) mayBeLeftUnused(id, stmt inspector.Cursor) bool {
	v := syntax.Variable(e.Info, id.Node())
	if v == nil || v.Kind() != types.LocalVar || syntax.Within(stmt.Node(), v.Pos()) {
		return false
	}
	uses := e.Uses(v)
	if syntax.All(uses, func(use inspector.Cursor) bool { return holds(stmt, use) }) {
		return !e.Definition(v).Valid()
	}
	var guards []inspector.Cursor
	for other := range syntax.TopLevel(stmt).Preorder((*ast.ExprStmt)(nil)) {
		if e.isYield(other.Node()) {
			guards = append(guards, e.withGuards(other))
		}
	}
	return id == uses[len(uses)-1] && syntax.All(uses, func(use inspector.Cursor) bool { return within(guards, use) })
}

// dropName removes a variable from its declaration, and reports whether it could.
func (e *editor) dropName(v *types.Var, orphans int) bool {
	name := e.Definition(v)
	switch n := name.Parent().Node().(type) {
	case *ast.RangeStmt:
		if n.Value == nil || syntax.IsBlank(n.Key) {
			e.replaceSpan(n.Key.Pos(), n.Range, "")
		} else if name.Node() == n.Key {
			e.replace(n.Key, "_")
		} else {
			e.replaceSpan(n.Key.End(), n.Value.End(), "")
		}
		return n.Value == nil || orphans == 1
	case *ast.AssignStmt:
		if len(n.Lhs) != 1 {
			return false
		}
		call, isCall := n.Rhs[0].(*ast.CallExpr)
		switch {
		case e.Info.Types[n.Rhs[0]].Value != nil && syntax.InList(name.Parent()):
			e.remove(n)
		case isCall && !e.Info.Types[call.Fun].IsType() && !e.Info.Types[call.Fun].IsBuiltin():
			e.replaceSpan(n.Pos(), call.Pos(), "")
		default:
			e.replaceSpan(n.Pos(), n.Rhs[0].Pos(), "_ = ")
		}
		return true
	}
	return false
}

// withGuards widens a statement to the if statements that guard it and do nothing else.
func (e *editor) withGuards(stmt inspector.Cursor) inspector.Cursor {
	if !isAlone(stmt) || stmt.Parent().ParentEdgeKind() != edge.IfStmt_Body {
		return stmt
	}
	guard := stmt.Parent().Parent()
	n := guard.Node().(*ast.IfStmt)
	if n.Init != nil || n.Else != nil || !syntax.InList(guard) || !e.onlyLooks(guard, n.Cond) {
		return stmt
	}
	return e.withGuards(guard)
}

// isAlone reports whether a statement is the only one of its block.
func isAlone(stmt inspector.Cursor) bool {
	block, ok := stmt.Parent().Node().(*ast.BlockStmt)
	return ok && len(block.List) == 1
}

// usesLocals reports whether deleting n would leave a local variable unused, apart from those that go with it.
func (e *editor) usesLocals(n ast.Node, going ...*types.Var) bool {
	isGone := func(use inspector.Cursor) bool { return syntax.Within(n, use.Node().Pos()) || syntax.IsAssigned(use) }
	return syntax.Contains(n, func(id *ast.Ident) bool {
		v := e.variable(id)
		if v == nil || v.Kind() != types.LocalVar || syntax.Within(n, v.Pos()) || slices.Contains(going, v) {
			return false
		}
		return syntax.All(e.Uses(v), isGone)
	})
}
