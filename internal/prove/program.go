// Package prove establishes facts about Go source that an edit needs in order to keep behaviour:
// what running some code may do, where a value comes from and goes to, and when it is out of use.
//
// Every answer errs on the safe side. Code that cannot be seen may do anything. The proofs assume that the
// program has no data race, and does not reach its own unexported names through unsafe or reflection.
package prove

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/schedtax/schedtax/internal/syntax"
)

// A Program is the source that the proofs may read. All of it must be in one token.FileSet.
type Program struct {
	// Info holds the types of every file that is added.
	Info *types.Info
	// Import, if set, is asked to add the source of a package when a proof needs one of its functions.
	Import func(path string)
	// Hidden, if set, reports whether a file that was not added may mention obj.
	Hidden func(obj types.Object) bool

	// Objects are indexed by position, which is the same in a package and in its variant with tests.
	uses map[token.Pos][]inspector.Cursor
	defs map[token.Pos]inspector.Cursor
	// positional holds the values that struct literals without keys give to each field.
	positional map[token.Pos][]inspector.Cursor
	// converted holds the fields of the structs that are converted to or from other struct types.
	converted map[token.Pos]bool
	// funcs is indexed by full name, which is the same in export data and in source.
	funcs map[string]inspector.Cursor
	// interfaceMethods holds the names of the methods that interfaces declare.
	interfaceMethods map[string]bool
	borrowed         map[string][]int
	// leftOut holds the full names that the files which the build leaves out declare.
	leftOut map[string]bool
	// findMethods is set only in a view that Whole returns.
	findMethods MethodFinder
	// callingBack holds the literals that isCalledBack is working on, so that recursion ends.
	callingBack map[inspector.Cursor]bool
}

// NewProgram returns a program with no files.
func NewProgram(info *types.Info) *Program {
	return &Program{
		Info:             info,
		uses:             map[token.Pos][]inspector.Cursor{},
		defs:             map[token.Pos]inspector.Cursor{},
		positional:       map[token.Pos][]inspector.Cursor{},
		converted:        map[token.Pos]bool{},
		funcs:            map[string]inspector.Cursor{},
		interfaceMethods: map[string]bool{},
		borrowed:         map[string][]int{},
		leftOut:          map[string]bool{},
		callingBack:      map[inspector.Cursor]bool{},
	}
}

// Add indexes the files that c is or holds.
func (p *Program) Add(c inspector.Cursor) {
	for literal := range c.Preorder((*ast.CompositeLit)(nil)) {
		p.addPositional(literal)
	}
	for call := range c.Preorder((*ast.CallExpr)(nil)) {
		p.addConversion(call)
	}
	for inner := range c.Preorder((*ast.Ident)(nil)) {
		id := inner.Node().(*ast.Ident)
		if obj := p.Info.Uses[id]; obj != nil {
			p.uses[obj.Pos()] = append(p.uses[obj.Pos()], syntax.WholeOperand(inner))
		}
		if obj := p.Info.Defs[id]; obj != nil {
			p.defs[obj.Pos()] = inner
		}
		if fn, ok := p.Info.Defs[id].(*types.Func); ok {
			if decl, ok := inner.Parent().Node().(*ast.FuncDecl); !ok {
				p.interfaceMethods[fn.Name()] = true
			} else if decl.Body != nil {
				p.funcs[fn.FullName()] = inner.Parent()
			}
		}
	}
}

func (p *Program) addPositional(literal inspector.Cursor) {
	fields := p.structOf(literal)
	for i, element := range literal.Node().(*ast.CompositeLit).Elts {
		if fields != nil && i < fields.NumFields() && !syntax.Is[*ast.KeyValueExpr](element) {
			at := fields.Field(i).Pos()
			p.positional[at] = append(p.positional[at], literal.Child(element))
		}
	}
}

// addConversion notes the fields that a conversion between two struct types copies without naming them.
func (p *Program) addConversion(c inspector.Cursor) {
	call := c.Node().(*ast.CallExpr)
	if !p.Info.Types[call.Fun].IsType() {
		return
	}
	to := p.structOf(c)
	from := p.structOf(c.Child(call.Args[0]))
	if to == nil || from == nil || to == from {
		return
	}
	for i := range to.NumFields() {
		p.converted[to.Field(i).Pos()] = true
		p.converted[from.Field(i).Pos()] = true
	}
}

// structOf returns the struct type of an expression, or of what it points to, or nil.
func (p *Program) structOf(literal inspector.Cursor) *types.Struct {
	t := p.typeOf(literal)
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem().Underlying()
	}
	fields, _ := t.(*types.Struct)
	return fields
}

// typeOf returns the underlying type of an expression, or nil.
func (p *Program) typeOf(c inspector.Cursor) types.Type {
	if x, ok := c.Node().(ast.Expr); ok && p.Info.TypeOf(x) != nil {
		return p.Info.TypeOf(x).Underlying()
	}
	return nil
}

// Uses returns the expressions that name obj, such as v or x.v, leaving out its declaration.
func (p *Program) Uses(obj types.Object) []inspector.Cursor { return slices.Clip(p.uses[obj.Pos()]) }

// IsSetByPosition reports whether a struct literal without keys sets the field.
func (p *Program) IsSetByPosition(field *types.Var) bool { return len(p.positional[field.Pos()]) > 0 }

// Definition returns the identifier that declares obj. It is not valid if that source was not added.
func (p *Program) Definition(obj types.Object) inspector.Cursor { return p.defs[obj.Pos()] }

// Declaration returns the declaration of a function with a body. It is not valid if there is none to read,
// or if the function has another body on another system.
func (p *Program) Declaration(fn *types.Func) inspector.Cursor {
	name := fn.Origin().FullName()
	if !p.funcs[name].Valid() && p.Import != nil && fn.Pkg() != nil {
		p.Import(fn.Pkg().Path())
	}
	if p.hasOtherBody(fn) {
		return inspector.Cursor{}
	}
	return p.funcs[name]
}

// Callee returns the added declaration or the literal that a call is sure to run. Otherwise it is not valid.
func (p *Program) Callee(call inspector.Cursor) inspector.Cursor {
	n := call.Node().(*ast.CallExpr)
	if syntax.Is[*ast.FuncLit](n.Fun) {
		return call.Child(n.Fun)
	}
	if fn := typeutil.StaticCallee(p.Info, n); fn != nil && !p.isMethodExpr(n.Fun) {
		return p.funcs[fn.Origin().FullName()]
	}
	return inspector.Cursor{}
}

// isMethodExpr matches T.Method, whose arguments are shifted by the receiver.
func (p *Program) isMethodExpr(fun ast.Expr) bool {
	selector, _ := ast.Unparen(fun).(*ast.SelectorExpr)
	selection := p.Info.Selections[selector]
	return selection != nil && selection.Kind() == types.MethodExpr
}

// Signature returns the type of a function declaration or literal.
func (p *Program) Signature(fn inspector.Cursor) *types.Signature {
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		return p.Info.Defs[decl.Name].Type().(*types.Signature)
	}
	return p.typeOf(fn).(*types.Signature)
}

// SeesAllUses reports whether Uses is complete for obj. It never is for an exported name that another
// module, an interface or an encoder could reach.
func (p *Program) SeesAllUses(obj types.Object) bool {
	if !p.Definition(obj).Valid() || p.converted[obj.Pos()] {
		return false
	}
	if IsLocal(obj) {
		return true
	}
	isMember := obj.Parent() == nil
	if obj.Exported() && (isMember || obj.Pkg().Name() != "main") {
		return false
	}
	if _, isFunc := obj.(*types.Func); isFunc && isMember && p.interfaceMethods[obj.Name()] {
		return false
	}
	return p.Hidden == nil || !p.Hidden(obj)
}

// IsLocal reports whether a function declares obj, in its signature or its body.
func IsLocal(obj types.Object) bool {
	return obj.Pkg() != nil && obj.Parent() != nil && obj.Parent() != obj.Pkg().Scope()
}

// Callers returns the calls of a function declaration or literal, and whether nothing else can call it.
// That is never so for main and init, which the runtime calls.
func (p *Program) Callers(fn inspector.Cursor) (calls []inspector.Cursor, complete bool) {
	names := []inspector.Cursor{fn}
	complete = true
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		names = p.Uses(p.Info.Defs[decl.Name])
		complete = p.SeesAllUses(p.Info.Defs[decl.Name]) && !IsEntry(decl)
	}
	for _, name := range names {
		if kind := name.ParentEdgeKind(); kind == edge.IndexExpr_X || kind == edge.IndexListExpr_X {
			name = name.Parent() // an instance of a generic function
		}
		if name.ParentEdgeKind() == edge.CallExpr_Fun && !p.isMethodExpr(name.Node().(ast.Expr)) {
			calls = append(calls, name.Parent())
		} else {
			complete = false
		}
	}
	return calls, complete
}

// IsEntry reports whether the runtime calls the function, as it does main and init.
func IsEntry(decl *ast.FuncDecl) bool {
	return decl.Recv == nil && (decl.Name.Name == "main" || decl.Name.Name == "init")
}
