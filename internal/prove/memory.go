package prove

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// An access is a read or a write of some memory. Variables and fields are told apart by their
// declarations. Elements, and whatever pointers point to, are told apart only by their types.
type access struct {
	kind     accessKind
	declared token.Pos
	typ      string
	write    bool
}

type accessKind int

const (
	named accessKind = iota
	element
	pointee
)

func (a access) overlaps(b access) bool {
	if a.kind == pointee || b.kind == pointee {
		return a.mayHaveTypeOf(b)
	}
	if a.kind == named {
		return a.declared == b.declared
	}
	return b.kind == element && a.mayHaveTypeOf(b)
}

func (a access) mayHaveTypeOf(b access) bool {
	return a.typ == b.typ || a.typ == anyType || b.typ == anyType
}

// anyType stands for a type that depends on a type parameter, and so could be any other.
const anyType = "?"

// oneSpelling gives each predeclared type that has two names one of them.
var oneSpelling = strings.NewReplacer("byte", "uint8", "rune", "int32", "any", "interface{}")

// typeKey returns the text by which an access knows its type.
func typeKey(t types.Type) string {
	if isGeneric(t) {
		return anyType
	}
	return oneSpelling.Replace(t.Underlying().String())
}

func isGeneric(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return true
	case *types.Named:
		return slices.ContainsFunc(slices.Collect(t.TypeArgs().Types()), isGeneric)
	case interface{ Elem() types.Type }:
		return isGeneric(t.Elem())
	}
	return false
}

// Conflicts reports whether one piece of code may write memory that the other reads or writes.
func (s *Summary) Conflicts(other *Summary) bool {
	for a := range s.accesses {
		for b := range other.accesses {
			if (a.write || b.write) && a.overlaps(b) {
				return true
			}
		}
	}
	return false
}

// Commutes reports whether two pieces of code do the same in either order.
func (s *Summary) Commutes(other *Summary) bool {
	isConstant := func(code *Summary) bool { return code.Only(0) && len(code.accesses) == 0 }
	if s.Has(Unknown) || other.Has(Unknown) {
		return isConstant(s) || isConstant(other)
	}
	return (s.Only(0) || other.Only(0)) && !s.Conflicts(other)
}

// Changes reports whether the code may write memory that a value of type t refers to.
func (s *Summary) Changes(t types.Type) bool {
	reached := &Summary{accesses: map[access]bool{}}
	return !reached.addReachable(t, false, map[types.Type]bool{}) || s.Conflicts(reached)
}

// record notes an access to a whole value, which is also an access to each of its parts.
func (s *Summary) record(kind accessKind, declared token.Pos, t types.Type, write bool) {
	s.accesses[access{kind, declared, typeKey(t), write}] = true
	switch t := t.Underlying().(type) {
	case *types.Struct:
		for field := range t.Fields() {
			s.record(named, field.Pos(), field.Type(), write)
		}
	case *types.Array:
		s.record(element, token.NoPos, t.Elem(), write)
	}
}

// addReachable records an access to all that a value of type t refers to. It reports false if the type does not tell.
func (s *Summary) addReachable(t types.Type, write bool, seen map[types.Type]bool) bool {
	if seen[t] || syntax.TypeName(t) == "time.Time" || syntax.TypeName(t) == "net/netip.Addr" {
		return true // what these two point to never changes
	}
	seen[t] = true
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() != types.UnsafePointer
	case *types.Pointer:
		s.record(pointee, token.NoPos, t.Elem(), write)
		return s.addReachable(t.Elem(), write, seen)
	case *types.Slice:
		s.record(element, token.NoPos, t.Elem(), write)
		return s.addReachable(t.Elem(), write, seen)
	case *types.Map:
		s.record(element, token.NoPos, t.Elem(), write)
		return s.addReachable(t.Key(), write, seen) && s.addReachable(t.Elem(), write, seen)
	case *types.Array:
		return s.addReachable(t.Elem(), write, seen)
	case *types.Struct:
		known := true
		for field := range t.Fields() {
			known = s.addReachable(field.Type(), write, seen) && known
		}
		return known
	}
	return false
}

// touch records the access that a variable, a field, an element or a dereference makes.
func (w *walker) touch(c inspector.Cursor, f frame) {
	x := c.Node().(ast.Expr)
	kind := c.ParentEdgeKind()
	if !w.Info.Types[x].IsValue() && !syntax.IsAssigned(c) || kind == edge.SelectorExpr_Sel || w.isOwn(x, f) {
		return
	}
	t := w.Info.TypeOf(x)
	_, isStruct := w.typeOf(c).(*types.Struct)
	if t == nil || isStruct && kind == edge.SelectorExpr_X && w.selectsField(c) {
		return // the access is to the field
	}
	target := c
	for target.ParentEdgeKind() == edge.ParenExpr_X {
		target = target.Parent()
	}
	write := syntax.IsAssigned(target)
	switch v := syntax.Variable(w.Info, x); {
	case v != nil:
		w.summary.record(named, v.Pos(), t, write)
	case syntax.Is[*ast.IndexExpr](x):
		w.summary.record(element, token.NoPos, t, write)
	case syntax.Is[*ast.StarExpr](x):
		w.summary.record(pointee, token.NoPos, t, write)
	default:
		return
	}
	if write {
		w.add(Writes, c, f)
	}
}

func (w *walker) selectsField(x inspector.Cursor) bool {
	return syntax.Variable(w.Info, x.Parent().Node()) != nil
}

// touchElements records an access to the elements of x, if it is a slice or a map.
func (w *walker) touchElements(x inspector.Cursor, write bool, f frame) {
	switch t := w.typeOf(x).(type) {
	case *types.Slice:
		w.summary.record(element, token.NoPos, t.Elem(), write)
	case *types.Map:
		w.summary.record(element, token.NoPos, t.Elem(), write)
	case *types.Interface:
		if param := w.Info.TypeOf(x.Node().(ast.Expr)); isGeneric(param) {
			w.summary.record(element, token.NoPos, param, write)
		}
	}
	if write {
		w.add(Writes, x.Parent(), f)
	}
}

// isOwn reports whether x is a variable that the frame declares, or a part of one that no pointer leads to.
func (w *walker) isOwn(x ast.Expr, f frame) bool {
	switch x := ast.Unparen(x).(type) {
	case *ast.Ident:
		v := syntax.Variable(w.Info, x)
		return x.Name == "_" || v != nil && syntax.Within(f.root.Node(), v.Pos())
	case *ast.SelectorExpr:
		selection := w.Info.Selections[x]
		return selection != nil && !selection.Indirect() && w.isOwn(x.X, f)
	case *ast.IndexExpr:
		_, isArray := w.Info.TypeOf(x.X).Underlying().(*types.Array)
		return isArray && w.isOwn(x.X, f)
	}
	return false
}
