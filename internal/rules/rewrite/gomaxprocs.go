package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// leaveProcs deletes a call that sets more Ps than the runtime would.
//
//	runtime.GOMAXPROCS(8 * runtime.NumCPU())    =>
//
// Its argument has no effects, and its result is not used. A call that sets one P may be there to keep
// goroutines from running at once, and stays.
var leaveProcs = rewrite{
	name:     "leave-procs",
	summary:  "leave GOMAXPROCS to the runtime",
	tradeOff: "the runtime chooses the number of Ps, as does any code that sizes itself by GOMAXPROCS",
	reach:    anywhere,
	at: func(e *editor, c inspector.Cursor) error {
		call := e.call(c.Node(), "runtime.GOMAXPROCS")
		if call == nil || !syntax.InList(c) {
			return errNoMatch
		}
		procs, isConstant := e.integer(call.Args[0])
		byCores := syntax.Contains(call, func(inner *ast.CallExpr) bool {
			return e.call(inner, "runtime.NumCPU") != nil
		})
		readsSetting := syntax.Contains(call, func(id *ast.Ident) bool {
			v := e.variable(id)
			return v != nil && !e.isConstantLocal(v)
		})
		if isConstant && procs <= 1 || !isConstant && !byCores || readsSetting {
			return errors.New("the number of Ps is a setting of the program, or is meant to be one")
		}
		if e.source.mayCallUnseen("runtime.GOMAXPROCS") {
			return errors.New("a function value or a file for another system also sets or reads the number of Ps")
		}
		for _, other := range e.source.callsOf("runtime.GOMAXPROCS") {
			n, ok := e.integer(other.Node().(*ast.CallExpr).Args[0])
			onlyAsks := ok && n < 1
			if !onlyAsks && !holds(c, other) {
				return fmt.Errorf("the call may be there to undo %s", e.describe(other.Node()))
			}
			// Code that always got one number, or one multiple of the cores, may not cope with another.
			if onlyAsks && !e.isPrinted(other) {
				return fmt.Errorf("%s may rely on the number that is set", e.describe(other.Node()))
			}
		}
		if !e.canDelete(c.Child(call)) {
			return errors.New("the argument of GOMAXPROCS has effects of its own")
		}
		return e.discard(c)
	},
}

// isConstantLocal reports whether v is a local variable that is declared with a constant, and keeps it.
func (e *editor) isConstantLocal(v *types.Var) bool {
	value, ok := e.initialValue(v).(ast.Expr)
	return ok && prove.IsLocal(v) && e.Info.Types[value].Value != nil && !e.isReassigned(v)
}
