package prove

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// A Conversion puts a value into an interface, whether or not the source spells that out.
type Conversion struct {
	At   ast.Node
	From types.Type
	To   *types.Interface
}

var emptyInterface = types.NewInterfaceType(nil, nil).Complete()

// InterfaceConversions returns the conversions to interfaces in the code at root. A type argument counts as
// converted to the empty interface, since generic code may do that with its values.
func (p *Program) InterfaceConversions(root inspector.Cursor) []Conversion {
	var found []Conversion
	add := func(at ast.Node, from, to types.Type) {
		if from == nil || to == nil {
			return
		}
		if target, ok := to.Underlying().(*types.Interface); ok {
			found = append(found, Conversion{at, from, target})
		}
	}
	for c := range root.Preorder() {
		x, ok := c.Node().(ast.Expr)
		if !ok {
			continue
		}
		if id, ok := x.(*ast.Ident); ok {
			for argument := range p.Info.Instances[id].TypeArgs.Types() {
				add(x, argument, emptyInterface)
			}
		}
		if assertion, ok := x.(*ast.TypeAssertExpr); ok && assertion.Type != nil {
			add(x, p.Info.TypeOf(assertion.X), p.Info.TypeOf(assertion.Type))
		}
		if results, ok := p.Info.TypeOf(x).(*types.Tuple); ok {
			for i := range results.Len() {
				add(x, results.At(i).Type(), p.destination(c, i))
			}
			continue
		}
		add(x, p.Info.TypeOf(x), p.destination(c, 0))
		if loop, ok := c.Parent().Node().(*ast.RangeStmt); ok && loop.Tok == token.ASSIGN && x != loop.X {
			for _, item := range itemTypes(p.Info.TypeOf(loop.X)) {
				add(loop.X, item, p.Info.TypeOf(x))
			}
		}
	}
	return found
}

// itemTypes returns types that hold whatever a range loop over a value of type t yields.
func itemTypes(t types.Type) []types.Type {
	iterator, ok := t.Underlying().(*types.Signature)
	if !ok {
		return []types.Type{t}
	}
	var items []types.Type
	if yield, ok := iterator.Params().At(0).Type().Underlying().(*types.Signature); ok {
		for param := range yield.Params().Variables() {
			items = append(items, param.Type())
		}
	}
	return items
}

// destination returns the type of the place to which x is copied, or nil. If x has several values,
// offset chooses one.
func (p *Program) destination(x inspector.Cursor, offset int) types.Type {
	parent := x.Parent()
	switch kind, index := x.ParentEdge(); kind {
	case edge.AssignStmt_Rhs:
		return p.Info.TypeOf(parent.Node().(*ast.AssignStmt).Lhs[index+offset])
	case edge.ValueSpec_Values:
		return p.Info.TypeOf(parent.Node().(*ast.ValueSpec).Names[index+offset])
	case edge.ReturnStmt_Results:
		return p.Signature(syntax.Function(parent)).Results().At(index + offset).Type()
	case edge.CallExpr_Args:
		return p.parameterType(parent.Node().(*ast.CallExpr), index+offset)
	case edge.SendStmt_Value:
		return elementType(p.typeOf(parent.ChildAt(edge.SendStmt_Chan, -1)))
	case edge.IndexExpr_Index:
		return keyType(p.typeOf(parent.ChildAt(edge.IndexExpr_X, -1)))
	case edge.KeyValueExpr_Key:
		return keyType(p.literalType(parent.Parent()))
	case edge.CompositeLit_Elts, edge.KeyValueExpr_Value:
		if syntax.Is[*ast.KeyValueExpr](x.Node()) {
			return nil
		}
		if field := p.fieldSetBy(x); field != nil {
			return field.Type()
		}
		return elementType(p.literalType(literalAround(x)))
	}
	return nil
}

// literalType returns the underlying type of a composite literal, without the pointer that an outer one may imply.
func (p *Program) literalType(literal inspector.Cursor) types.Type {
	if pointer, ok := p.typeOf(literal).(*types.Pointer); ok {
		return pointer.Elem().Underlying()
	}
	return p.typeOf(literal)
}

// parameterType returns the type that a call or a conversion gives to one of its arguments, or nil.
func (p *Program) parameterType(call *ast.CallExpr, index int) types.Type {
	callee := p.Info.Types[call.Fun]
	if callee.IsType() || callee.Type == nil {
		return callee.Type
	}
	signature, ok := callee.Type.Underlying().(*types.Signature)
	if !ok {
		return emptyInterface // the callee's type is a type parameter, so it may take anything
	}
	last := signature.Params().Len() - 1
	if signature.Variadic() && index >= last && !call.Ellipsis.IsValid() {
		return elementType(signature.Params().At(last).Type())
	}
	if index > last {
		return nil
	}
	return signature.Params().At(index).Type()
}

func elementType(t types.Type) types.Type {
	if container, ok := t.(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return nil
}

func keyType(t types.Type) types.Type {
	if m, ok := t.(*types.Map); ok {
		return m.Key()
	}
	return nil
}
