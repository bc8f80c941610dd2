package prove

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// panickingCalls are the functions with listed effects that panic on an argument that is out of range.
var panickingCalls = whole(`panic|.*\.(Must|Panic|Repeat|Grow|Truncate)\w*|.*(math/rand|encoding/binary).*`,
	`slices\.(Min|Max|Insert|Delete|Replace|Chunk)\w*|encoding/hex\.(En|De)code|\(\*encoding/.*\)\.(En|De)code`)

// takesBase are the functions whose last argument is a base or a size in bits, of which only some are legal.
var takesBase = whole(`strconv\.(Format|Append)(Int|Uint|Float|Complex)`)

// Panic returns an operation at which the code may panic, such as an index or a division, or nil.
func (s *Summary) Panic() ast.Node {
	if s.panics != nil {
		return s.panics
	}
	return s.Beyond(^Unknown)
}

// mayPanic reports whether the operation at c, apart from its operands, may panic on some value.
func (p *Program) mayPanic(c inspector.Cursor) bool {
	switch n := c.Node().(type) {
	case *ast.IndexExpr:
		return p.indexMayPanic(c)
	case *ast.SliceExpr:
		return n.Low != nil || n.High != nil
	case *ast.TypeAssertExpr:
		_, hasOK := p.Info.TypeOf(n).(*types.Tuple)
		return n.Type != nil && !hasOK
	case *ast.StarExpr:
		return p.Info.Types[n].IsValue() && !p.isFlag(n.X) && p.mayBeNil(n.X)
	case *ast.SelectorExpr:
		selection := p.Info.Selections[n]
		if selection == nil {
			return false
		}
		isPromoted := len(selection.Index()) > 1 && selection.Indirect()
		return isPromoted || p.mayBeNil(n.X)
	case *ast.BinaryExpr:
		if n.Op == token.EQL || n.Op == token.NEQ {
			return p.mayBeIncomparable(n.X) && p.mayBeIncomparable(n.Y)
		}
		return p.operatorMayPanic(n.Op, n.Y)
	case *ast.SwitchStmt:
		return n.Tag != nil && p.mayBeIncomparable(n.Tag)
	case *ast.AssignStmt:
		return p.operatorMayPanic(n.Tok, n.Rhs[0])
	case *ast.CallExpr:
		return p.callMayPanic(c)
	}
	return false
}

func (p *Program) callMayPanic(c inspector.Cursor) bool {
	call := c.Node().(*ast.CallExpr)
	if p.Info.Types[call.Fun].IsType() {
		_, fromSlice := p.Info.TypeOf(call.Args[0]).Underlying().(*types.Slice)
		switch p.Info.TypeOf(call).Underlying().(type) {
		case *types.Array, *types.Pointer:
			return fromSlice
		}
		return false
	}
	if syntax.Calls(p.Info, call, "make") {
		return slices.ContainsFunc(call.Args[1:], func(size ast.Expr) bool {
			return p.Info.Types[size].Value == nil && !syntax.Calls(p.Info, size, "len")
		})
	}
	name := syntax.CalleeName(p.Info, call)
	if name == "delete" {
		return p.mayBeIncomparable(call.Args[len(call.Args)-1])
	}
	if takesBase.MatchString(name) {
		return p.Info.Types[call.Args[len(call.Args)-1]].Value == nil
	}
	return panickingCalls.MatchString(name)
}

// mayBeIncomparable reports whether x may hold a slice, a map or a function in an interface. Comparing such values,
// or using one as a map's key, panics. Errors are left out, since they are compared with sentinels, which are not.
func (p *Program) mayBeIncomparable(x ast.Expr) bool { return holdsInterface(p.Info.TypeOf(x)) }

func holdsInterface(t types.Type) bool {
	switch inner := t.Underlying().(type) {
	case *types.Interface:
		return syntax.TypeName(t) != "error"
	case *types.Array:
		return holdsInterface(inner.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(inner.Fields()), func(field *types.Var) bool {
			return holdsInterface(field.Type())
		})
	}
	return false
}

// operatorMayPanic matches a division of integers by a variable, and a shift by one that may be negative.
func (p *Program) operatorMayPanic(op token.Token, right ast.Expr) bool {
	divides := slices.Contains([]token.Token{token.QUO, token.REM, token.QUO_ASSIGN, token.REM_ASSIGN}, op)
	shifts := slices.Contains([]token.Token{token.SHL, token.SHR, token.SHL_ASSIGN, token.SHR_ASSIGN}, op)
	if !divides && !shifts || p.Info.Types[right].Value != nil {
		return false
	}
	number, ok := p.Info.TypeOf(right).Underlying().(*types.Basic)
	if !ok {
		return true // a type parameter
	}
	return divides && number.Info()&types.IsInteger != 0 || shifts && number.Info()&types.IsUnsigned == 0
}

// mayBeNil reports whether x is a pointer that is not seen to have a target.
// A method's receiver has one, since the call of the method is checked.
func (p *Program) mayBeNil(x ast.Expr) bool {
	if _, isPointer := p.Info.TypeOf(x).Underlying().(*types.Pointer); !isPointer {
		return false
	}
	if syntax.TypeName(p.Info.TypeOf(x)) == "sync.WaitGroup" {
		return false // whether a task was given its group does not depend on the input
	}
	if v := syntax.Variable(p.Info, x); v != nil && v.Kind() == types.RecvVar {
		return slices.ContainsFunc(p.Uses(v), syntax.IsAssigned)
	}
	value := p.onlyValue(x)
	if address, ok := value.(*ast.UnaryExpr); ok {
		return address.Op != token.AND
	}
	return !syntax.Calls(p.Info, value, "new", "bufio.NewScanner", "bufio.NewReader", "regexp.MustCompile")
}

func (p *Program) indexMayPanic(c inspector.Cursor) bool {
	n := c.Node().(*ast.IndexExpr)
	if !p.Info.Types[n.X].IsValue() {
		return false // an instance of a generic type
	}
	switch p.Info.TypeOf(n.X).Underlying().(type) {
	case *types.Signature:
		return false // an instance of a generic function
	case *types.Map:
		if p.mayBeIncomparable(n.Index) {
			return true
		}
		made := p.onlyValue(n.X)
		return syntax.IsAssigned(c) && !syntax.Is[*ast.CompositeLit](made) && !syntax.Calls(p.Info, made, "make")
	case *types.Array:
		if p.Info.Types[n.Index].Value != nil {
			return false
		}
	}
	return !p.isInRange(n)
}

// isInRange matches x[i] where i is the key of a range over x, or over a slice whose length x was made with.
func (p *Program) isInRange(n *ast.IndexExpr) bool {
	if !p.isFixed(n.Index) || !p.isFixed(n.X) {
		return false
	}
	key := p.Definition(syntax.Variable(p.Info, n.Index))
	if key.ParentEdgeKind() != edge.RangeStmt_Key {
		return false
	}
	over := key.Parent().Node().(*ast.RangeStmt).X
	if _, isSlice := p.Info.TypeOf(over).Underlying().(*types.Slice); !isSlice || !p.isFixed(over) {
		return false
	}
	indexed := n.X
	if made, ok := p.onlyValue(n.X).(*ast.CallExpr); ok && syntax.Calls(p.Info, made, "make") {
		if length := made.Args[1]; syntax.Calls(p.Info, length, "len") {
			indexed = length.(*ast.CallExpr).Args[0]
		}
	}
	ranged := syntax.Variable(p.Info, over)
	return ranged == syntax.Variable(p.Info, n.X) || ranged == syntax.Variable(p.Info, indexed)
}

// isFixed reports whether x is a variable, and no field, that keeps the value it is declared with.
func (p *Program) isFixed(x ast.Expr) bool {
	v := syntax.Variable(p.Info, x)
	return v != nil && !v.IsField() && p.SeesAllUses(v) && syntax.All(p.Uses(v), func(use inspector.Cursor) bool {
		return !syntax.IsAssigned(use) && !syntax.IsAddressed(use)
	})
}

// onlyValue returns the expression with which the variable x is declared, if x keeps that value, or nil.
func (p *Program) onlyValue(x ast.Expr) ast.Node {
	if !p.isFixed(x) {
		return nil
	}
	value := syntax.Assigned(p.Definition(syntax.Variable(p.Info, x)))
	if !value.Valid() {
		return nil
	}
	return value.Node()
}
