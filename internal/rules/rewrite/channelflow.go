package rewrite

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// A flow is every place in a package that some channels reach, through local
// variables, parameters and results. Their type can be changed only all together.
type flow struct {
	*editor
	makes, sends, closes, ranges []inspector.Cursor
	// typed holds the types of the parameters and results.
	typed []*ast.ChanType
	vars  []*types.Var
	seen  map[any]bool
	// lost is set once a channel is used in another way, or goes where it cannot be followed.
	lost bool
}

// flowAt follows the channel that c makes, sends on or ranges over.
func (e *editor) flowAt(c inspector.Cursor) *flow {
	f := &flow{editor: e, seen: map[any]bool{}}
	var x ast.Expr
	// In a select, the channel that carries items is the one that is sent on, or whose value is kept.
	_, clauses := selectAt(c)
	for _, clause := range slices.Backward(clauses) {
		if send, ok := clause.Comm.(*ast.SendStmt); ok {
			x = send.Chan
		} else if is[*ast.AssignStmt](clause.Comm) {
			x = receivedFrom(clause.Comm)
		}
	}
	switch n := c.Node().(type) {
	case *ast.SendStmt:
		x = n.Chan
	case *ast.RangeStmt:
		x = n.X
	case *ast.UnaryExpr:
		if c.ParentEdgeKind() != edge.ExprStmt_X {
			x = n.X
		}
	case *ast.CallExpr:
		if e.call(n, "make") != nil {
			x = n
		}
	}
	if x != nil && e.isChannel(x) {
		at, _ := e.home.FindNode(x)
		f.visit(at)
	}
	return f
}

func (e *editor) isChannel(x ast.Expr) bool {
	_, ok := e.info.TypeOf(x).(*types.Chan)
	return ok
}

func (f *flow) first(key any) bool {
	seen := f.seen[key]
	f.seen[key] = true
	return !seen
}

// visit follows an expression back to where its channel comes from, and on to where it goes.
func (f *flow) visit(c inspector.Cursor) {
	if !c.Valid() || !f.first(c) {
		return
	}
	f.lost = f.lost || !f.editable(c.Node())
	switch n := c.Node().(type) {
	case *ast.Ident, *ast.SelectorExpr:
		f.addVariable(f.variable(n))
	case *ast.CallExpr:
		if f.call(n, "make") != nil && is[*ast.ChanType](n.Args[0]) {
			f.makes = append(f.makes, c)
		} else if decl := f.declared(n); decl.Valid() {
			f.addResult(decl)
		}
	case *ast.IndexExpr:
		f.lost = true
		f.addElements(f.variable(n.X))
	default:
		f.lost = true
	}
	switch kind, i := c.ParentEdge(); kind {
	case edge.SendStmt_Chan:
		f.sends = append(f.sends, c.Parent())
	case edge.RangeStmt_X:
		f.ranges = append(f.ranges, c.Parent())
	case edge.CallExpr_Args:
		if call := c.Parent().Node().(*ast.CallExpr); f.call(call, "close") != nil {
			f.closes = append(f.closes, c.Parent().Parent())
		} else if decl := f.declared(call); decl.Valid() {
			params := f.signature(decl).Params()
			f.lost = f.lost || params.At(min(i, params.Len()-1)).Name() == ""
			f.addVariable(params.At(min(i, params.Len()-1)))
		}
	case edge.ReturnStmt_Results:
		f.addResult(function(c))
	case edge.AssignStmt_Rhs:
		f.visit(c.Parent().ChildAt(edge.AssignStmt_Lhs, i))
	default:
		// Only "ch := value" leaves no doubt of what ch holds.
		value := assigned(c)
		if value != nil {
			f.visit(c.Parent().Child(value))
		}
		f.lost = f.lost || value == nil || kind != edge.AssignStmt_Lhs || f.variable(c.Node()) == nil || f.variable(c.Node()).Pos() != c.Node().Pos()
	}
}

// declared returns the declaration of the function that is called. If this package has none, the channel is lost.
func (f *flow) declared(call *ast.CallExpr) inspector.Cursor {
	if lit, ok := call.Fun.(*ast.FuncLit); ok {
		c, _ := f.home.Parent().FindNode(lit)
		return c
	}
	if fn := typeutil.StaticCallee(f.info, call); fn != nil && fn.Pkg() == f.pkg.Types {
		return f.declaration(fn).Parent()
	}
	f.lost = true
	return inspector.Cursor{}
}

func (f *flow) signature(fn inspector.Cursor) *types.Signature {
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		return f.info.Defs[decl.Name].Type().(*types.Signature)
	}
	return f.info.TypeOf(fn.Node().(ast.Expr)).(*types.Signature)
}

// callers returns the calls of a function. If it is also used as a value, the channel is lost.
func (f *flow) callers(fn inspector.Cursor) (calls []inspector.Cursor) {
	names := []inspector.Cursor{fn}
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		names = f.uses(f.info.Defs[decl.Name])
	}
	for _, name := range names {
		for name.ParentEdgeKind() == edge.SelectorExpr_Sel || name.ParentEdgeKind() == edge.IndexExpr_X {
			name = name.Parent()
		}
		if name.ParentEdgeKind() == edge.CallExpr_Fun {
			calls = append(calls, name.Parent())
		} else {
			f.lost = true
		}
	}
	return calls
}

func (f *flow) addVariable(v *types.Var) {
	// Anything may reach a field or a global, but following it still finds where it is made.
	if f.lost = f.lost || v == nil || v.Kind() != types.LocalVar && v.Kind() != types.ParamVar; v == nil || !f.first(v) {
		return
	}
	f.vars = append(f.vars, v)
	for _, mention := range f.mentions(v) {
		if mention.ParentEdgeKind() != edge.Field_Names {
			f.visit(mention)
		}
	}
	if v.Kind() != types.ParamVar || v.Name() == "" {
		return
	}
	declared := f.declaration(v)
	f.addType(declared.Parent().Node().(*ast.Field))
	i := slices.Index(slices.Collect(f.signature(function(declared)).Params().Variables()), v)
	for _, call := range f.callers(function(declared)) {
		if i >= 0 && i < len(call.Node().(*ast.CallExpr).Args) {
			f.visit(call.ChildAt(edge.CallExpr_Args, i))
		}
	}
}

// addElements finds where the channels in a slice or a map are made.
func (f *flow) addElements(v *types.Var) {
	if v == nil {
		return
	}
	for _, mention := range f.mentions(v) {
		if mention.ParentEdgeKind() == edge.IndexExpr_X {
			f.visit(mention.Parent())
		}
	}
}

func (f *flow) addResult(fn inspector.Cursor) {
	decl, ok := fn.Node().(*ast.FuncDecl)
	if !ok || decl.Type.Results.NumFields() != 1 || len(decl.Type.Results.List[0].Names) > 0 {
		f.lost = true
		return
	}
	if !f.first(fn) {
		return
	}
	f.addType(decl.Type.Results.List[0])
	for _, result := range own[*ast.ReturnStmt](fn) {
		f.visit(result.ChildAt(edge.ReturnStmt_Results, 0))
	}
	for _, call := range f.callers(fn) {
		f.visit(call)
	}
}

func (f *flow) addType(field *ast.Field) {
	if t, ok := field.Type.(*ast.ChanType); ok && len(field.Names) < 2 && f.editable(t) {
		f.typed = append(f.typed, t)
	} else {
		f.lost = true
	}
}

// isStream reports whether the channels only carry items from loops to loops that read until they are closed.
func (f *flow) isStream() bool {
	return !f.lost && len(f.makes) > 0 && len(f.sends) > 0 && len(f.ranges) > 0 && len(f.closes) == len(f.makes) &&
		!slices.ContainsFunc(f.sends, func(send inspector.Cursor) bool { stmt, _ := f.sending(send); return !stmt.Valid() })
}

// sending returns the statement that makes a send: itself, or a select whose only other case receives.
func (f *flow) sending(send inspector.Cursor) (stmt inspector.Cursor, giveUp *ast.CommClause) {
	if inList(send) {
		return send, nil
	}
	if at, clauses := selectAt(send.Parent()); len(clauses) == 2 {
		i := slices.IndexFunc(clauses, func(clause *ast.CommClause) bool { return clause.Comm == send.Node() })
		if other := clauses[1-i]; len(clauses[i].Body) == 0 && is[*ast.ExprStmt](other.Comm) && len(other.Body) == 1 && is[*ast.ReturnStmt](other.Body[0]) {
			return at, other
		}
	}
	return inspector.Cursor{}, nil
}
