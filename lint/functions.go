package lint

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/schedtax/schedtax/internal/syntax"
)

// A functionIndex lets a check follow calls within one package.
type functionIndex struct {
	pass  *analysis.Pass
	decls map[*types.Func]inspector.Cursor
	// sites is keyed by name, so that a method is found beside the interface
	// methods through which it may be called.
	sites map[string][]inspector.Cursor
}

func indexFunctions(pass *analysis.Pass) *functionIndex {
	x := &functionIndex{pass, map[*types.Func]inspector.Cursor{}, map[string][]inspector.Cursor{}}
	for c := range root(pass).Preorder((*ast.FuncDecl)(nil), (*ast.CallExpr)(nil)) {
		if decl, ok := c.Node().(*ast.FuncDecl); ok {
			if fn, ok := pass.TypesInfo.Defs[decl.Name].(*types.Func); ok && decl.Body != nil {
				x.decls[fn] = c
			}
		} else if fn := x.callee(c); fn != nil {
			x.sites[fn.Name()] = append(x.sites[fn.Name()], c)
		}
	}
	return x
}

func (x *functionIndex) callee(call inspector.Cursor) *types.Func {
	if fn, ok := typeutil.Callee(x.pass.TypesInfo, call.Node().(*ast.CallExpr)).(*types.Func); ok {
		return fn.Origin()
	}
	return nil
}

// calledInLoop reports whether a loop in the package may call the declared
// function, directly or through others.
func (x *functionIndex) calledInLoop(decl inspector.Cursor) bool {
	for queue, i := []inspector.Cursor{decl}, 0; i < len(queue); i++ {
		fn, ok := x.pass.TypesInfo.Defs[queue[i].Node().(*ast.FuncDecl).Name].(*types.Func)
		if !ok {
			continue
		}
		for _, site := range x.sites[fn.Name()] {
			if !mayDispatch(x.callee(site), fn) {
				continue
			}
			for outer := range site.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil), (*ast.FuncDecl)(nil)) {
				if _, isDecl := outer.Node().(*ast.FuncDecl); !isDecl {
					return true
				}
				if !slices.Contains(queue, outer) {
					queue = append(queue, outer)
				}
			}
		}
	}
	return false
}

// mayDispatch reports whether calling callee may run fn, which has the same name.
func mayDispatch(callee, fn *types.Func) bool {
	through := callee.Signature().Recv()
	receiver := fn.Signature().Recv()
	if callee == fn || through == nil || receiver == nil {
		return callee == fn
	}
	iface, ok := through.Type().Underlying().(*types.Interface)
	return ok && types.Implements(receiver.Type(), iface)
}

// mayDrop reports whether cancel is the argument of a helper that does nothing
// with it but call it, and on some path returns without doing so.
func (x *functionIndex) mayDrop(cancel inspector.Cursor) bool {
	kind, index := cancel.ParentEdge()
	if kind != edge.CallExpr_Args || !syntax.RunsNow(cancel.Parent()) {
		return false
	}
	helper := x.callee(cancel.Parent())
	decl, declared := x.decls[helper]
	if !declared {
		return false
	}
	params := slices.Collect(helper.Signature().Params().Variables())
	// A helper that also gets a context may return because that has ended.
	if len(params) != len(cancel.Parent().Node().(*ast.CallExpr).Args) ||
		slices.ContainsFunc(params, func(p *types.Var) bool { return syntax.IsContext(p.Type()) }) {
		return false
	}
	uses := slices.Collect(syntax.Mentions(x.pass.TypesInfo, decl, params[index]))
	f := flowAround(x.pass, decl)
	if f == nil ||
		slices.ContainsFunc(uses, func(id inspector.Cursor) bool { return id.ParentEdgeKind() != edge.CallExpr_Fun }) {
		return false
	}
	holdsUse := func(n ast.Node) bool {
		return slices.ContainsFunc(uses, func(id inspector.Cursor) bool { return syntax.Within(n, id.Node().Pos()) })
	}
	return f.run(point{block: f.graph.Blocks[0]}, search{
		goal:    func(n ast.Node) bool { return syntax.Is[*ast.ReturnStmt](n) && !holdsUse(n) },
		cutNode: holdsUse,
	}).reached
}
