package prove

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// A Value is everything that an expression may be copied from or to, through variables, fields, parameters,
// results and the elements of slices, arrays and maps. It ignores the order of statements, and does not
// tell one instance of a struct from another, so it may hold too much but never too little.
type Value struct {
	// Sources are the expressions that make the value, such as calls and literals.
	Sources []inspector.Cursor
	// Uses are the expressions at which something other than a copy is done with it.
	Uses []inspector.Cursor
	// Holders are the identifiers that declare its variables, fields and parameters.
	Holders []inspector.Cursor
	// Functions are those that return it.
	Functions []inspector.Cursor
	// Open is set if code that cannot be seen may supply the value or get hold of it.
	Open bool
	// Nil is set if nil is written in its place somewhere.
	Nil bool
	// Wrapped is set if the value is converted, or is an element of a slice, an array or a map.
	// Its type is then written in more places than the declarations of its holders.
	Wrapped bool
}

type follower struct {
	*Program
	value Value
	// item is the type of the value. An expression of another slice, array or map type is a container of it.
	item types.Type
	seen map[inspector.Cursor]bool
}

// Follow returns the value of the expression x.
func (p *Program) Follow(x inspector.Cursor) Value {
	f := &follower{Program: p, item: p.typeOf(x), seen: map[inspector.Cursor]bool{}}
	f.visit(x)
	return f.value
}

func (f *follower) isContainer(x inspector.Cursor) bool {
	switch t := f.typeOf(x).(type) {
	case *types.Slice, *types.Array, *types.Map:
		return !types.Identical(t, f.item)
	}
	return false
}

func (f *follower) visit(x inspector.Cursor) {
	if f.seen[x] {
		return
	}
	f.seen[x] = true
	call, isCall := x.Node().(*ast.CallExpr)
	if f.isContainer(x) || isCall && f.Info.Types[call.Fun].IsType() {
		f.value.Wrapped = true
	}
	f.back(x)
	f.forward(x)
}

// back follows x to where its value comes from.
func (f *follower) back(x inspector.Cursor) {
	if f.Info.Types[x.Node().(ast.Expr)].IsNil() {
		f.value.Nil = true
		return
	}
	switch n := x.Node().(type) {
	case *ast.ParenExpr:
		f.visit(x.Child(n.X))
		return
	case *ast.Ident, *ast.SelectorExpr:
		if v := syntax.Variable(f.Info, n); v != nil && f.Definition(v).Valid() {
			f.visitVariable(v)
			return
		}
	case *ast.IndexExpr:
		if f.isContainer(x.Child(n.X)) {
			f.visit(x.Child(n.X))
			return
		}
	case *ast.CompositeLit:
		if f.isContainer(x) {
			for _, element := range n.Elts {
				inner := x.Child(element)
				if pair, ok := element.(*ast.KeyValueExpr); ok {
					inner = inner.Child(pair.Value)
				}
				f.visit(inner)
			}
			return
		}
	case *ast.CallExpr:
		if f.backFromCall(x, n) {
			return
		}
	}
	f.value.Sources = append(f.value.Sources, x)
	f.value.Open = f.value.Open || f.isContainer(x)
}

func (f *follower) backFromCall(x inspector.Cursor, call *ast.CallExpr) bool {
	if f.Info.Types[call.Fun].IsType() || f.isContainer(x) && syntax.Calls(f.Info, call, "append") {
		for _, arg := range call.Args {
			f.visit(x.Child(arg))
		}
		return true
	}
	if f.isContainer(x) && syntax.Calls(f.Info, call, "make") {
		return true
	}
	// These are documented to make a new value, and where the program calls them is what matters.
	if strings.HasPrefix(syntax.CalleeName(f.Info, call), "compress/") {
		return false
	}
	callee := f.Callee(x)
	return callee.Valid() && f.visitResult(callee)
}

// visitResult follows the only result of a function. It reports false if there are several.
func (f *follower) visitResult(fn inspector.Cursor) bool {
	results := f.Signature(fn).Results()
	if results.Len() != 1 {
		return false
	}
	if slices.Contains(f.value.Functions, fn) {
		return true
	}
	f.value.Functions = append(f.value.Functions, fn)
	if results.At(0).Name() != "" {
		f.visitVariable(results.At(0))
	}
	for _, stmt := range syntax.Own[*ast.ReturnStmt](fn) {
		if result, ok := stmt.FirstChild(); ok {
			f.visit(result)
		}
	}
	calls, complete := f.Callers(fn)
	f.value.Open = f.value.Open || !complete
	for _, call := range calls {
		f.visit(call)
	}
	return true
}

func (f *follower) visitVariable(v *types.Var) {
	definition := f.Definition(v)
	if !definition.Valid() || slices.Contains(f.value.Holders, definition) {
		return
	}
	f.value.Holders = append(f.value.Holders, definition)
	f.value.Open = f.value.Open || !f.SeesAllUses(v) || v.Embedded() || v.Kind() == types.RecvVar
	for _, use := range slices.Concat(f.Uses(v), f.positional[v.Pos()]) {
		f.visit(use)
	}
	switch {
	case definition.ParentEdgeKind() != edge.Field_Names:
		f.visit(definition)
	case !syntax.Function(definition).Valid():
	case v.Kind() == types.ResultVar:
		f.value.Open = !f.visitResult(syntax.Function(definition)) || f.value.Open
	case v.Kind() == types.ParamVar:
		f.visitArguments(v, syntax.Function(definition))
	}
}

func (f *follower) visitArguments(param *types.Var, fn inspector.Cursor) {
	signature := f.Signature(fn)
	index := slices.IndexFunc(slices.Collect(signature.Params().Variables()), func(v *types.Var) bool {
		return v.Pos() == param.Pos()
	})
	calls, complete := f.Callers(fn)
	f.value.Open = f.value.Open || !complete
	for _, call := range calls {
		args := call.Node().(*ast.CallExpr).Args
		if index < 0 || signature.Variadic() || len(args) != signature.Params().Len() {
			f.value.Open = true
		} else {
			f.visit(call.Child(args[index]))
		}
	}
}

// forward follows x to where its value is copied, or to what is assigned to it.
func (f *follower) forward(x inspector.Cursor) {
	parent := x.Parent()
	switch kind, index := x.ParentEdge(); kind {
	case edge.ParenExpr_X:
		f.visit(parent)
		return
	case edge.AssignStmt_Lhs, edge.ValueSpec_Names:
		f.visitAssigned(x)
		return
	case edge.AssignStmt_Rhs:
		if assign := parent.Node().(*ast.AssignStmt); len(assign.Lhs) == len(assign.Rhs) {
			if !syntax.IsBlank(assign.Lhs[index]) {
				f.visitTarget(parent.Child(assign.Lhs[index]))
			}
			return
		}
	case edge.ValueSpec_Values:
		if spec := parent.Node().(*ast.ValueSpec); len(spec.Names) == len(spec.Values) {
			f.visitTarget(parent.Child(spec.Names[index]))
			return
		}
	case edge.KeyValueExpr_Key:
		if f.structOf(parent.Parent()) != nil {
			f.visitAssigned(x)
			return
		}
	case edge.KeyValueExpr_Value, edge.CompositeLit_Elts:
		if field := f.fieldSetBy(x); field != nil && f.Definition(field).Valid() {
			f.visitVariable(field)
			return
		}
		if literal := literalAround(x); f.isContainer(literal) {
			f.visit(literal)
			return
		}
	case edge.ReturnStmt_Results:
		if f.visitResult(syntax.Function(parent)) {
			return
		}
	case edge.CallExpr_Args:
		if f.forwardToCall(x, index) {
			return
		}
	case edge.IndexExpr_X:
		if f.isContainer(x) {
			f.visit(parent)
			return
		}
	case edge.RangeStmt_X:
		if loop := parent.Node().(*ast.RangeStmt); f.isContainer(x) {
			if loop.Value != nil && !syntax.IsBlank(loop.Value) {
				f.visitTarget(parent.Child(loop.Value))
			}
			return
		}
	case edge.RangeStmt_Key, edge.RangeStmt_Value:
		over := parent.ChildAt(edge.RangeStmt_X, -1)
		if kind == edge.RangeStmt_Value && f.isContainer(over) {
			f.visit(over)
		} else {
			f.value.Open = true
		}
		return
	}
	f.value.Uses = append(f.value.Uses, x)
	f.value.Open = f.value.Open || f.isContainer(x) || syntax.IsAddressed(x)
}

// visitTarget follows the value into what it is assigned to.
func (f *follower) visitTarget(target inspector.Cursor) {
	v := syntax.Variable(f.Info, target.Node())
	known := v != nil && f.Definition(v).Valid() || syntax.Is[*ast.IndexExpr](target.Node())
	f.value.Open = f.value.Open || !known
	f.visit(target)
}

func (f *follower) visitAssigned(target inspector.Cursor) {
	value := syntax.Assigned(target)
	if !value.Valid() {
		return
	}
	if _, several := f.typeOf(value).(*types.Tuple); several {
		f.value.Sources = append(f.value.Sources, value)
		f.value.Open = f.value.Open || f.isContainer(target)
		return
	}
	f.visit(value)
}

func (f *follower) forwardToCall(arg inspector.Cursor, index int) bool {
	call := arg.Parent()
	n := call.Node().(*ast.CallExpr)
	if f.Info.Types[n.Fun].IsType() || syntax.Calls(f.Info, n, "append") && f.isContainer(call) {
		f.visit(call)
		return true
	}
	if f.isContainer(arg) && syntax.Calls(f.Info, n, "len", "cap") {
		return true
	}
	callee := f.Callee(call)
	if !callee.Valid() || f.Signature(callee).Variadic() || len(n.Args) != f.Signature(callee).Params().Len() {
		return false
	}
	param := f.Signature(callee).Params().At(index)
	f.visitVariable(param)
	return f.Definition(param).Valid()
}

// literalAround returns the composite literal of which x is an element or an element's value.
func literalAround(x inspector.Cursor) inspector.Cursor {
	if x.ParentEdgeKind() == edge.KeyValueExpr_Value {
		return x.Parent().Parent()
	}
	return x.Parent()
}

// fieldSetBy returns the field that the element x of a struct literal sets, or nil.
func (p *Program) fieldSetBy(x inspector.Cursor) *types.Var {
	fields := p.structOf(literalAround(x))
	if fields == nil {
		return nil
	}
	if pair, ok := x.Parent().Node().(*ast.KeyValueExpr); ok {
		return syntax.Variable(p.Info, pair.Key)
	}
	_, index := x.ParentEdge()
	return fields.Field(index).Origin()
}
