package rewrite

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// This file finds out whether the program may go on after a panic.

// recovers reports whether the function round c, or one that is seen to call it, recovers from panics.
// Work that moves to this goroutine would then no longer end the program when it panics.
func (e *editor) recovers(c inspector.Cursor) bool {
	isRecover := func(call *ast.CallExpr) bool { return syntax.Calls(e.Info, call, "recover") }
	// A wrapper, as in safely(work), calls the function that it is given.
	isWrapped := func(code inspector.Cursor) bool {
		for call := range code.Enclosing((*ast.CallExpr)(nil)) {
			if callee := e.Callee(call); callee.Valid() && syntax.Contains(callee.Node(), isRecover) {
				return true
			}
		}
		return false
	}
	if isWrapped(c) {
		return true
	}
	queue := []inspector.Cursor{syntax.TopLevel(c)}
	for i := 0; i < len(queue); i++ {
		if syntax.Contains(queue[i].Node(), isRecover) {
			return true
		}
		if !syntax.Is[*ast.FuncDecl](queue[i].Node()) {
			continue
		}
		for deferral := range queue[i].Preorder((*ast.DeferStmt)(nil)) {
			callee := e.Callee(deferral.ChildAt(edge.DeferStmt_Call, -1))
			if callee.Valid() && syntax.Contains(callee.Node(), isRecover) {
				return true
			}
		}
		for _, use := range e.Uses(e.Info.Defs[queue[i].Node().(*ast.FuncDecl).Name]) {
			if isWrapped(use) {
				return true
			}
			if !slices.Contains(queue, syntax.TopLevel(use)) {
				queue = append(queue, syntax.TopLevel(use))
			}
		}
	}
	return false
}

// panicStaysFatal returns an error if work may panic, and a caller of the code at c that cannot be seen may recover.
// The program would then go on with the work half done, and perhaps with a mutex held.
func (e *editor) panicStaysFatal(work *prove.Summary, c inspector.Cursor) error {
	if work.Panic() == nil || !e.mayRecoverUnseen(c) {
		return nil
	}
	const reason = "a panic that now ends the program could be hidden by a caller such as net/http: see %s"
	return fmt.Errorf(reason, e.describe(work.Panic()))
}

// mayRecoverUnseen reports whether the code at c may have a caller that cannot be followed, in a program
// that recovers from panics somewhere. Package net/http does so for every handler.
func (e *editor) mayRecoverUnseen(c inspector.Cursor) bool {
	seen := map[*types.Package]bool{}
	usesHTTP := slices.ContainsFunc(e.source.files, func(f *file) bool { return importsHTTP(f.pkg.Types, seen) })
	if !usesHTTP && len(e.source.callsOf("recover")) == 0 {
		return false
	}
	return e.hasUnseenCaller(syntax.Function(c), map[inspector.Cursor]bool{})
}

func importsHTTP(pkg *types.Package, seen map[*types.Package]bool) bool {
	if seen[pkg] {
		return false
	}
	seen[pkg] = true
	return pkg.Path() == "net/http" || slices.ContainsFunc(pkg.Imports(), func(imported *types.Package) bool {
		return importsHTTP(imported, seen)
	})
}

// hasUnseenCaller reports whether the calls that lead to fn cannot all be followed to the start of their goroutine.
func (e *editor) hasUnseenCaller(fn inspector.Cursor, seen map[inspector.Cursor]bool) bool {
	if !fn.Valid() || seen[fn] || e.call(fn.Parent().Node(), waitGroup+"Go", errGroup+"Go") != nil {
		return false
	}
	seen[fn] = true
	if decl, ok := fn.Node().(*ast.FuncDecl); ok && decl.Recv == nil && decl.Name.Name == "main" {
		return false
	}
	calls, complete := e.Callers(fn)
	if !complete {
		calls, complete = e.callsThroughParameter(fn)
	}
	return !complete || slices.ContainsFunc(calls, func(call inspector.Cursor) bool {
		return call.ParentEdgeKind() != edge.GoStmt_Call && e.hasUnseenCaller(syntax.Function(call), seen)
	})
}

// callsThroughParameter returns the calls of a function literal that is passed to a
// function which does nothing with it but call it. It reports false for any other function.
func (e *editor) callsThroughParameter(fn inspector.Cursor) (calls []inspector.Cursor, complete bool) {
	kind, index := fn.ParentEdge()
	if kind != edge.CallExpr_Args {
		return nil, false
	}
	callee := e.Callee(fn.Parent())
	if !callee.Valid() {
		return nil, false
	}
	// A method may be called with its receiver as the first argument, which moves the others.
	signature := e.Signature(callee)
	if signature.Variadic() || signature.Params().Len() != len(fn.Parent().Node().(*ast.CallExpr).Args) {
		return nil, false
	}
	for _, use := range e.Uses(signature.Params().At(index)) {
		if use.ParentEdgeKind() != edge.CallExpr_Fun {
			return nil, false
		}
		calls = append(calls, use.Parent())
	}
	return calls, len(calls) > 0
}
