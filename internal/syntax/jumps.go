package syntax

import (
	"go/ast"
	"go/token"

	"golang.org/x/tools/go/ast/inspector"
)

// IsJump matches return, break, continue, goto and fallthrough.
func IsJump(n ast.Node) bool { return Is[*ast.BranchStmt](n) || Is[*ast.ReturnStmt](n) }

// HasGoto reports whether there is a goto statement under n.
func HasGoto(n ast.Node) bool {
	return Contains(n, func(branch *ast.BranchStmt) bool { return branch.Tok == token.GOTO })
}

// Exits returns the jumps that leave any of the statements. A loop's own break and continue do not leave it.
func Exits(stmts ...inspector.Cursor) []inspector.Cursor {
	var exits []inspector.Cursor
	for _, stmt := range stmts {
		for _, inner := range Own[ast.Stmt](stmt) {
			if IsJump(inner.Node()) && !stmt.Contains(JumpTarget(inner)) {
				exits = append(exits, inner)
			}
		}
	}
	return exits
}

// EarlyExits returns the jumps that end a loop before its condition or its range does.
func EarlyExits(loop inspector.Cursor) []inspector.Cursor {
	var exits []inspector.Cursor
	for _, exit := range Exits(Body(loop)) {
		branch, ok := exit.Node().(*ast.BranchStmt)
		if !ok || branch.Tok != token.CONTINUE || JumpTarget(exit) != loop {
			exits = append(exits, exit)
		}
	}
	return exits
}

// JumpTarget returns the statement that a break or continue ends or continues.
// For a return or a goto, it returns the function.
func JumpTarget(jump inspector.Cursor) inspector.Cursor {
	branch, ok := jump.Node().(*ast.BranchStmt)
	if !ok || branch.Tok == token.GOTO {
		return Function(jump)
	}
	for outer := range jump.Enclosing() {
		switch n := outer.Node().(type) {
		case *ast.LabeledStmt:
			if branch.Label != nil && branch.Label.Name == n.Label.Name {
				return outer.Child(n.Stmt)
			}
		case *ast.ForStmt, *ast.RangeStmt:
			if branch.Label == nil {
				return outer
			}
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			if branch.Label == nil && branch.Tok != token.CONTINUE {
				return outer
			}
		}
	}
	return Function(jump)
}
