package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// blockInSelect deletes a default case that only goes round the loop.
//
//	for {                            for {
//		select {                         select {
//		case v := <-in: ...      =>      case v := <-in: ...
//		default:                         }
//		}                            }
//	}
//
// The loop does nothing but run the select, and every pass would select on the same channels and values.
// Trying again and again is then the same as waiting.
var blockInSelect = rewrite{
	name:    "block-in-select",
	summary: "let the select block: delete its default case",
	at: func(e *editor, c inspector.Cursor) error {
		at, sel := selectAt(c)
		if sel == nil {
			return errNoMatch
		}
		comms, fallback := syntax.Cases(sel)
		if fallback == nil || len(comms) == 0 || e.deadlineTest(fallback) != nil {
			return errNoMatch
		}
		for _, stmt := range fallback.Body {
			if !e.onlyPauses(at, stmt) {
				return fmt.Errorf("the default case has a job, so it cannot be removed: see %s", e.describe(stmt))
			}
			if sleep := e.call(stmt, "time.Sleep"); sleep != nil && e.usesLocals(sleep) {
				return errors.New("the default case sleeps for a time that the function works out")
			}
		}
		if err := e.canBlock(at, comms); err != nil {
			return err
		}
		e.remove(fallback)
		return nil
	},
}

// onlyPauses matches a yield, a sleep and a plain continue.
func (e *editor) onlyPauses(near inspector.Cursor, stmt ast.Stmt) bool {
	if branch, ok := stmt.(*ast.BranchStmt); ok {
		return branch.Tok == token.CONTINUE && branch.Label == nil
	}
	sleep := e.call(stmt, "time.Sleep")
	return e.isYield(stmt) || sleep != nil && e.onlyLooks(near, sleep.Args[0])
}

// canBlock checks that a select is all of an endless loop, and that its operands are the same on every pass.
func (e *editor) canBlock(at inspector.Cursor, comms []*ast.CommClause) error {
	loop, ok := at.Parent().Parent().Node().(*ast.ForStmt)
	if !ok || !isAlone(at) || loop.Cond != nil || loop.Post != nil {
		return errors.New("the loop also does or watches something outside its select, so the select must not block")
	}
	for _, clause := range comms {
		for _, x := range operands(clause) {
			if !e.Stable(x) {
				return fmt.Errorf("%s may change while the select is blocked", e.describe(x))
			}
		}
	}
	return nil
}

// forgetClosed stops a loop from spinning on a closed channel.
//
//	case v, ok := <-in:          case v, ok := <-in:
//		if ok { ... }    =>          if !ok { in = nil }
//	                                 if ok { ... }
//
// Once the channel is closed, the case does nothing, and would do the same nothing on every pass.
// Only this select reads the variable, so nothing else sees that it is nil.
var forgetClosed = rewrite{
	name:    "forget-closed",
	summary: "stop selecting on a channel once it is closed",
	at: func(e *editor, c inspector.Cursor) error {
		at, sel := selectAt(c)
		if sel == nil {
			return errNoMatch
		}
		comms, fallback := syntax.Cases(sel)
		if fallback != nil || len(comms) < 2 {
			return errNoMatch
		}
		err := errNoMatch
		for _, clause := range comms {
			assign, ok := clause.Comm.(*ast.AssignStmt)
			if !ok || len(assign.Lhs) != 2 || e.declared(assign.Lhs[1]) == nil {
				continue
			}
			open := e.declared(assign.Lhs[1])
			channel := e.variable(syntax.ReceivedFrom(assign))
			idles, leaves := e.onceClosed(clause.Body, open)
			switch {
			case leaves:
			case !idles:
				err = errors.New("the case still does something once its channel is closed")
			case channel == nil || !e.isOnlyReadIn(channel, clause, at):
				err = errors.New("other code uses the channel's variable, so it cannot be set to nil")
			case mentionsName(assign.Lhs[0], channel.Name()):
				err = errors.New("the case gives its value the channel's name, so the channel cannot be set to nil")
			default:
				e.insertBelow(clause.Colon+1, "if !%s {\n%s = nil\n}", open.Name(), channel.Name())
			}
		}
		if len(e.change.edits) == 0 {
			return err
		}
		return e.canBlock(at, comms)
	},
}

// isOnlyReadIn reports whether v is a variable of the select's function that, from the loop on, only clause mentions.
func (e *editor) isOnlyReadIn(v *types.Var, clause *ast.CommClause, sel inspector.Cursor) bool {
	loops := syntax.Loops(sel)
	if !prove.IsLocal(v) || v.Kind() == types.ResultVar || len(loops) == 0 {
		return false
	}
	fn := syntax.Function(sel)
	return syntax.Function(e.Definition(v)) == fn && syntax.All(e.Uses(v), func(use inspector.Cursor) bool {
		isEarlier := use.Node().Pos() < loops[len(loops)-1].Node().Pos() && !syntax.IsAddressed(use)
		return syntax.Function(use) == fn && (isEarlier || syntax.Within(clause.Comm, use.Node().Pos()))
	})
}

// onceClosed follows statements with open being false. It reports whether they change nothing and would do
// the same each time, and whether they are sure to return.
func (e *editor) onceClosed(list []ast.Stmt, open *types.Var) (idles, leaves bool) {
	for _, stmt := range list {
		var taken []ast.Stmt
		switch n := stmt.(type) {
		case *ast.ReturnStmt:
			return true, true
		case *ast.BranchStmt:
			return n.Label == nil, n.Label != nil && n.Tok == token.BREAK
		case *ast.BlockStmt:
			taken = n.List
		case *ast.IfStmt:
			not, negated := n.Cond.(*ast.UnaryExpr)
			switch {
			case n.Init != nil:
				return false, false
			case negated && not.Op == token.NOT && e.variable(not.X) == open:
				taken = n.Body.List
			case e.variable(n.Cond) == open && n.Else != nil:
				taken = []ast.Stmt{n.Else}
			case e.variable(n.Cond) == open:
			case n.Else == nil && e.isFixed(n.Cond) && len(n.Body.List) == 1 && e.leaves(n.Body.List):
			default:
				return false, false
			}
		default:
			return false, false
		}
		idles, leaves = e.onceClosed(taken, open)
		if !idles || leaves || slices.ContainsFunc(taken, func(s ast.Stmt) bool { return syntax.IsJump(s) }) {
			return idles, leaves
		}
	}
	return true, false
}

// isFixed reports whether x has the same value for the whole call of its function.
func (e *editor) isFixed(x ast.Expr) bool {
	return e.Stable(x) && !syntax.Contains(x, func(id *ast.Ident) bool {
		return e.variable(id) != nil && e.isReassigned(e.variable(id))
	})
}
