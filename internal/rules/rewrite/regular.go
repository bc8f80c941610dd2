package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// This file shows that a file is a regular one, whose writes wait for no reader. Any path may name a pipe.

// opensRegularFile matches a call whose file cannot be a pipe: it is a new one,
// or the program gives up unless it can seek in it or truncate it.
func (e *editor) opensRegularFile(origin inspector.Cursor) bool {
	if syntax.Calls(e.Info, origin.Node(), "os.CreateTemp") {
		return true
	}
	assign, ok := origin.Parent().Node().(*ast.AssignStmt)
	if !e.opensByName(origin) || !ok || !syntax.InList(origin.Parent()) {
		return false
	}
	file := e.declared(assign.Lhs[0])
	if file == nil || e.isReassigned(file) {
		return false
	}
	var seekError *types.Var
	for _, stmt := range syntax.Following(origin.Parent()) {
		check, isIf := stmt.Node().(*ast.IfStmt)
		if isIf && check.Init != nil {
			seekError = e.errorOfSeek(check.Init, file)
		}
		failure := e.givesUpOn(stmt)
		if failure != nil && failure == seekError {
			return syntax.All(e.Uses(file), func(use inspector.Cursor) bool {
				return use.Node().Pos() > stmt.Node().End() || e.keepsFileLocal(use, true)
			})
		}
		if failure == nil && len(syntax.Exits(stmt)) > 0 {
			return false // the file may be used without having passed the test
		}
		seekError = e.errorOfSeek(stmt.Node(), file)
	}
	return false
}

// keepsFileLocal reports whether a use of a file's variable leaves it out of any task's reach. It calls a method,
// or, if mayPass is set, hands the file to a function that only does that.
func (e *editor) keepsFileLocal(use inspector.Cursor, mayPass bool) bool {
	call, method := syntax.MethodCall(use)
	if syntax.Function(use) != syntax.Function(e.Definition(e.variable(use.Node()))) {
		return false
	}
	if method != "" {
		return call.ParentEdgeKind() != edge.GoStmt_Call
	}
	param := e.parameterFor(use)
	if !mayPass || param == nil || !syntax.RunsNow(use.Parent()) {
		return false
	}
	return syntax.All(e.Uses(param), func(inner inspector.Cursor) bool {
		return e.keepsFileLocal(inner, false)
	})
}

// errorOfSeek returns a variable that is nil after the statement only if it could seek in the file or truncate it.
// The statement is "_, err = file.Seek(...)" or the like, perhaps under "if err == nil". Otherwise the result is nil.
func (e *editor) errorOfSeek(stmt ast.Node, file *types.Var) *types.Var {
	switch n := stmt.(type) {
	case *ast.AssignStmt:
		call := e.call(n.Rhs[0], "(*os.File).Seek", "(*os.File).Truncate")
		if call != nil && len(n.Rhs) == 1 && e.variable(syntax.Receiver(call)) == file {
			return e.variable(n.Lhs[len(n.Lhs)-1])
		}
	case *ast.IfStmt:
		test, ok := n.Cond.(*ast.BinaryExpr)
		if !ok || test.Op != token.EQL || !e.Info.Types[test.Y].IsNil() || n.Else != nil || len(n.Body.List) != 1 {
			return nil
		}
		if err := e.errorOfSeek(n.Body.List[0], file); err == e.variable(test.X) {
			return err
		}
	}
	return nil
}

// givesUpOn returns err for a statement "if err != nil { ... }" that returns that error or ends the program.
func (e *editor) givesUpOn(stmt inspector.Cursor) *types.Var {
	check, ok := stmt.Node().(*ast.IfStmt)
	if !ok || check.Else != nil || len(check.Body.List) == 0 || e.errorTested(check.Cond) == nil {
		return nil
	}
	err := e.errorTested(check.Cond)
	last := check.Body.List[len(check.Body.List)-1]
	exits := len(syntax.Exits(stmt))
	returnsIt := syntax.Is[*ast.ReturnStmt](last) && mentionsName(last, err.Name())
	if returnsIt && exits == 1 || e.endsProgram(last) && exits == 0 {
		return err
	}
	return nil
}
