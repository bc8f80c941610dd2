package rewrite

import (
	"go/ast"
	"go/types"
	"regexp"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// This file answers questions about one call, for several rewrites.

var printing = regexp.MustCompile(`^(fmt|log)\.(Print|Fprint)`)

// isPrinted reports whether x is an argument of a call that prints it.
func (e *editor) isPrinted(x inspector.Cursor) bool {
	return printing.MatchString(syntax.CalleeName(e.Info, x.Parent().Node()))
}

// canDelete reports whether a call is a statement of its own, whose arguments have no effects.
func (e *editor) canDelete(call inspector.Cursor) bool {
	isCall := func(c inspector.Cursor) bool { return c == call }
	return syntax.Is[*ast.ExprStmt](call.Parent().Node()) && syntax.InList(call.Parent()) &&
		e.Effects(isCall, call).Only(prove.Looks)
}

// takesStream reports whether a call's parameter at index is a plain io.Reader or io.Writer.
func (e *editor) takesStream(call inspector.Cursor, index int) bool {
	signature, ok := e.Info.TypeOf(call.Node().(*ast.CallExpr).Fun).(*types.Signature)
	if !ok || index >= signature.Params().Len() {
		return false
	}
	name := syntax.TypeName(signature.Params().At(index).Type())
	return name == "io.Reader" || name == "io.Writer"
}
