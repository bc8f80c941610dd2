package source

import (
	"go/ast"
	"strings"
)

// A Capacity says how much one call of a function can carry, going by its parameters.
type Capacity int

// The capacities, from the least to the most.
const (
	// OneItem is also the answer when the function's source is not at hand.
	OneItem Capacity = iota
	// OneMessage means that it takes bytes or a value of any type, which could hold several items.
	OneMessage
	// ManyItems means that it takes a slice or a variadic list.
	ManyItems
)

// Capacity returns how much one call of the function can carry.
func (fn *Function) Capacity() (capacity Capacity) {
	if fn == nil {
		return OneItem
	}
	for _, param := range fn.decl.Type.Params.List {
		capacity = max(capacity, fn.capacityOf(param.Type))
	}
	return capacity
}

func (fn *Function) capacityOf(paramType ast.Expr) Capacity {
	text := fn.textOf(paramType)
	element := strings.TrimPrefix(strings.TrimPrefix(text, "..."), "[]")
	isAny := element == "any" || element == "interface{}"
	switch {
	case text == "[]byte" || isAny && element == text:
		return OneMessage
	case element == text:
		return OneItem
	case isAny || strings.Contains(element, "Opt") || strings.HasPrefix(element, "func"):
		return OneItem // these are a query's arguments, or options
	}
	return ManyItems
}
