package rewrite

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/schedtax/schedtax/internal/prove"
)

// printedWith returns an expression that may show the field to fmt or reflect, or nil. Those packages take an
// empty interface, so each conversion to one counts, whichever function the value is meant for.
func (e *editor) printedWith(field *types.Var) ast.Node {
	var conversions []prove.Conversion
	for _, root := range e.source.own {
		conversions = append(conversions, e.InterfaceConversions(root)...)
	}
	search := fieldSearch{field: field}
	// A value may pass through interfaces with methods first, so the search repeats until it finds no new type.
	for again := true; again; {
		again = false
		for _, conversion := range conversions {
			if slices.Contains(search.boxed, conversion.From) || !search.reaches(conversion.From, map[types.Type]bool{}) {
				continue
			}
			if conversion.To.Empty() {
				return conversion.At
			}
			search.boxed = append(search.boxed, conversion.From)
			again = true
		}
	}
	return nil
}

// A fieldSearch finds the types whose values lead to a field.
type fieldSearch struct {
	field *types.Var
	// boxed holds those of them that the program converts to an interface with methods.
	boxed []types.Type
}

// reaches reports whether a value of type t may have the field, itself or in what it holds or points to.
func (s fieldSearch) reaches(t types.Type, seen map[types.Type]bool) bool {
	if t == nil || seen[t] {
		return false
	}
	seen[t] = true
	switch t := t.Underlying().(type) {
	case *types.Struct:
		for part := range t.Fields() {
			if part.Pos() == s.field.Pos() || s.reaches(part.Type(), seen) {
				return true
			}
		}
	case *types.Interface:
		// An empty interface needs no search, since the conversion that fills it counts by itself.
		return !t.Empty() && slices.ContainsFunc(s.boxed, func(boxed types.Type) bool { return hasMethodsOf(boxed, t) })
	case *types.Map:
		return s.reaches(t.Key(), seen) || s.reaches(t.Elem(), seen)
	case interface{ Elem() types.Type }:
		return s.reaches(t.Elem(), seen)
	}
	return false
}

// hasMethodsOf compares only the methods' names, since their types may differ between instances of generic code.
func hasMethodsOf(t types.Type, wanted *types.Interface) bool {
	methods := types.NewMethodSet(t)
	for method := range wanted.Methods() {
		if methods.Lookup(method.Pkg(), method.Name()) == nil {
			return false
		}
	}
	return true
}
