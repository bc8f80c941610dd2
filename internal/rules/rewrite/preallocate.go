package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// preallocate makes room for a slice whose final length is known.
//
//	var out []T                          var out []T
//	for _, v := range in {       =>      out = slices.Grow(out, len(in))
//		out = append(out, f(v))          for _, v := range in { ... }
//	}
//
// The slice is new and empty, and the loop appends one element on every pass, so no room is wasted.
// With no passes the slice stays nil.
var preallocate = rewrite{
	name:    "preallocate",
	summary: "make room for the whole slice before the loop",
	reach:   everyLine,
	at: func(e *editor, c inspector.Cursor) error {
		assign, ok := c.Node().(*ast.AssignStmt)
		if !ok || len(assign.Lhs) != 1 || len(syntax.Loops(c)) == 0 {
			return errNoMatch
		}
		grow := e.call(assign.Rhs[0], "append")
		slice := e.variable(assign.Lhs[0])
		if grow == nil || slice == nil || e.variable(grow.Args[0]) != slice {
			return errNoMatch
		}
		loop := syntax.Loops(c)[0]
		if len(grow.Args) != 2 || grow.Ellipsis.IsValid() || c.Parent() != syntax.Body(loop) || e.skipsPasses(loop) {
			return errors.New("the loop does not append exactly one element on every pass, so the length is not known")
		}
		isOwn := func(use inspector.Cursor) bool { return holds(c, use) || use.Node().Pos() > loop.Node().End() }
		if slice.Kind() != types.LocalVar && slice.Kind() != types.ResultVar || !e.startsEmpty(slice) ||
			mayRepeat(loop, slice) || !syntax.All(e.Uses(slice), isOwn) {
			return fmt.Errorf("%s is not a new, empty slice that only this loop fills", slice.Name())
		}
		isBare := func(exit inspector.Cursor) bool {
			result, ok := exit.Node().(*ast.ReturnStmt)
			return ok && len(result.Results) == 0
		}
		if slice.Kind() == types.ResultVar && slices.ContainsFunc(syntax.Exits(loop), isBare) {
			return fmt.Errorf("an error on the first pass returns %s, which would no longer be nil", slice.Name())
		}
		passes := e.passesOf(loop)
		if passes == "" {
			return errors.New("the number of the loop's passes is not known before it begins")
		}
		e.needs(loop.Node(), "go1.21", "len", "max")
		e.insertBefore(loop, "%s = %s.Grow(%[1]s, %[3]s)", slice.Name(), e.imported(loop.Node(), "slices"), passes)
		return nil
	},
}

// skipsPasses reports whether a pass or the loop may end early, other than by giving up with an error.
// A count that comes from the input could otherwise ask for far more memory than the loop ever uses.
func (e *editor) skipsPasses(loop inspector.Cursor) bool {
	over, isRange := loop.Node().(*ast.RangeStmt)
	return slices.ContainsFunc(syntax.Exits(syntax.Body(loop)), func(exit inspector.Cursor) bool {
		guard, ok := exit.Parent().Parent().Node().(*ast.IfStmt)
		givesUp := ok && exit.Parent().ParentEdgeKind() == edge.IfStmt_Body && e.errorTested(guard.Cond) != nil
		return !givesUp || !syntax.Is[*ast.ReturnStmt](exit.Node()) || !isRange || !e.isCollection(over.X)
	})
}

func (e *editor) isCollection(x ast.Expr) bool {
	switch e.Info.TypeOf(x).Underlying().(type) {
	case *types.Slice, *types.Array, *types.Map:
		return true
	}
	return false
}

func (e *editor) startsEmpty(slice *types.Var) bool {
	switch value := e.initialValue(slice).(type) {
	case nil:
		kind := e.Definition(slice).ParentEdgeKind()
		return kind == edge.ValueSpec_Names || kind == edge.Field_Names
	case *ast.CompositeLit:
		return len(value.Elts) == 0
	case *ast.CallExpr:
		if e.call(value, "make") != nil && len(value.Args) == 2 {
			length, ok := e.integer(value.Args[1])
			return ok && length == 0
		}
	}
	return false
}

// passesOf returns an expression for the number of a loop's passes, or "".
func (e *editor) passesOf(loop inspector.Cursor) string {
	var limit ast.Expr
	switch n := loop.Node().(type) {
	case *ast.RangeStmt:
		limit = n.X
	case *ast.ForStmt:
		init, ok := n.Init.(*ast.AssignStmt)
		if !ok || !e.IsCounted(n) || types.ExprString(init.Rhs[0]) != "0" ||
			e.assignsIn(loop, n.Cond.(*ast.BinaryExpr).Y) {
			return ""
		}
		test := n.Cond.(*ast.BinaryExpr)
		if !sameText(init.Lhs[0], test.X) || test.Op != token.LSS && test.Op != token.LEQ {
			return ""
		}
		limit = test.Y
	}
	if !e.Effects(nil, find(loop, limit)).Only(0) || e.declaresIn(loop.Node(), limit) {
		return ""
	}
	if e.isCollection(limit) {
		return "len(" + e.text(limit) + ")"
	}
	if !types.Identical(types.Default(e.Info.TypeOf(limit)), types.Typ[types.Int]) {
		return ""
	}
	if n, ok := e.integer(limit); ok && n >= 0 || e.call(limit, "len") != nil {
		return e.text(limit)
	}
	// A count that comes from the input may be far too large, in which case the loop gives up long before it.
	// It may also give up by a panic that the program survives, which it would not if it ran out of memory.
	work := e.Effects(nil, loop)
	if work.Has(prove.Ends) || work.Panic() != nil && (e.recovers(loop) || e.mayRecoverUnseen(loop)) {
		return ""
	}
	return "max(" + e.text(limit) + ", 0)"
}
