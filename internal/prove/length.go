package prove

import (
	"go/ast"
	"go/constant"
	"go/token"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/schedtax/schedtax/internal/syntax"
)

// staysWithinLength reports whether nothing slices x past its length, where a reused buffer has its old bytes.
// The slice x must be known to be borrowed, which rules out recursion and every other way of copying it.
func (p *Program) staysWithinLength(x inspector.Cursor) bool {
	parent := x.Parent()
	switch kind, index := x.ParentEdge(); kind {
	case edge.ParenExpr_X, edge.UnaryExpr_X:
		return p.staysWithinLength(parent)
	case edge.SliceExpr_X:
		slice := parent.Node().(*ast.SliceExpr)
		return p.isAtMostLength(slice.High, slice.X) && p.isAtMostLength(slice.Max, slice.X) &&
			p.staysWithinLength(parent)
	case edge.AssignStmt_Rhs:
		if syntax.IsDiscarded(x) {
			return true
		}
		alias := syntax.Variable(p.Info, parent.ChildAt(edge.AssignStmt_Lhs, index).Node())
		return syntax.All(p.Uses(alias), p.staysWithinLength)
	case edge.CallExpr_Args:
		call := parent.Node().(*ast.CallExpr)
		callee := typeutil.StaticCallee(p.Info, call)
		if callee == nil || standardBorrowers.MatchString(syntax.CalleeName(p.Info, call)) {
			return true
		}
		decl := p.Declaration(callee)
		return decl.Valid() && syntax.All(p.Uses(p.Signature(decl).Params().At(index)), p.staysWithinLength)
	}
	return true
}

// isAtMostLength matches a bound of the slice s that is left out, zero, len(s), len(s) less a constant,
// or the min of one of those and anything else.
func (p *Program) isAtMostLength(bound, s ast.Expr) bool {
	if bound == nil {
		return true
	}
	if value := p.Info.Types[bound].Value; value != nil {
		return constant.Sign(value) == 0
	}
	switch bound := ast.Unparen(bound).(type) {
	case *ast.BinaryExpr:
		less := p.Info.Types[bound.Y].Value
		return bound.Op == token.SUB && less != nil && constant.Sign(less) >= 0 && p.isAtMostLength(bound.X, s)
	case *ast.CallExpr:
		if syntax.Calls(p.Info, bound, "min") {
			return slices.ContainsFunc(bound.Args, func(arg ast.Expr) bool { return p.isAtMostLength(arg, s) })
		}
		return syntax.Calls(p.Info, bound, "len") && syntax.Is[*ast.Ident](s) && syntax.Is[*ast.Ident](bound.Args[0]) &&
			syntax.Variable(p.Info, bound.Args[0]) == syntax.Variable(p.Info, s)
	}
	return false
}
