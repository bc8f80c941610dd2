package prove

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/schedtax/schedtax/internal/syntax"
)

// A MethodFinder returns every concrete method of a name in a whole program. It reports false if it may miss one.
type MethodFinder func(name string) (methods []*types.Func, complete bool)

// Whole returns a view of p that also follows a borrowed value through the calls of interface methods.
// Its answers hold only for code that can be part of no other program, as that of a main package is.
func (p *Program) Whole(find MethodFinder) *Program {
	whole := *p
	whole.findMethods = find
	whole.borrowed = map[string][]int{}
	return &whole
}

// everyMethodBorrows reports whether call is of an interface's method, and whichever method it runs only borrows
// the argument. It asks that of all methods with the same name, which include those that embedding promotes.
func (p *Program) everyMethodBorrows(call *ast.CallExpr, index int) bool {
	abstract, ok := typeutil.Callee(p.Info, call).(*types.Func)
	if !ok || p.findMethods == nil {
		return false
	}
	methods, complete := p.findMethods(abstract.Name())
	return complete && syntax.All(methods, func(method *types.Func) bool {
		return slices.Contains(p.BorrowedParams(method), index)
	})
}

// isCalledBack reports whether a function literal is the argument of a function that does nothing with it but
// call it before it returns.
func (p *Program) isCalledBack(literal inspector.Cursor) bool {
	kind, index := literal.ParentEdge()
	if kind != edge.CallExpr_Args || p.callingBack[literal] {
		return false
	}
	call := literal.Parent().Node().(*ast.CallExpr)
	callee := typeutil.StaticCallee(p.Info, call)
	if callee == nil || callee.Signature().Variadic() || p.isMethodExpr(call.Fun) {
		return false
	}
	// The standard library's source is not read for this, since only a few packages may be.
	if callee.Pkg() == nil || IsStandardPath(callee.Pkg().Path()) && !p.Callee(literal.Parent()).Valid() {
		return false
	}
	decl := p.Declaration(callee)
	if !decl.Valid() {
		return false
	}
	p.callingBack[literal] = true
	defer delete(p.callingBack, literal)
	return syntax.All(p.Uses(p.Signature(decl).Params().At(index)), func(use inspector.Cursor) bool {
		return use.ParentEdgeKind() == edge.CallExpr_Fun && p.runsWithin(use, decl)
	})
}
