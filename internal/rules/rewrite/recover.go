package rewrite

import (
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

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
// The program would then go on with the work half done, and perhaps with a mutex held. It also returns one if the
// panic would now run a deferred call that acts on the work, such as a commit.
func (e *editor) panicStaysFatal(work *prove.Summary, c inspector.Cursor) error {
	if work.Panic() == nil {
		return nil
	}
	doesWork := func(deferral inspector.Cursor) bool { return !e.onlyCleansUp(deferral, work) }
	deferral := e.pendingDefer(c, doesWork, map[inspector.Cursor]bool{})
	if deferral == nil && e.hasUnseenCaller(c, map[inspector.Cursor]bool{}) {
		deferral = e.anyDefer(doesWork)
	}
	if deferral != nil {
		const reason = "a panic at %s would now run a deferred call before it ends the program: see %s"
		return fmt.Errorf(reason, e.describe(work.Panic()), e.describe(deferral.Call))
	}
	if !e.mayRecoverUnseen(c) {
		return nil
	}
	const reason = "a panic that now ends the program could be hidden by a caller such as net/http: see %s"
	return fmt.Errorf(reason, e.describe(work.Panic()))
}

// anyDefer returns a defer statement that matches, from anywhere in the program's own code, or nil.
func (e *editor) anyDefer(matches func(inspector.Cursor) bool) *ast.DeferStmt {
	for _, root := range e.source.own {
		for deferral := range root.Preorder((*ast.DeferStmt)(nil)) {
			if matches(deferral) {
				return deferral.Node().(*ast.DeferStmt)
			}
		}
	}
	return nil
}

// pendingDefer returns a defer statement that matches, and that a panic at c may run, or nil.
// It looks in the function round c, and in those that are seen to call it on the same goroutine.
func (e *editor) pendingDefer(
	c inspector.Cursor, matches func(inspector.Cursor) bool, seen map[inspector.Cursor]bool,
) *ast.DeferStmt {
	fn := syntax.Function(c)
	if !fn.Valid() || seen[c] {
		return nil
	}
	seen[c] = true
	mayGoBack := len(syntax.Loops(c)) > 0 || syntax.HasGoto(fn.Node())
	for _, deferral := range syntax.Own[*ast.DeferStmt](fn) {
		isPending := deferral.Node().Pos() < c.Node().Pos() || mayGoBack
		if isPending && matches(deferral) {
			return deferral.Node().(*ast.DeferStmt)
		}
	}
	calls, complete := e.Callers(fn)
	if !complete {
		indirect, _ := e.callsThroughParameter(fn)
		calls = append(calls, indirect...)
	}
	for _, call := range calls {
		if call.ParentEdgeKind() == edge.GoStmt_Call {
			continue
		}
		if deferral := e.pendingDefer(call, matches, seen); deferral != nil {
			return deferral
		}
	}
	return nil
}

// releasing matches the functions that let go of something, or pass on output that has already been written.
var releasing = regexp.MustCompile(`\.(Close|Stop\w*|R?Unlock|Rollback|Flush|Put)$`)

// onlyCleansUp reports whether a deferred call at most computes, signals and releases what its function holds.
// If the work takes a mutex, it may panic with that held, so the call must not take one.
func (e *editor) onlyCleansUp(deferral inspector.Cursor, work *prove.Summary) bool {
	isRelease := func(c inspector.Cursor) bool {
		call, ok := c.Node().(*ast.CallExpr)
		if !ok {
			return false
		}
		isCancel := strings.HasPrefix(e.typeName(call.Fun), "context.Cancel")
		name := syntax.CalleeName(e.Info, call)
		mayLock := work.Has(prove.Locks) && e.Callee(c).Valid() && !strings.HasSuffix(name, "Unlock")
		return isCancel || releasing.MatchString(name) && !mayLock
	}
	allowed := prove.Writes | prove.Looks | prove.Signals
	if !work.Has(prove.Locks) {
		allowed |= prove.Locks
	}
	return e.Effects(isRelease, deferral).Only(allowed)
}

// mayRecoverUnseen reports whether the code at c may have a caller that cannot be followed, in a program
// in which something may recover from panics.
func (e *editor) mayRecoverUnseen(c inspector.Cursor) bool {
	if !e.hasUnseenCaller(c, map[inspector.Cursor]bool{}) {
		return false
	}
	return len(e.source.callsOf("recover")) > 0 || e.importsRecoverer() || e.mayRunWhileFormatting(c)
}

// recoveringPackages are those of the standard library that recover from panics in the functions given to them.
var recoveringPackages = []string{"net/http", "text/template", "log/slog"}

// importsRecoverer reports whether the program imports a package that recovers from panics in the program's code.
// Any dependency may, and so may a package that builds on net/http.
func (e *editor) importsRecoverer() bool {
	isOwn := func(path string) bool {
		return slices.ContainsFunc(e.source.files, func(f *file) bool { return f.pkg.PkgPath == path })
	}
	seen := map[*types.Package]bool{}
	var recovers func(pkg *types.Package) bool
	recovers = func(pkg *types.Package) bool {
		if seen[pkg] {
			return false
		}
		seen[pkg] = true
		isDependency := !prove.IsStandardPath(pkg.Path()) && !isOwn(pkg.Path())
		return isDependency || slices.Contains(recoveringPackages, pkg.Path()) || slices.ContainsFunc(pkg.Imports(), recovers)
	}
	return slices.ContainsFunc(e.source.files, func(f *file) bool { return recovers(f.pkg.Types) })
}

// formattingMethods are those that package fmt calls, and those that an Error method reaches through package errors.
var formattingMethods = []string{"String", "GoString", "Error", "Format", "Is", "As", "Unwrap"}

// mayRunWhileFormatting reports whether a method that package fmt calls may lead to the code at c.
// Package fmt prints the panic of such a method, and goes on.
func (e *editor) mayRunWhileFormatting(c inspector.Cursor) bool {
	reached := false
	notice := func(operation inspector.Cursor) bool {
		reached = reached || holds(c, operation)
		return false
	}
	for _, root := range e.source.own {
		for method := range root.Preorder((*ast.FuncDecl)(nil)) {
			decl := method.Node().(*ast.FuncDecl)
			if decl.Recv == nil || !slices.Contains(formattingMethods, decl.Name.Name) {
				continue
			}
			if !e.Effects(notice, method).Only(^prove.Unknown) || reached {
				return true
			}
		}
	}
	return false
}

// hasUnseenCaller reports whether the calls that lead to c cannot all be followed to the start of their goroutine.
func (e *editor) hasUnseenCaller(c inspector.Cursor, seen map[inspector.Cursor]bool) bool {
	// The body of a loop over an iterator is called by that iterator.
	isOverIterator := func(loop inspector.Cursor) bool {
		over, ok := loop.Node().(*ast.RangeStmt)
		if !ok {
			return false
		}
		_, isFunc := e.Info.TypeOf(over.X).Underlying().(*types.Signature)
		return isFunc
	}
	if slices.ContainsFunc(syntax.Loops(c), isOverIterator) {
		return true
	}
	fn := syntax.Function(c)
	if !fn.Valid() || seen[fn] || e.call(fn.Parent().Node(), waitGroup+"Go", errGroup+"Go") != nil {
		return false
	}
	seen[fn] = true
	if decl, ok := fn.Node().(*ast.FuncDecl); ok && prove.IsEntry(decl) {
		return false
	}
	calls, complete := e.Callers(fn)
	if !complete {
		calls, complete = e.callsThroughParameter(fn)
	}
	return !complete || slices.ContainsFunc(calls, func(call inspector.Cursor) bool {
		return call.ParentEdgeKind() != edge.GoStmt_Call && e.hasUnseenCaller(call, seen)
	})
}

// callsThroughParameter returns the calls of a function literal that is passed to a
// function which does nothing with it but call it. It reports false for any other function.
func (e *editor) callsThroughParameter(fn inspector.Cursor) (calls []inspector.Cursor, complete bool) {
	param := e.parameterFor(fn)
	if param == nil {
		return nil, false
	}
	for _, use := range e.Uses(param) {
		if use.ParentEdgeKind() != edge.CallExpr_Fun {
			return nil, false
		}
		calls = append(calls, use.Parent())
	}
	return calls, len(calls) > 0
}
