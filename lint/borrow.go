package lint

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// borrowAnalyzer proves which functions only borrow a context: once they have
// returned, nothing that they did can notice it being canceled.
var borrowAnalyzer = &analysis.Analyzer{
	Name:       "contextborrow",
	Doc:        "find functions that do not keep their context argument",
	Requires:   []*analysis.Analyzer{inspect.Analyzer},
	FactTypes:  []analysis.Fact{new(borrowedParams)},
	ResultType: reflect.TypeFor[*borrowers](),
	Run:        runBorrow,
}

// borrowedParams is the fact that a function only borrows these parameters.
type borrowedParams struct{ Indexes []int }

func (*borrowedParams) AFact() {}

type borrowers struct {
	info     *types.Info
	unproved map[*types.Func]inspector.Cursor
	params   map[*types.Func][]int
}

func runBorrow(pass *analysis.Pass) (any, error) {
	b := &borrowers{pass.TypesInfo, map[*types.Func]inspector.Cursor{}, map[*types.Func][]int{}}
	for _, imported := range pass.AllObjectFacts() {
		b.params[imported.Object.(*types.Func)] = imported.Fact.(*borrowedParams).Indexes
	}
	var declared []*types.Func
	for c := range root(pass).Preorder((*ast.FuncDecl)(nil)) {
		decl := c.Node().(*ast.FuncDecl)
		if fn, ok := b.info.Defs[decl.Name].(*types.Func); ok && decl.Body != nil {
			b.unproved[fn] = c
			declared = append(declared, fn)
		}
	}
	for _, fn := range declared {
		if indexes := b.borrowedBy(fn); len(indexes) > 0 {
			pass.ExportObjectFact(fn, &borrowedParams{indexes})
		}
	}
	return b, nil
}

// borrowedBy returns the indexes of the context parameters that fn only
// borrows. A recursive call finds none yet, which errs on the safe side.
func (b *borrowers) borrowedBy(fn *types.Func) []int {
	decl, ok := b.unproved[fn]
	if !ok {
		return b.params[fn]
	}
	delete(b.unproved, fn)
	var indexes []int
	params := fn.Signature().Params()
	for i := range params.Len() {
		if isContext(params.At(i).Type()) && b.onlyBorrowed(params.At(i), decl) {
			indexes = append(indexes, i)
		}
	}
	b.params[fn] = indexes
	return indexes
}

func isContext(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == "Context" && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == "context"
}

// onlyBorrowed reports whether every use of ctx in fn is over when the
// statement that holds it is.
func (b *borrowers) onlyBorrowed(ctx types.Object, fn inspector.Cursor) bool {
	for id := range mentions(b.info, fn, ctx) {
		if inner, _ := enclosingFunc(id); inner != fn || !b.isBorrow(id) {
			return false
		}
	}
	return true
}

func (b *borrowers) isBorrow(id inspector.Cursor) bool {
	switch kind, index := id.ParentEdge(); kind {
	case edge.SelectorExpr_X:
		method := id.Parent()
		if method.ParentEdgeKind() != edge.CallExpr_Fun || !runsNow(method.Parent()) {
			return false
		}
		if method.Node().(*ast.SelectorExpr).Sel.Name != "Done" {
			return true
		}
		// The Done channel must be received from on the spot, not kept.
		receive, ok := method.Parent().Parent().Node().(*ast.UnaryExpr)
		return ok && receive.Op == token.ARROW
	case edge.CallExpr_Args:
		call := id.Parent().Node().(*ast.CallExpr)
		callee := typeutil.StaticCallee(b.info, call)
		return callee != nil && runsNow(id.Parent()) && !b.isMethodExpr(call.Fun) &&
			slices.Contains(b.borrowedBy(callee.Origin()), index)
	}
	return false
}

// isMethodExpr matches T.Method, whose arguments are shifted by the receiver.
func (b *borrowers) isMethodExpr(fun ast.Expr) bool {
	selector, _ := ast.Unparen(fun).(*ast.SelectorExpr)
	selection := b.info.Selections[selector]
	return selection != nil && selection.Kind() == types.MethodExpr
}

func runsNow(call inspector.Cursor) bool {
	kind := call.ParentEdgeKind()
	return kind != edge.GoStmt_Call && kind != edge.DeferStmt_Call
}
