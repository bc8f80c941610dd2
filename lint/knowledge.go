package lint

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/syntax"
)

// A condition is a test in a normal form, so that "a != b" and "!(a == b)" are
// both "a == b" with the value false.
type condition struct {
	text  string
	value bool
	expr  ast.Expr
}

func parseCondition(e ast.Expr) condition {
	e = ast.Unparen(e)
	if not, ok := e.(*ast.UnaryExpr); ok && not.Op == token.NOT {
		c := parseCondition(not.X)
		c.value = !c.value
		return c
	}
	if differ, ok := e.(*ast.BinaryExpr); ok && differ.Op == token.NEQ {
		equal := &ast.BinaryExpr{X: differ.X, Op: token.EQL, Y: differ.Y}
		return condition{types.ExprString(equal), false, equal}
	}
	return condition{types.ExprString(e), true, e}
}

// knowledge is the set of conditions that hold on a path, sorted by text. It
// keeps a search off paths that cannot happen, such as one that skips both
// "if ok { cancel() }" and "if !ok { cancel() }". Values are never changed in place.
type knowledge []condition

func (k knowledge) String() string {
	var b strings.Builder
	for _, c := range k {
		fmt.Fprintln(&b, c.text, c.value)
	}
	return b.String()
}

// with adds that e has the given value.
func (k knowledge) with(e ast.Expr, value bool) knowledge {
	c := parseCondition(e)
	c.value = c.value == value
	i, found := slices.BinarySearchFunc(k, c, func(a, b condition) int { return strings.Compare(a.text, b.text) })
	if found {
		return k
	}
	return slices.Insert(slices.Clone(k), i, c)
}

// implies reports whether e is sure to have the given value.
func (k knowledge) implies(e ast.Expr, value bool) bool {
	c := parseCondition(e)
	value = c.value == value
	if slices.ContainsFunc(k, func(known condition) bool { return known.text == c.text && known.value == value }) {
		return true
	}
	pair, ok := c.expr.(*ast.BinaryExpr)
	if !ok || (pair.Op != token.LAND && pair.Op != token.LOR) {
		return false
	}
	if oneSideDecides := value == (pair.Op == token.LOR); oneSideDecides {
		return k.implies(pair.X, value) || k.implies(pair.Y, value)
	}
	return k.implies(pair.X, value) && k.implies(pair.Y, value)
}

// after forgets the conditions whose operands n assigns.
func (k knowledge) after(n ast.Node) knowledge {
	var targets []ast.Expr
	switch n := n.(type) {
	case *ast.AssignStmt:
		targets = n.Lhs
	case *ast.IncDecStmt:
		targets = []ast.Expr{n.X}
	}
	for _, target := range targets {
		name := types.ExprString(target)
		k = slices.DeleteFunc(slices.Clone(k), func(c condition) bool {
			return syntax.Contains(c.expr, func(operand ast.Node) bool {
				e, ok := operand.(ast.Expr)
				return ok && types.ExprString(e) == name
			})
		})
	}
	return k
}
