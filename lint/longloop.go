package lint

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/schedtax/schedtax/internal/syntax"
)

// longLoopPasses is the least constant number of passes that counts as long.
const longLoopPasses = 1000

// isLongLoop reports whether the source shows that loop is endless, follows a
// stream, or counts far. A loop over a slice, or up to a variable, may well be
// short, and does not qualify.
func isLongLoop(info *types.Info, loop ast.Node) bool {
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		_, overChannel := info.TypeOf(loop.X).Underlying().(*types.Chan)
		return overChannel || isLargeCount(info, loop.X)
	case *ast.ForStmt:
		if loop.Cond == nil || info.Types[loop.Cond].Value != nil {
			return true
		}
		if test, ok := loop.Cond.(*ast.BinaryExpr); ok && (test.Op == token.LSS || test.Op == token.LEQ) {
			return isLargeCount(info, test.Y)
		}
		// As in "for scanner.Scan()" and "for ctx.Err() == nil".
		return loop.Post == nil && syntax.Contains(loop.Cond, func(n ast.Node) bool {
			_, isCall := n.(*ast.CallExpr)
			return isCall && !syntax.Calls(info, n, "len", "cap")
		})
	}
	return false
}

// isLargeCount accepts plain integers only: a large time.Duration is no count.
func isLargeCount(info *types.Info, e ast.Expr) bool {
	count := info.Types[e]
	_, plain := count.Type.(*types.Basic)
	return plain && count.Value != nil && count.Value.Kind() == constant.Int &&
		constant.Compare(count.Value, token.GEQ, constant.MakeInt64(longLoopPasses))
}
