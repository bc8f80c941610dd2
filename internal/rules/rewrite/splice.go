package rewrite

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// This file makes the edits of the rewrite inline, once its preconditions hold.

// runHere replaces the start of a task by its work, leaving out one statement of it unless that is nil.
func (e *editor) runHere(t task, dropped ast.Node) {
	start := t.start.Node()
	if t.guard != "" {
		e.replace(start, "%s", e.guardedCall(t, dropped, false))
		return
	}
	if literal, ok := t.function.Node().(*ast.FuncLit); ok && e.canSplice(t, dropped) {
		e.replace(start, "%s", e.bodyWithout(literal, dropped))
		return
	}
	if dropped != nil {
		e.remove(dropped)
	}
	e.replaceSpan(start.Pos(), t.function.Node().Pos(), "")
	if !syntax.Is[*ast.GoStmt](start) {
		e.replaceSpan(t.function.Node().End(), start.End(), "()")
	}
}

// bodyWithout returns the text of a literal's statements, leaving out one of them unless that is nil.
func (e *editor) bodyWithout(literal *ast.FuncLit, dropped ast.Node) string {
	body := e.span(literal.Body.Lbrace+1, literal.Body.Rbrace)
	if dropped != nil {
		cut := e.fileAt(dropped.Pos()).Remove(dropped)
		body = e.span(literal.Body.Lbrace+1, cut.Pos) + e.span(cut.End, literal.Body.Rbrace)
	}
	return strings.Trim(body, "; \t\r\n")
}

// canSplice reports whether a literal's statements would mean the same in the place of the task's start.
func (e *editor) canSplice(t task, dropped ast.Node) bool {
	for _, stmt := range syntax.Own[ast.Stmt](t.function) {
		switch n := stmt.Node(); n.(type) {
		case *ast.ReturnStmt, *ast.DeferStmt, *ast.LabeledStmt:
			if n != dropped {
				return false
			}
		}
	}
	// A parameter must be only a copy of a plain variable of the same name.
	params := e.Signature(t.function).Params()
	if params.Len() != len(t.args) {
		return false
	}
	for i, arg := range t.args {
		param := params.At(i)
		_, isPlain := param.Type().Underlying().(*types.Basic)
		isCopy := e.text(arg) == param.Name() && types.Identical(e.Info.TypeOf(arg), param.Type())
		isRead := func(use inspector.Cursor) bool { return syntax.Function(use) == t.function }
		if !isPlain || !isCopy || syntax.TypeName(param.Type()) != "" {
			return false
		}
		if e.isReassigned(param) || len(e.Uses(param)) == 0 || !syntax.All(e.Uses(param), isRead) {
			return false
		}
	}
	// A name that the literal declares must not meet the same name in the block round it.
	for id := range t.function.Preorder((*ast.Ident)(nil)) {
		obj := e.Info.Defs[id.Node().(*ast.Ident)]
		if obj == nil || id.ParentEdgeKind() == edge.Field_Names {
			continue
		}
		clashes := syntax.Contains(syntax.Function(t.start).Node(), func(other *ast.Ident) bool {
			return other.Name == obj.Name() && !syntax.Within(t.function.Node(), other.Pos())
		})
		if clashes && obj.Name() != "_" {
			return false
		}
	}
	return !syntax.HasGoto(syntax.Function(t.start).Node())
}

// groupCalls returns the statement "var g T" that declares a task's group, and the group's calls apart from
// the task's start. It fails unless each use is a call of one of the named methods.
func (e *editor) groupCalls(t task, methods ...string) (decl ast.Node, calls []inspector.Cursor) {
	if t.group.Kind() != types.LocalVar || syntax.Function(e.Definition(t.group)) != syntax.Function(t.start) {
		return nil, nil
	}
	for _, use := range e.Uses(t.group) {
		call, method := syntax.MethodCall(use)
		if method == "Go" && call.Parent() == t.start {
			continue
		}
		if !slices.Contains(methods, method) {
			return nil, nil
		}
		for _, arg := range call.Node().(*ast.CallExpr).Args {
			if !e.onlyLooks(call, arg) || e.usesLocals(arg) {
				return nil, nil
			}
		}
		calls = append(calls, call)
	}
	spec, ok := e.Definition(t.group).Parent().Node().(*ast.ValueSpec)
	if !ok || len(spec.Names) > 1 || len(spec.Values) > 0 {
		return nil, nil
	}
	declaration := e.Definition(t.group).Parent().Parent().Node().(*ast.GenDecl)
	if len(declaration.Specs) > 1 {
		return nil, nil
	}
	return declaration, calls
}

// dropWaitGroup deletes a local WaitGroup that serves only the task. It leaves the task's own call of Done
// for the caller to delete, and returns it.
func (e *editor) dropWaitGroup(t task) (done ast.Node) {
	decl, calls := e.groupCalls(t, "Add", "Done", "Wait")
	var others []ast.Node
	for _, call := range calls {
		stmt := call.Parent()
		switch {
		case !syntax.InList(stmt):
			return nil
		case syntax.Function(stmt) == syntax.Function(t.start) &&
			e.call(stmt.Node(), waitGroup+"Add", waitGroup+"Wait") != nil:
			others = append(others, stmt.Node())
		case done == nil && syntax.Is[*ast.FuncLit](t.function.Node()) && stmt.Parent() == syntax.Body(t.function):
			done = stmt.Node()
		default:
			return nil
		}
	}
	if decl != nil {
		for _, n := range append(others, decl) {
			e.remove(n)
		}
	}
	return done
}

// inlineErrgroup keeps what the group did: every task runs, and Wait gives the first error.
func (e *editor) inlineErrgroup(t task) {
	work := e.text(t.function.Node()) + "()"
	if t.guard != "" {
		work = e.guardedCall(t, nil, true)
	} else if literal, ok := t.function.Node().(*ast.FuncLit); ok && len(literal.Body.List) == 1 {
		result, ok := literal.Body.List[0].(*ast.ReturnStmt)
		// A composite literal may not stand bare in the header of an if statement.
		hasLiteral := syntax.Contains(literal, func(*ast.CompositeLit) bool { return true })
		if ok && len(result.Results) == 1 && e.typeName(result.Results[0]) == "error" && !hasLiteral {
			work = e.text(result.Results[0])
		}
	}
	e.needs(t.start.Node(), "go1", "error")
	decl, calls := e.groupCalls(t, "SetLimit", "Wait")
	isOwn := func(call inspector.Cursor) bool {
		return syntax.Function(call) == syntax.Function(t.start) && syntax.RunsNow(call) &&
			(syntax.InList(call.Parent()) || !syntax.Is[*ast.ExprStmt](call.Parent().Node()))
	}
	if decl == nil || !syntax.All(calls, isOwn) {
		// The group stays, so that it still cancels its context and keeps the first error.
		start := t.start.Node().(*ast.ExprStmt).X.(*ast.CallExpr)
		e.replace(start, "if err := %s; err != nil {\n%s(func() error { return err })\n}", work, e.text(start.Fun))
		if mentionsName(start.Fun, "err") {
			e.err = errors.New("the group is named err")
		}
		return
	}
	first := e.local(t.start, "firstErr")
	e.replace(decl, "var %s error", first)
	e.replace(t.start.Node(), "if err := %s; %s == nil {\n%[2]s = err\n}", work, first)
	for _, call := range calls {
		if syntax.Is[*ast.ExprStmt](call.Parent().Node()) {
			e.remove(call.Parent().Node())
		} else {
			e.replace(call.Node(), "%s", first)
		}
	}
}
