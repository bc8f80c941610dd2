package prove

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// Stable reports whether x keeps its value for as long as the goroutine that evaluates it is blocked:
// no other goroutine can change anything that it reads.
func (p *Program) Stable(x ast.Expr) bool {
	if p.Info.Types[x].Value != nil || p.Info.Types[x].IsNil() {
		return true
	}
	switch x := x.(type) {
	case *ast.ParenExpr:
		return p.Stable(x.X)
	case *ast.UnaryExpr:
		return x.Op != token.ARROW && p.Stable(x.X)
	case *ast.BinaryExpr:
		return p.Stable(x.X) && p.Stable(x.Y)
	case *ast.StarExpr:
		return p.isFlag(x.X)
	case *ast.CallExpr:
		if p.Info.Types[x.Fun].IsType() {
			return p.Stable(x.Args[0])
		}
		ctx := syntax.ContextOf(p.Info, x, "Done")
		return ctx != nil && p.Stable(ctx)
	case *ast.CompositeLit:
		return !slices.ContainsFunc(x.Elts, func(element ast.Expr) bool { return !p.Stable(element) })
	case *ast.Ident, *ast.SelectorExpr:
		// A plain read of a variable that another goroutine writes would be a data race, unless the reader
		// holds a lock, and then the writer cannot run. Programs do race like this in spinning loops, though.
		v := syntax.Variable(p.Info, x)
		if v == nil || v.IsField() && !p.Stable(x.(*ast.SelectorExpr).X) {
			return false
		}
		return !p.changesElsewhere(v, x.Pos())
	}
	return false
}

// isFlag matches a variable that holds the pointer which package flag returned.
func (p *Program) isFlag(x ast.Expr) bool {
	v := syntax.Variable(p.Info, x)
	if v == nil || !p.Definition(v).Valid() {
		return false
	}
	value := syntax.Assigned(p.Definition(v))
	isRead := func(use inspector.Cursor) bool {
		return use.ParentEdgeKind() == edge.StarExpr_X && !syntax.IsAssigned(use.Parent())
	}
	return value.Valid() && syntax.All(p.Uses(v), isRead) &&
		syntax.Calls(p.Info, value.Node(), "flag.Bool", "flag.Int", "flag.Int64", "flag.Duration", "flag.String")
}

// changesElsewhere reports whether v may be assigned by another function than the one that reads it at pos.
func (p *Program) changesElsewhere(v *types.Var, pos token.Pos) bool {
	if !p.SeesAllUses(v) {
		return v.Pkg().Path() != "time" // the channel of a Timer or a Ticker
	}
	return slices.ContainsFunc(p.Uses(v), func(use inspector.Cursor) bool {
		if syntax.IsAddressed(use) {
			return true
		}
		if !syntax.IsAssigned(use) {
			return false
		}
		fn := syntax.Function(use).Node()
		if v.IsField() && p.isUnderConstruction(use) {
			return false
		}
		inLiteral := syntax.Contains(fn, func(inner *ast.FuncLit) bool {
			return inner != fn && syntax.Within(inner, pos)
		})
		return inLiteral || !syntax.Within(fn, pos) || !IsLocal(v) && !v.IsField()
	})
}

// isUnderConstruction matches x.field in the function that has just made x from a literal or with new,
// and that starts no goroutine.
func (p *Program) isUnderConstruction(field inspector.Cursor) bool {
	selector, ok := field.Node().(*ast.SelectorExpr)
	if !ok {
		return false
	}
	owner := syntax.Variable(p.Info, selector.X)
	fn := syntax.Function(field)
	if owner == nil || !IsLocal(owner) || !p.Definition(owner).Valid() || syntax.Function(p.Definition(owner)) != fn {
		return false
	}
	value := syntax.Assigned(p.Definition(owner))
	if !value.Valid() || len(syntax.Own[*ast.GoStmt](fn)) > 0 {
		return false
	}
	made := value.Node()
	if address, ok := made.(*ast.UnaryExpr); ok {
		made = address.X
	}
	return syntax.Is[*ast.CompositeLit](made) || syntax.Calls(p.Info, made, "new")
}
