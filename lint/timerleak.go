package lint

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/cfg"

	"github.com/schedtax/schedtax/internal/syntax"
)

// An arming is a statement that a loop repeats, of the form
//
//	ctx, cancel := context.WithTimeout(parent, d)
type arming struct {
	*flow
	stmt        inspector.Cursor
	call        *ast.CallExpr
	loops       []inspector.Cursor // none if the loop is in a caller
	round       inspector.Cursor   // the innermost loop, or else the function
	ctx, cancel *types.Var         // nil when discarded
	hasTimer    bool

	released []ast.Node // mentions of cancel that call it or hand it over
	deferred []ast.Node // statements that defer it
}

func runTimerLeak(pass *analysis.Pass) (any, error) {
	funcs := indexFunctions(pass)
	for call := range root(pass).Preorder((*ast.CallExpr)(nil)) {
		if a := findArming(pass, call); a != nil && a.findRound(funcs) && a.sortMentions(funcs) {
			a.check(pass)
		}
	}
	return nil, nil
}

func findArming(pass *analysis.Pass, call inspector.Cursor) *arming {
	info := pass.TypesInfo
	a := &arming{stmt: call.Parent(), call: call.Node().(*ast.CallExpr)}
	switch syntax.CalleeName(info, a.call) {
	case "context.WithTimeout", "context.WithDeadline", "context.WithTimeoutCause", "context.WithDeadlineCause":
		a.hasTimer = true
	case "context.WithCancel", "context.WithCancelCause":
		// A parent that can never end keeps no list of its children.
		if syntax.Calls(info, a.call.Args[0], "context.Background", "context.TODO", "context.WithoutCancel") {
			return nil
		}
	default:
		return nil
	}
	var ctx, cancel ast.Expr
	switch stmt := a.stmt.Node().(type) {
	case *ast.AssignStmt:
		ctx = stmt.Lhs[0]
		cancel = stmt.Lhs[1]
	case *ast.ValueSpec:
		ctx = stmt.Names[0]
		cancel = stmt.Names[1]
	default:
		return nil
	}
	if _, plain := cancel.(*ast.Ident); !plain {
		return nil // stored in a field or an element, for other code to call
	}
	if !syntax.IsBlank(ctx) {
		a.ctx = syntax.Variable(info, ctx)
	}
	if !syntax.IsBlank(cancel) {
		a.cancel = syntax.Variable(info, cancel)
	}
	a.flow = flowAround(pass, call)
	if a.flow == nil {
		return nil
	}
	return a
}

// findRound finds the code that makes up one pass of a loop, and reports false
// if no loop is seen to repeat the arming.
func (a *arming) findRound(funcs *functionIndex) bool {
	a.loops = syntax.Loops(a.stmt)
	if len(a.loops) > 0 {
		a.round = a.loops[0]
		return true
	}
	decl, named := a.fn.Node().(*ast.FuncDecl)
	a.round = a.fn
	// A cancel variable that is a parameter or a result is the caller's business.
	return named && a.hasTimer && (a.cancel == nil || syntax.Within(decl.Body, a.cancel.Pos())) &&
		funcs.calledInLoop(a.fn)
}

// sortMentions fills in released and deferred. It reports false when cancel may
// be called in a way that the function's own paths do not show.
func (a *arming) sortMentions(funcs *functionIndex) bool {
	if a.cancel == nil {
		return true
	}
	outlivesRound := !syntax.Within(a.round.Node(), a.cancel.Pos())
	// A variable that outlives the pass and is armed on some passes only belongs
	// to a state machine, whose order of events the source does not give.
	if !syntax.Within(a.fn.Node(), a.cancel.Pos()) || outlivesRound && a.stmt.Parent().Parent() != a.round {
		return false
	}
	for id := range syntax.Mentions(a.info, a.fn, a.cancel) {
		fn := syntax.Function(id)
		aliased := fn != a.fn || id.ParentEdgeKind() == edge.UnaryExpr_X
		switch deferral := a.deferralOf(id); {
		case aliased && (outlivesRound || id.Node().Pos() < a.call.Pos()):
			return false
		case id.ParentEdgeKind() == edge.AssignStmt_Lhs || syntax.IsDiscarded(id):
		case deferral != nil:
			a.deferred = append(a.deferred, deferral)
		case !aliased && a.hasTimer && funcs.mayDrop(id):
		default:
			a.released = append(a.released, id.Node())
		}
	}
	return true
}

// deferralOf returns the defer statement of a's function that holds id, or nil.
func (a *arming) deferralOf(id inspector.Cursor) ast.Node {
	for stmt := range id.Enclosing((*ast.DeferStmt)(nil)) {
		if fn := syntax.Function(stmt); fn == a.fn {
			return stmt.Node()
		}
	}
	return nil
}

func (a *arming) check(pass *analysis.Pass) {
	d := analysis.Diagnostic{Pos: a.call.Pos(), End: a.call.End()}
	effect := "may stay attached to its parent"
	if a.hasTimer {
		effect = "may leave a timer to fire"
	}
	made := "each " + syntax.CalleeName(a.info, a.call) + " here " + effect
	switch {
	case a.cancel == nil:
		if !a.goesRound(nil) {
			return
		}
		d.Message = made + ": its cancel function is discarded on every pass of a loop"
	case a.goesRound(slices.Concat(a.released, a.deferred)):
		d.Message = fmt.Sprintf("%s: %s is not called on every path round the loop", made, a.cancel.Name())
		if len(a.loops) == 0 {
			d.Message += " that calls " + a.fn.Node().(*ast.FuncDecl).Name.Name
		}
	case len(a.deferred) > 0 && !a.scopesGoroutine() && a.inLongLoop() && a.goesRound(a.released):
		d.Message = fmt.Sprintf("%s: %s is deferred, so it does not run while the loop goes on", made, a.cancel.Name())
		d.Related = []analysis.RelatedInformation{{Pos: a.deferred[0].Pos(), Message: "deferred until the function returns"}}
	default:
		return
	}
	d.SuggestedFixes = a.fixes(pass)
	report(pass, "timer-leak", d)
}

// scopesGoroutine reports whether the context is only a goroutine's signal to
// stop. Deferring its cancel function is then the design, not a slip.
func (a *arming) scopesGoroutine() bool {
	if a.ctx == nil {
		return false
	}
	for id := range syntax.Mentions(a.info, a.round, a.ctx) {
		for stmt := range id.Enclosing((*ast.GoStmt)(nil)) {
			if !a.hasTimer && a.round.Contains(stmt) {
				return true
			}
		}
	}
	return false
}

// inLongLoop reports whether a long loop repeats the arming.
func (a *arming) inLongLoop() bool {
	return slices.ContainsFunc(a.loops, func(loop inspector.Cursor) bool {
		return isLongLoop(a.info, loop.Node()) && a.repeats(loop.Node())
	})
}

// repeats reports whether the arming can be reached again without leaving loop.
func (a *arming) repeats(loop ast.Node) bool {
	return a.run(a.after(a.stmt.Node()), search{
		goal:    is(a.stmt.Node()),
		cutNode: func(n ast.Node) bool { return !syntax.Within(loop, n.Pos()) },
	}).reached
}

// goesRound reports whether a path leads from the arming back to it, or to a
// caller's loop, with the context still live, passing none of the given nodes.
func (a *arming) goesRound(releases []ast.Node) bool {
	holdsRelease := func(n ast.Node) bool {
		return slices.ContainsFunc(releases, func(release ast.Node) bool { return syntax.Within(n, release.Pos()) })
	}
	start := a.after(a.stmt.Node())
	start.known = a.guards()
	return a.run(start, search{
		goal: func(n ast.Node) bool {
			return n == a.stmt.Node() || len(a.loops) == 0 && syntax.Is[*ast.ReturnStmt](n) && !holdsRelease(n)
		},
		cutNode: func(n ast.Node) bool {
			return holdsRelease(n) || a.selects[n] == nil && a.awaitsEnd(n)
		},
		cutBlock: func(from, to *cfg.Block) bool {
			switch to.Kind {
			case cfg.KindSelectCaseBody:
				return a.awaitsEnd(to.Stmt.(*ast.CommClause).Comm)
			case cfg.KindRangeLoop, cfg.KindForLoop:
				// An inner loop that hands cancel to its workers is taken to run at least once.
				return !syntax.Within(to.Stmt, a.call.Pos()) && syntax.Contains(to.Stmt, func(n ast.Node) bool {
					_, starts := n.(*ast.GoStmt)
					return starts && holdsRelease(n)
				})
			}
			cond := branchCondition(from)
			return cond != nil && a.provesEnd(cond, to == from.Succs[0])
		},
	}).reached
}

// guards returns what the if statements around the arming establish.
func (a *arming) guards() knowledge {
	var known knowledge
	for c := a.stmt; c != a.round; c = c.Parent() {
		if kind := c.ParentEdgeKind(); kind == edge.IfStmt_Body || kind == edge.IfStmt_Else {
			known = known.with(c.Parent().Node().(*ast.IfStmt).Cond, kind == edge.IfStmt_Body)
		}
	}
	return known
}

// awaitsEnd matches "<-ctx.Done()", after which nothing is left to cancel.
func (a *arming) awaitsEnd(stmt ast.Node) bool {
	return a.isOwn(syntax.ReceivedFrom(stmt), "Done")
}

// isOwn matches a call of the given method on the armed context.
func (a *arming) isOwn(e ast.Expr, method string) bool {
	return a.ctx != nil && syntax.Variable(a.info, syntax.ContextOf(a.info, e, method)) == a.ctx
}

// provesEnd reports whether cond having the given value shows that the context
// has ended: its Err is set, or an error is context.DeadlineExceeded.
func (a *arming) provesEnd(cond ast.Expr, value bool) bool {
	c := parseCondition(cond)
	holds := c.value == value
	switch e := c.expr.(type) {
	case *ast.CallExpr:
		return holds && syntax.Calls(a.info, e, "errors.Is") && a.isDeadlineError(e.Args[len(e.Args)-1])
	case *ast.BinaryExpr:
		if e.Op != token.EQL {
			return false
		}
		if holds {
			return a.isDeadlineError(e.Y)
		}
		return a.isOwn(e.X, "Err") && a.info.Types[e.Y].IsNil()
	}
	return false
}

func (a *arming) isDeadlineError(e ast.Expr) bool {
	v := syntax.Variable(a.info, e)
	return a.hasTimer && v != nil && v.Name() == "DeadlineExceeded" && v.Pkg().Path() == "context"
}
