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

// A function borrows a value if nothing that it did can use the value once it has returned.
// A borrowed context can then be canceled, and a borrowed buffer or writer can be reused.

var (
	// standardBorrowers are done with their arguments when they return. For the methods of interfaces,
	// package io makes that a rule.
	standardBorrowers = whole(
		`len|copy|clear`,
		`fmt\.(Fp|P|Sp)rint\w*|io\.(Copy\w*|WriteString|ReadFull|ReadAtLeast)|os\.WriteFile`,
		`encoding/binary\.(Read|Write)|\(encoding/binary\.\w+\)\.(Put|Uint)\w+`,
		`\(\*(html|text)/template\.Template\)\.Execute\w*`,
		`\((io\.(Reader|Writer)|net\.Conn|net/http\.ResponseWriter)\)\.(Read|Write)`,
		`\(\*(os\.File|bufio\.\w+|bytes\.Buffer|strings\.Builder)\)\.(Read|Write|WriteTo|ReadFrom)`,
		`\(\*compress/\w+\.Writer\)\.Write`,
		`hash/crc32\.(Checksum\w*|Update)|crypto/\w+\.Sum\w*|bytes\.(Equal|Count|Contains|Index\w*)`,
		`encoding/hex\.EncodeToString|\(\*encoding/base64\.Encoding\)\.EncodeToString`,
	)
	// spareRoomMethods tell a reused bytes.Buffer from a new one, since Reset keeps its memory.
	spareRoomMethods = whole(`Cap|Available|AvailableBuffer`)
	// standardWrappers keep their argument only in their result.
	standardWrappers = whole(
		`encoding/(json|xml|gob)\.NewEncoder`,
		`(encoding/csv|archive/tar|compress/(gzip|zlib))\.NewWriter`,
		`bufio\.NewWriter(Size)?|io\.MultiWriter`,
	)
)

// SetBorrowed records which parameters a function only borrows, as found earlier by BorrowedParams.
func (p *Program) SetBorrowed(fn *types.Func, indexes []int) { p.borrowed[fn.FullName()] = indexes }

// BorrowedParams returns the indexes of the parameters that fn only borrows, among those that are contexts,
// writers or byte slices. A recursive call finds none yet, which errs on the safe side.
func (p *Program) BorrowedParams(fn *types.Func) []int {
	name := fn.FullName()
	if indexes, ok := p.borrowed[name]; ok {
		return indexes
	}
	p.borrowed[name] = nil
	decl := p.Declaration(fn)
	if !decl.Valid() {
		return nil
	}
	var indexes []int
	for i, param := range slices.Collect(p.Signature(decl).Params().Variables()) {
		if isLendable(param.Type()) && !p.Keeper(param, decl).Valid() {
			indexes = append(indexes, i)
		}
	}
	p.borrowed[name] = indexes
	return indexes
}

var lendableTypes = whole(`context\.Context|io\.Write(Close)?r|compress/\w+\.Writer|bufio\.Writer|bytes\.Buffer`)

func isLendable(t types.Type) bool {
	return lendableTypes.MatchString(syntax.TypeName(t)) || types.Identical(t, types.NewSlice(types.Typ[types.Byte]))
}

// Keeper returns a use of v that may keep its value in use after scope, which is a function or a block,
// has ended. If v is only borrowed, the result is not valid.
func (p *Program) Keeper(v *types.Var, scope inspector.Cursor) inspector.Cursor {
	for _, use := range p.Uses(v) {
		if !p.IsBorrow(use, scope) {
			return use
		}
	}
	return inspector.Cursor{}
}

// IsBorrow reports whether the use that is made of the expression x is over when scope ends.
func (p *Program) IsBorrow(x, scope inspector.Cursor) bool {
	return p.runsWithin(x, scope) && p.isBorrowedHere(x, scope)
}

// runsWithin reports whether the code at c can run only while scope does.
func (p *Program) runsWithin(c, scope inspector.Cursor) bool {
	if !syntax.Within(scope.Node(), c.Node().Pos()) {
		return false
	}
	for outer := range c.Enclosing() {
		if outer == scope {
			return true
		}
		switch outer.Node().(type) {
		case *ast.GoStmt:
			return false
		case *ast.DeferStmt:
			if !scope.Contains(syntax.Function(outer)) {
				return false
			}
		case *ast.FuncLit:
			if outer.ParentEdgeKind() != edge.CallExpr_Fun && !p.isCalledBack(outer) {
				return false
			}
		}
	}
	return false
}

func (p *Program) isBorrowedHere(x, scope inspector.Cursor) bool {
	parent := x.Parent()
	// A context's uses must all be mentions of its own variable, so that its last use can be found.
	isContext := syntax.IsContext(p.Info.TypeOf(x.Node().(ast.Expr)))
	switch kind, index := x.ParentEdge(); kind {
	case edge.AssignStmt_Lhs, edge.ExprStmt_X, edge.RangeStmt_X:
		return true
	case edge.BinaryExpr_X, edge.BinaryExpr_Y:
		// Comparing a slice with nil tells a reused buffer from a new one, whose bytes are nil.
		_, isSlice := p.typeOf(x).(*types.Slice)
		return !isSlice
	case edge.ParenExpr_X, edge.SliceExpr_X:
		return p.isBorrowedHere(parent, scope)
	case edge.UnaryExpr_X:
		return !isContext && p.isBorrowedHere(parent, scope)
	case edge.IndexExpr_X:
		return !syntax.IsAddressed(parent)
	case edge.SelectorExpr_X:
		return p.isBorrowedReceiver(x, scope)
	case edge.CallExpr_Args:
		return p.isBorrowedArgument(x, index, scope)
	case edge.AssignStmt_Rhs:
		return syntax.IsDiscarded(x) ||
			!isContext && p.isBorrowedAlias(parent.ChildAt(edge.AssignStmt_Lhs, index), scope)
	case edge.CompositeLit_Elts, edge.KeyValueExpr_Value:
		return !isContext && p.isLentToHandler(x)
	}
	return false
}

func (p *Program) isBorrowedReceiver(x, scope inspector.Cursor) bool {
	call, method := syntax.MethodCall(x)
	if syntax.TypeName(p.Info.TypeOf(x.Node().(ast.Expr))) == "bytes.Buffer" && spareRoomMethods.MatchString(method) {
		return false
	}
	switch method {
	case "":
		// A field of a standard writer, such as a gzip header's name, may be read or set.
		return syntax.Variable(p.Info, x.Parent().Node()) != nil && !syntax.IsAddressed(x.Parent())
	case "Done":
		// The Done channel must be received from on the spot, not kept.
		receive, ok := call.Parent().Node().(*ast.UnaryExpr)
		return ok && receive.Op == token.ARROW
	case "Bytes", "Next", "Peek", "AvailableBuffer":
		// The result shares the buffer's memory.
		return p.isBorrowedHere(call, scope) && p.staysWithinLength(call)
	}
	return true
}

func (p *Program) isBorrowedArgument(x inspector.Cursor, index int, scope inspector.Cursor) bool {
	call := x.Parent().Node().(*ast.CallExpr)
	name := syntax.CalleeName(p.Info, call)
	switch {
	case p.Info.Types[call.Fun].IsType():
		_, copies := p.typeOf(x.Parent()).(*types.Basic)
		return copies
	case name == "cap":
		return false // a reused buffer has more room than a new one
	case name == "append":
		return index > 0 && call.Ellipsis.IsValid()
	case standardBorrowers.MatchString(name):
		return true
	case standardWrappers.MatchString(name):
		return p.isBorrowedHere(x.Parent(), scope)
	}
	if p.isMethodExpr(call.Fun) {
		return false
	}
	callee := typeutil.StaticCallee(p.Info, call)
	if callee == nil {
		return p.everyMethodBorrows(call, index)
	}
	return slices.Contains(p.BorrowedParams(callee.Origin()), index)
}

// isBorrowedAlias reports whether target declares a variable that is itself only borrowed.
func (p *Program) isBorrowedAlias(target, scope inspector.Cursor) bool {
	v := syntax.Variable(p.Info, target.Node())
	return v != nil && v.Pos() == target.Node().Pos() && !p.Keeper(v, scope).Valid()
}

// isLentToHandler matches the x of h.ServeHTTP(wrapper{w, x}, r). Package net/http forbids the use of a
// ResponseWriter after ServeHTTP has returned, so only the wrapper's own code could keep x.
func (p *Program) isLentToHandler(x inspector.Cursor) bool {
	wrapper := literalAround(x)
	if syntax.IsAddressed(wrapper) {
		wrapper = wrapper.Parent()
	}
	lent := []inspector.Cursor{wrapper}
	if kind, index := wrapper.ParentEdge(); kind == edge.AssignStmt_Rhs {
		target := wrapper.Parent().ChildAt(edge.AssignStmt_Lhs, index)
		v := syntax.Variable(p.Info, target.Node())
		if v == nil || v.Pos() != target.Node().Pos() {
			return false
		}
		lent = p.Uses(v)
	}
	served := syntax.All(lent, func(arg inspector.Cursor) bool {
		call, ok := arg.Parent().Node().(*ast.CallExpr)
		return ok && p.runsWithin(arg, syntax.Function(x)) &&
			syntax.Calls(p.Info, call, "(net/http.Handler).ServeHTTP", "(net/http.HandlerFunc).ServeHTTP")
	})
	field := p.fieldSetBy(x)
	if !served || field == nil || !p.Definition(field).Valid() || p.methodsKeepReceiver(literalAround(x)) {
		return false
	}
	// No other package can name an exported field of an unexported type.
	owner := syntax.TopLevel(p.Definition(field)).Node()
	isPrivate := !syntax.Contains(owner, func(spec *ast.TypeSpec) bool { return spec.Name.IsExported() })
	return (isPrivate || p.SeesAllUses(field)) && syntax.All(p.Uses(field), func(use inspector.Cursor) bool {
		if use.ParentEdgeKind() == edge.KeyValueExpr_Key {
			return true
		}
		_, method := syntax.MethodCall(use)
		return method != "" && p.IsBorrow(use, syntax.TopLevel(use))
	})
}

// methodsKeepReceiver reports whether a method of the literal's type may use its receiver after it has returned,
// as it does by handing another of its methods to a timer or a goroutine.
func (p *Program) methodsKeepReceiver(literal inspector.Cursor) bool {
	named, ok := types.Unalias(p.Info.TypeOf(literal.Node().(ast.Expr))).(*types.Named)
	if !ok {
		return false
	}
	for method := range named.Origin().Methods() {
		decl := p.Declaration(method)
		if !decl.Valid() {
			return true
		}
		for _, use := range p.Uses(method.Signature().Recv()) {
			_, called := syntax.MethodCall(use)
			isField := use.ParentEdgeKind() == edge.SelectorExpr_X && syntax.Variable(p.Info, use.Parent().Node()) != nil
			if called == "" && !isField || !p.runsWithin(use, decl) {
				return true
			}
		}
	}
	return false
}
