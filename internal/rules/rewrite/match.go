package rewrite

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// This file holds the small matchers and preconditions that several rewrites use.

// call returns n if it is a call of one of the names, or the call that the statement n makes. Otherwise it returns nil.
func (e *editor) call(n ast.Node, names ...string) *ast.CallExpr {
	if call, ok := callIn(n).(*ast.CallExpr); ok && syntax.Calls(e.Info, call, names...) {
		return call
	}
	return nil
}

// callIn returns the expression of an expression statement, or else n.
func callIn(n ast.Node) ast.Node {
	if stmt, ok := n.(*ast.ExprStmt); ok {
		return stmt.X
	}
	return n
}

// callOrDefer is like call, but also matches a defer statement.
func (e *editor) callOrDefer(n ast.Node, names ...string) *ast.CallExpr {
	if stmt, ok := n.(*ast.DeferStmt); ok {
		return e.call(stmt.Call, names...)
	}
	return e.call(n, names...)
}

// variable returns the variable or field that n names, or nil. A type switch's variable counts as none,
// since it has no one declaration.
func (e *editor) variable(n ast.Node) *types.Var {
	v := syntax.Variable(e.Info, n)
	if v == nil || prove.IsLocal(v) && !e.Definition(v).Valid() {
		return nil
	}
	return v
}

// declared returns the variable that the identifier x declares, or nil.
func (e *editor) declared(x ast.Node) *types.Var {
	id, ok := x.(*ast.Ident)
	if !ok || id.Name == "_" {
		return nil
	}
	v, _ := e.Info.Defs[id].(*types.Var)
	return v
}

// initialValue returns the expression with which v is declared, or nil.
func (e *editor) initialValue(v *types.Var) ast.Node {
	if v == nil || !e.Definition(v).Valid() || !syntax.Assigned(e.Definition(v)).Valid() {
		return nil
	}
	return syntax.Assigned(e.Definition(v)).Node()
}

// isReassigned reports whether v may get another value than the one that it is declared with.
func (e *editor) isReassigned(v *types.Var) bool {
	return slices.ContainsFunc(e.Uses(v), func(use inspector.Cursor) bool {
		return syntax.IsAssigned(use) || syntax.IsAddressed(use)
	})
}

// integer returns the value of a constant integer or duration.
func (e *editor) integer(x ast.Expr) (int64, bool) {
	value := e.Info.Types[x].Value
	if value == nil {
		return 0, false
	}
	return constant.Int64Val(constant.ToInt(value))
}

func (e *editor) typeName(x ast.Expr) string { return syntax.TypeName(e.Info.TypeOf(x)) }

// isVariable reports whether x is one of the named variables of other packages, such as "os.Stdout".
func (e *editor) isVariable(x ast.Node, names ...string) bool {
	v := e.variable(x)
	return v != nil && slices.Contains(names, v.Pkg().Path()+"."+v.Name())
}

// mayCall reports whether the program's own code may call one of the named functions.
func (e *editor) mayCall(names ...string) bool {
	return len(e.source.callsOf(names...)) > 0 || e.source.mayCallUnseen(names...)
}

// parameterFor returns the parameter that gets the value of arg, or nil if that is not known.
func (e *editor) parameterFor(arg inspector.Cursor) *types.Var {
	kind, index := arg.ParentEdge()
	if kind != edge.CallExpr_Args || !e.Callee(arg.Parent()).Valid() {
		return nil
	}
	// A method may be called with its receiver as the first argument, which moves the others.
	signature := e.Signature(e.Callee(arg.Parent()))
	if signature.Variadic() || signature.Params().Len() != len(arg.Parent().Node().(*ast.CallExpr).Args) {
		return nil
	}
	return signature.Params().At(index)
}

// find returns the cursor of n, which must be in the same declaration as near.
func find(near inspector.Cursor, n ast.Node) inspector.Cursor {
	c, _ := syntax.TopLevel(near).FindNode(n)
	return c
}

// cursorOf returns the cursor of a node anywhere in the user's files.
func (e *editor) cursorOf(n ast.Node) inspector.Cursor {
	for _, root := range e.source.own {
		if syntax.Within(root.Node(), n.Pos()) {
			c, _ := root.FindNode(n)
			return c
		}
	}
	return inspector.Cursor{}
}

func holds(outer, inner inspector.Cursor) bool {
	return syntax.Within(outer.Node(), inner.Node().Pos())
}

func sameText(a, b ast.Expr) bool { return types.ExprString(a) == types.ExprString(b) }

// describe names a node and its line, for the reason why a rewrite declined.
func (e *editor) describe(n ast.Node) string {
	const longest = 40
	what := "the statement"
	if call, ok := n.(*ast.CallExpr); ok {
		n = call.Fun
	}
	if x, ok := n.(ast.Expr); ok && len(types.ExprString(x)) <= longest {
		what = types.ExprString(x)
	}
	at := e.source.config.Fset.Position(n.Pos())
	return fmt.Sprintf("%s at %s:%d", what, filepath.Base(at.Filename), at.Line)
}

// only returns an error if the code may have other effects than the allowed ones. The error begins with problem.
func (e *editor) only(code *prove.Summary, allowed prove.Effect, problem string) error {
	if n := code.Beyond(allowed); n != nil {
		return fmt.Errorf("%s: see %s", problem, e.describe(n))
	}
	return nil
}

// onlyLooks reports whether evaluating the nodes, which are in near's declaration, changes nothing and never waits.
func (e *editor) onlyLooks(near inspector.Cursor, nodes ...ast.Node) bool {
	return syntax.All(nodes, func(n ast.Node) bool { return n == nil || e.Effects(nil, find(near, n)).Only(prove.Looks) })
}

// declaresIn reports whether n mentions a variable, a constant or a type that outer declares outside n.
func (e *editor) declaresIn(outer, n ast.Node) bool {
	return syntax.Contains(n, func(id *ast.Ident) bool {
		obj := e.Info.Uses[id]
		return obj != nil && syntax.Within(outer, obj.Pos()) && !syntax.Within(n, obj.Pos())
	})
}

// mayRepeat reports whether the code at c may run several times for one declaration of v.
func mayRepeat(c inspector.Cursor, v *types.Var) bool {
	for outer := range c.Enclosing() {
		if syntax.Within(outer.Node(), v.Pos()) {
			break
		}
		switch outer.ParentEdgeKind() {
		case edge.ForStmt_Body, edge.ForStmt_Cond, edge.ForStmt_Post, edge.RangeStmt_Body:
			return true
		case edge.FuncLit_Body:
			literal := outer.Parent()
			if !syntax.Within(literal.Node(), v.Pos()) && literal.ParentEdgeKind() != edge.CallExpr_Fun {
				return true
			}
		}
	}
	return syntax.HasGoto(syntax.TopLevel(c).Node())
}

// selectAt returns the select that c is, that c is a case or a statement of, or that is all of the loop c.
func selectAt(c inspector.Cursor) (inspector.Cursor, *ast.SelectStmt) {
	switch n := c.Node().(type) {
	case *ast.SelectStmt:
		return c, n
	case *ast.CommClause:
		return selectAt(c.Parent().Parent())
	case *ast.ForStmt:
		if len(n.Body.List) == 1 {
			return selectAt(c.Child(n.Body).Child(n.Body.List[0]))
		}
	case ast.Stmt:
		if clause, ok := c.Parent().Node().(*ast.CommClause); ok && clause.Comm == nil {
			return selectAt(c.Parent())
		}
	}
	return c, nil
}

// operands returns the expressions that a select evaluates on entry for one of its cases.
func operands(clause *ast.CommClause) []ast.Expr {
	if send, ok := clause.Comm.(*ast.SendStmt); ok {
		return []ast.Expr{send.Chan, send.Value}
	}
	return []ast.Expr{syntax.ReceivedFrom(clause.Comm)}
}

// maxCopiedLines bounds the code that a rewrite may write twice. A maintainer would not merge more.
const maxCopiedLines = 14

// canCopy reports whether the nodes are short, and have no label, which could not be declared twice.
func canCopy[T ast.Node](e *editor, nodes ...T) bool {
	lines := 0
	for _, n := range nodes {
		lines += 1 + strings.Count(e.text(n), "\n")
		if syntax.Contains(n, func(*ast.LabeledStmt) bool { return true }) {
			return false
		}
	}
	return lines <= maxCopiedLines
}

// leaves reports whether the statements end by returning, by breaking to a label, or by ending the program.
func (e *editor) leaves(list []ast.Stmt) bool {
	if len(list) == 0 {
		return false
	}
	last := list[len(list)-1]
	if branch, ok := last.(*ast.BranchStmt); ok {
		return branch.Tok == token.BREAK && branch.Label != nil
	}
	return syntax.Is[*ast.ReturnStmt](last) || e.endsProgram(last)
}

func (e *editor) endsProgram(n ast.Node) bool {
	return e.call(n, "os.Exit", "panic", "log.Fatal", "log.Fatalf", "log.Fatalln") != nil
}

// errorTested returns the variable err if cond is "err != nil", or nil.
func (e *editor) errorTested(cond ast.Expr) *types.Var {
	test, ok := cond.(*ast.BinaryExpr)
	if !ok || test.Op != token.NEQ || !e.Info.Types[test.Y].IsNil() || e.typeName(test.X) != "error" {
		return nil
	}
	return e.variable(test.X)
}

// operand returns the text of x, in parentheses if it could not be the operand of another operator.
func (e *editor) operand(x ast.Expr) string {
	if syntax.Is[*ast.BinaryExpr](x) {
		return "(" + e.text(x) + ")"
	}
	return e.text(x)
}

// multiply scales the number in "5 * time.Second" if there is one, or else the whole.
func (e *editor) multiply(x ast.Expr, by int64) {
	number := x
	if product, ok := x.(*ast.BinaryExpr); ok && product.Op == token.MUL {
		number = product.X
	}
	if n, ok := e.integer(number); ok && syntax.Is[*ast.BasicLit](number) {
		e.replace(number, "%d", by*n)
	} else {
		e.replace(x, "%d * %s", by, e.operand(x))
	}
}

// isPromoted reports whether x.f reaches f through an embedded field.
func (e *editor) isPromoted(x *ast.SelectorExpr) bool {
	selection := e.Info.Selections[x]
	return selection != nil && len(selection.Index()) > 1
}

// timeoutOf returns the call that is seen to give the context ctx a time limit, or nil.
func (e *editor) timeoutOf(ctx inspector.Cursor) ast.Node {
	for _, source := range e.Follow(ctx).Sources {
		made := syntax.CalleeName(e.Info, source.Node())
		if strings.HasPrefix(made, "context.WithTimeout") || strings.HasPrefix(made, "context.WithDeadline") {
			return source.Node()
		}
	}
	for _, cancel := range e.cancelsOf(ctx) {
		for call := range cancel.Enclosing((*ast.CallExpr)(nil)) {
			if e.call(call.Node(), "time.AfterFunc") != nil {
				return call.Node()
			}
		}
	}
	return nil
}

// cancelsOf returns the uses of the cancel functions that were made together with the context ctx.
func (e *editor) cancelsOf(ctx inspector.Cursor) []inspector.Cursor {
	var uses []inspector.Cursor
	for _, source := range e.Follow(ctx).Sources {
		assign, ok := source.Parent().Node().(*ast.AssignStmt)
		if !ok || e.call(source.Node(), "context.WithCancel", "context.WithCancelCause") == nil {
			continue
		}
		if cancel := e.variable(assign.Lhs[1]); cancel != nil {
			uses = append(uses, e.Uses(cancel)...)
		}
	}
	return uses
}
