package prove

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// A Cancellation says where to call a context's cancel function so that every call follows the context's last use.
type Cancellation struct {
	// Call is the text of the call.
	Call string
	// Before holds the jumps that need the call before them.
	Before []ast.Node
	// After is the statement that needs the call after it, or nil.
	After ast.Node
	// Remove holds the deferred calls that the new ones replace.
	Remove []ast.Node
}

// Edits returns the edits that make the calls, and whether each of them adds or removes whole lines.
func (c *Cancellation) Edits(text syntax.Text) (edits []analysis.TextEdit, wholeLines bool) {
	for _, jump := range c.Before {
		edits = append(edits, text.InsertBefore(jump, c.Call))
	}
	for _, stmt := range c.Remove {
		edits = append(edits, text.Remove(stmt))
	}
	touched := slices.Concat(c.Before, c.Remove)
	if c.After != nil {
		edits = append(edits, text.InsertAfter(c.After, c.Call))
		touched = append(touched, c.After)
	}
	return edits, syntax.All(touched, text.OwnsLines)
}

// CancelAfterLastUse plans the calls for a statement "ctx, cancel := context.With...(...)" in a loop. If the
// function is discarded, name is what the caller will call it. If there is no plan, whyNot gives the reason.
func (p *Program) CancelAfterLastUse(arming inspector.Cursor, name string) (plan *Cancellation, whyNot string) {
	assign, ok := arming.Node().(*ast.AssignStmt)
	if !ok || !syntax.InList(arming) {
		return nil, "the context is not made by a statement of its own"
	}
	ctx := syntax.Variable(p.Info, assign.Lhs[0])
	if ctx == nil || syntax.IsBlank(assign.Lhs[0]) || !syntax.Within(assign, ctx.Pos()) {
		return nil, "the context's variable is declared further out, so it may be used after this block"
	}
	if p.Keeper(ctx, arming.Parent()).Valid() {
		return nil, "the context is passed to code that may keep it"
	}
	plan = &Cancellation{Call: CancelCall(p.Info, assign, name)}
	var cancel *types.Var
	if !syntax.IsBlank(assign.Lhs[1]) {
		cancel = syntax.Variable(p.Info, assign.Lhs[1])
		if cancel == nil || !syntax.Within(assign, cancel.Pos()) || !p.findDeferrals(cancel, arming, plan) {
			return nil, "the cancel function is stored or passed on"
		}
	}
	if syntax.HasGoto(arming.Parent().Node()) {
		return nil, "a goto may jump back to a use of the context"
	}

	usesContext := func(c inspector.Cursor) bool { return len(slices.Collect(syntax.Mentions(p.Info, c, ctx))) > 0 }
	span := append([]inspector.Cursor{arming}, syntax.Following(arming)...)
	for len(span) > 1 && !usesContext(span[len(span)-1]) {
		span = span[:len(span)-1]
	}
	for _, exit := range syntax.Exits(span...) {
		if previous, ok := exit.PrevSibling(); ok && cancel != nil && p.isCallOf(previous.Node(), cancel) {
			continue
		}
		if usesContext(exit) || !syntax.InList(exit) || cancel != nil && !isVisible(cancel, exit.Node()) {
			return nil, "a return statement uses the context, or cannot name its cancel function"
		}
		plan.Before = append(plan.Before, exit.Node())
	}
	if last := span[len(span)-1].Node(); !syntax.IsJump(last) {
		plan.After = last
	}
	return plan, ""
}

// CancelCall returns the text of a call of the cancel function that assign receives, under the given name.
func CancelCall(info *types.Info, assign *ast.AssignStmt, name string) string {
	if syntax.Calls(info, assign.Rhs[0], "context.WithCancelCause") {
		return name + "(nil)"
	}
	return name + "()"
}

// findDeferrals adds each "defer cancel()" to the plan. It reports false if cancel is used other than by
// calling it, or if a defer statement does more than call it.
func (p *Program) findDeferrals(cancel *types.Var, arming inspector.Cursor, plan *Cancellation) bool {
	for _, use := range p.Uses(cancel) {
		if syntax.IsDiscarded(use) {
			continue
		}
		if use.ParentEdgeKind() != edge.CallExpr_Fun {
			return false
		}
		call := use.Parent()
		for deferral := range use.Enclosing((*ast.DeferStmt)(nil)) {
			if syntax.Function(deferral) != syntax.Function(arming) {
				continue
			}
			if deferral != call.Parent() || len(call.Node().(*ast.CallExpr).Args) > 0 {
				return false
			}
			plan.Remove = append(plan.Remove, deferral.Node())
		}
	}
	return true
}

func (p *Program) isCallOf(n ast.Node, fn *types.Var) bool {
	if stmt, ok := n.(*ast.ExprStmt); ok {
		call, ok := stmt.X.(*ast.CallExpr)
		return ok && syntax.Variable(p.Info, call.Fun) == fn
	}
	return false
}

// isVisible reports whether v's name means v at n.
func isVisible(v *types.Var, n ast.Node) bool {
	_, found := v.Pkg().Scope().Innermost(n.Pos()).LookupParent(v.Name(), n.Pos())
	return found == v
}
