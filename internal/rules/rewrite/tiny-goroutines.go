package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/report"
)

const errgroup = "golang.org/x/sync/errgroup"

var inline = rewrite{
	summary: "run the goroutine's work inline",
	caution: "the work no longer runs beside its caller, so it must neither block for long nor wait for that caller",
	at: func(e *editor, c inspector.Cursor) bool {
		if stmt, ok := c.Node().(*ast.GoStmt); ok && inList(c) && !e.startedElsewhere(stmt) {
			if !e.inlineLiteral(c, stmt.Call.Fun, stmt.Call.Args) {
				e.replaceSpan(stmt.Pos(), stmt.Call.Pos(), "")
			}
			return true
		}
		call, ok := c.Node().(*ast.CallExpr)
		return ok && len(call.Args) == 1 && e.inlineTask(c, call)
	},
}

// startedElsewhere reports whether the finding is about other goroutines than those of stmt, which may only start a library.
func (e *editor) startedElsewhere(stmt *ast.GoStmt) bool {
	endless := contains(stmt, func(loop *ast.ForStmt) bool { return loop.Cond == nil })
	return endless || e.finding.Owner != report.OwnerModule && e.finding.Rule != "stack-growth"
}

// inlineLiteral reports whether it replaced stmt. If not, the caller must still make it call the function.
func (e *editor) inlineLiteral(stmt inspector.Cursor, function ast.Expr, args []ast.Expr) bool {
	lit, ok := function.(*ast.FuncLit)
	if !ok {
		return false
	}
	e.makeRoomForResult(stmt, lit)
	var dropped []ast.Node
	for _, s := range lit.Body.List {
		if done := e.call(s, "(*sync.WaitGroup).Done"); done != nil && e.dropWaitGroup(receiver(done), done) {
			dropped = append(dropped, s)
		}
	}
	if e.splice(stmt, lit, args, dropped) {
		return true
	}
	for _, s := range dropped {
		e.remove(s)
	}
	return false
}

// inlineTask is for a function that is handed to a WaitGroup, an errgroup or a pool.
func (e *editor) inlineTask(c inspector.Cursor, call *ast.CallExpr) bool {
	name, task, stmt := e.callee(call), call.Args[0], c.Parent()
	// The check of a pool's error goes with the call: "if err := p.Submit(f); err != nil", or "must(p.Submit(f))".
	if guard, ok := stmt.Parent().Node().(*ast.IfStmt); strings.HasSuffix(name, ").Submit") && (ok && guard.Else == nil && strings.HasSuffix(e.text(guard.Cond), "!= nil") || c.ParentEdgeKind() == edge.CallExpr_Args) {
		stmt = stmt.Parent()
	}
	if !strings.HasSuffix(name, ").Go") && !strings.HasSuffix(name, ").Submit") || !inList(stmt) || !is[*ast.ExprStmt](stmt.Node()) && !is[*ast.IfStmt](stmt.Node()) {
		return false
	}
	if name == "(*"+errgroup+".Group).Go" {
		e.inlineErrgroup(stmt, call)
		return true
	} else if e.info.TypeOf(task).Underlying().String() != "func()" {
		return false
	}
	if e.dropWaitGroup(receiver(call), call); !e.inlineLiteral(stmt, task, nil) {
		e.replaceSpan(stmt.Node().Pos(), task.Pos(), "")
		e.replaceSpan(task.End(), stmt.Node().End(), "()")
	}
	return true
}

// splice puts a literal's statements in the place of stmt, if they mean the same there.
func (e *editor) splice(stmt inspector.Cursor, lit *ast.FuncLit, args []ast.Expr, dropped []ast.Node) bool {
	c, _ := stmt.FindNode(lit)
	params := e.info.TypeOf(lit).(*types.Signature).Params()
	for _, jump := range slices.Concat(own[*ast.ReturnStmt](c), own[*ast.DeferStmt](c), own[*ast.LabeledStmt](c)) {
		if !slices.Contains(dropped, jump.Node()) {
			return false
		}
	}
	// A parameter must be only a copy of a variable of the same name.
	for i, arg := range args {
		if len(args) != params.Len() || e.text(arg) != params.At(i).Name() || !types.Identical(e.info.TypeOf(arg), params.At(i).Type()) || e.mayChange(params.At(i)) {
			return false
		}
	}
	scope, outer := e.info.Scopes[lit.Type], e.pkg.Types.Scope().Innermost(stmt.Node().Pos())
	for _, name := range scope.Names() {
		usedLater := contains(stmt.Parent().Node(), func(id *ast.Ident) bool { return id.Name == name && id.Pos() > stmt.Node().End() })
		if scope.Lookup(name).Pos() > lit.Body.Pos() && (usedLater || outer.Lookup(name) != nil) {
			return false
		}
	}
	body, from := "", e.lineEnd(&ast.Ident{NamePos: lit.Body.Lbrace, Name: "{"})
	for _, s := range dropped {
		body, from = body+strings.TrimRight(e.span(from, s.Pos()), " \t\r\n"), e.lineEnd(s)
	}
	body = strings.Trim(body+e.span(from, lit.Body.Rbrace), "; \t\r\n")
	e.replace(stmt.Node(), "%s", body)
	return true
}

// mayChange reports whether v, or a part of it, may be assigned to.
func (e *editor) mayChange(v *types.Var) bool {
	_, isPointer := v.Type().Underlying().(*types.Pointer)
	return slices.ContainsFunc(e.uses(v), func(use inspector.Cursor) bool {
		kind := use.ParentEdgeKind()
		return kind == edge.AssignStmt_Lhs || kind == edge.IncDecStmt_X || kind == edge.UnaryExpr_X || kind == edge.SelectorExpr_X && !isPointer
	})
}

// makeRoomForResult buffers a channel that is made beside the goroutine to take its result.
func (e *editor) makeRoomForResult(stmt inspector.Cursor, lit *ast.FuncLit) {
	c, _ := stmt.FindNode(lit)
	for _, send := range own[*ast.SendStmt](c) {
		if v := e.local(send.Node().(*ast.SendStmt).Chan); v != nil && e.declaration(v).Parent().Parent() == stmt.Parent() {
			if made := e.call(assigned(e.declaration(v)), "make"); made != nil && len(made.Args) == 1 {
				e.edits = slices.DeleteFunc(e.edits, func(old edit) bool { return old.text == ", 1" })
				e.insert(made.Rparen, ", 1")
			}
		}
	}
}

// assigned returns the value that an assignment or a declaration gives to x, or nil.
func assigned(x inspector.Cursor) ast.Expr {
	kind, i := x.ParentEdge()
	switch n := x.Parent().Node().(type) {
	case *ast.AssignStmt:
		if kind == edge.AssignStmt_Lhs && len(n.Lhs) == len(n.Rhs) {
			return n.Rhs[i]
		}
	case *ast.ValueSpec:
		if kind == edge.ValueSpec_Names && len(n.Names) == len(n.Values) {
			return n.Values[i]
		}
	case *ast.KeyValueExpr:
		if kind == edge.KeyValueExpr_Key {
			return n.Value
		}
	}
	return nil
}

// groupCalls returns the statement that declares a local group, and its calls
// other than the given one. It fails unless each is of one of the named methods.
func (e *editor) groupCalls(group ast.Expr, given *ast.CallExpr, methods ...string) (decl ast.Node, calls []inspector.Cursor, ok bool) {
	v := e.local(group)
	if v == nil {
		return nil, nil, false
	}
	for _, use := range e.uses(v) {
		selector, isSelector := use.Parent().Node().(*ast.SelectorExpr)
		if call := use.Parent().Parent(); call.Node() != given {
			if !isSelector || !slices.Contains(methods, selector.Sel.Name) || use.Parent().ParentEdgeKind() != edge.CallExpr_Fun {
				return nil, nil, false
			}
			calls = append(calls, call)
		}
	}
	switch c := e.declaration(v).Parent(); n := c.Node().(type) {
	case *ast.AssignStmt:
		return n, calls, inList(c) && len(n.Rhs) == 1
	case *ast.ValueSpec:
		return c.Parent().Node(), calls, len(n.Names) == 1 && len(c.Parent().Node().(*ast.GenDecl).Specs) == 1
	}
	return nil, nil, false
}

// dropWaitGroup deletes a local WaitGroup or pool that serves only the given call of Go or Done.
func (e *editor) dropWaitGroup(group ast.Expr, given *ast.CallExpr) bool {
	decl, calls, ok := e.groupCalls(group, given, "Add", "Wait")
	if !ok || slices.ContainsFunc(calls, func(call inspector.Cursor) bool { return !inList(call.Parent()) }) {
		return false
	}
	e.remove(decl)
	for _, call := range calls {
		e.remove(call.Parent().Node())
	}
	return true
}

// inlineErrgroup keeps what the group did: Wait gives the first error, and with
// a context no work is done after it.
func (e *editor) inlineErrgroup(stmt inspector.Cursor, call *ast.CallExpr) {
	work := e.text(call.Args[0]) + "()"
	if lit, ok := call.Args[0].(*ast.FuncLit); ok && len(lit.Body.List) == 1 {
		if result, ok := lit.Body.List[0].(*ast.ReturnStmt); ok && len(result.Results) == 1 && is[*ast.CallExpr](result.Results[0]) && e.info.TypeOf(result.Results[0]).String() == "error" {
			work = e.text(result.Results[0])
		}
	}
	decl, calls, ok := e.groupCalls(receiver(call), call, "SetLimit", "Wait")
	// Another goroutine's tasks would race for the one error.
	if !ok || function(stmt) != function(e.declaration(e.local(receiver(call)))) {
		e.replace(call, "if err := %s; err != nil {\n%s(func() error { return err })\n}", work, e.text(call.Fun))
		return
	}
	first := e.fresh(stmt, "firstErr")
	if assign, ok := decl.(*ast.AssignStmt); ok && len(assign.Lhs) == 2 {
		with := e.call(assign.Rhs[0], errgroup+".WithContext")
		if ctx := e.text(assign.Lhs[1]); with != nil && ctx != "_" && ctx != e.text(with.Args[0]) {
			e.insertAfter(decl, "%s %s %s", ctx, map[bool]token.Token{true: token.ASSIGN, false: token.DEFINE}[e.info.Defs[assign.Lhs[1].(*ast.Ident)] == nil], e.text(with.Args[0]))
		}
		e.replace(call, "if %s == nil {\n%[1]s = %s\n}", first, work)
	} else {
		e.replace(call, "if err := %s; %s == nil {\n%[2]s = err\n}", work, first)
	}
	e.replace(decl, "var %s error", first)
	for _, other := range calls {
		if inList(other.Parent()) && is[*ast.ExprStmt](other.Parent().Node()) {
			e.remove(other.Parent().Node())
		} else {
			e.replace(other.Node(), "%s", first)
		}
	}
}
