package lint

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/cfg"

	"github.com/schedtax/schedtax/internal/syntax"
)

// spinsOnceClosed reports whether the source expects clause's channel to be
// closed, and every path from the clause then leads straight back to the select.
func (s *loopSelect) spinsOnceClosed(clause *ast.CommClause, channels *channelIndex) bool {
	channel := syntax.ReceivedFrom(clause.Comm)
	if channel == nil {
		return false
	}
	source := channel
	start := s.startOf(cfg.KindSelectCaseBody, clause)
	if ok := okResult(clause.Comm); ok != nil {
		start.known = start.known.with(ok, false)
	}
	if ctx := syntax.ContextOf(s.info, channel, "Done"); ctx != nil {
		source = ctx
	} else if start.known == nil && !channels.closedDuring(syntax.Variable(s.info, channel), s) {
		return false
	}
	v := syntax.Variable(s.info, source)
	if v == nil || s.mayReplace(source) {
		return false
	}
	// Any call might put a fresh channel in a field or a global.
	_, plain := source.(*ast.Ident)
	shared := !plain || v.Parent() == v.Pkg().Scope()
	return s.run(start, search{
		goal:    s.isEntry,
		cutNode: func(n ast.Node) bool { return s.outsideLoop(n) || s.mayPause(n, shared) },
		cutBlock: func(_, to *cfg.Block) bool {
			return to.Stmt == s.loop.Node() && (to.Kind == cfg.KindForDone || to.Kind == cfg.KindRangeDone)
		},
	}).alwaysReached()
}

// okResult returns ok in "v, ok := <-ch", or nil.
func okResult(comm ast.Stmt) ast.Expr {
	if assign, isAssign := comm.(*ast.AssignStmt); isAssign && len(assign.Lhs) == 2 && !syntax.IsBlank(assign.Lhs[1]) {
		return assign.Lhs[1]
	}
	return nil
}

// mayReplace reports whether a later pass may find another value in e: some
// part of it is declared or assigned in the loop, or assigned in a closure.
func (s *loopSelect) mayReplace(e ast.Expr) bool {
	outermost := s.fn
	for fn := range s.fn.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		outermost = fn
	}
	return syntax.Contains(e, func(n ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if !ok {
			_, isSelector := n.(*ast.SelectorExpr)
			return !isSelector
		}
		obj := s.info.Uses[id]
		if obj == nil || syntax.Within(s.loop.Node(), obj.Pos()) {
			return true
		}
		for use := range syntax.Mentions(s.info, outermost, obj) {
			fn := syntax.Function(use)
			kind := syntax.WholeOperand(use).ParentEdgeKind()
			elsewhere := s.loop.Contains(use) || fn != s.fn && !syntax.Within(fn.Node(), obj.Pos())
			if kind == edge.AssignStmt_Lhs && elsewhere || syntax.IsAddressed(use) {
				return true
			}
		}
		return false
	})
}

var (
	// pausing matches the names of calls that wait or never return, also through
	// an interface, where the graph cannot know.
	pausing = regexp.MustCompile(`(?i)sleep|wait|backoff|fatal|panic|exit|fail|skip`)
	// printing matches the functions that are known to leave the program's channels alone.
	printing = regexp.MustCompile(`^(\(\*)?(fmt|log|log/slog)\.|^print(ln)?$|^\(context\.Context\)\.Err$`)
)

// mayPause reports whether n may wait or end the goroutine. With strict set,
// every call that does more than print is taken to.
func (s *loopSelect) mayPause(n ast.Node, strict bool) bool {
	return syntax.Contains(n, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SendStmt:
			return true
		case *ast.UnaryExpr:
			return n.Op == token.ARROW
		case *ast.CallExpr:
			return pausing.MatchString(types.ExprString(n.Fun)) ||
				strict && !printing.MatchString(syntax.CalleeName(s.info, n))
		}
		return false
	})
}

func closedAdvice(clause *ast.CommClause) string {
	for _, stmt := range clause.Body {
		if syntax.Contains(stmt, isBareBreak) {
			return "a plain break in this case leaves only the select; return, or break to a label"
		}
	}
	return "leave the loop in this case, or select on a variable and set it to nil"
}

func isBareBreak(n ast.Node) bool {
	branch, ok := n.(*ast.BranchStmt)
	return ok && branch.Tok == token.BREAK && branch.Label == nil
}

// A channelIndex finds the uses of the package's channel variables.
type channelIndex struct {
	pass *analysis.Pass
	uses map[types.Object][]inspector.Cursor
}

func (x *channelIndex) usesOf(channel types.Object) []inspector.Cursor {
	if x.uses == nil {
		x.uses = map[types.Object][]inspector.Cursor{}
		for id := range root(x.pass).Preorder((*ast.Ident)(nil)) {
			if v, ok := x.pass.TypesInfo.Uses[id.Node().(*ast.Ident)].(*types.Var); ok {
				if _, isChannel := v.Type().Underlying().(*types.Chan); isChannel {
					x.uses[v.Origin()] = append(x.uses[v.Origin()], syntax.WholeOperand(id))
				}
			}
		}
	}
	return x.uses[channel]
}

// closedDuring reports whether the package closes channel while s's loop runs:
// either closing is all that ever happens to it, or it is a local variable that
// another goroutine closes.
func (x *channelIndex) closedDuring(channel *types.Var, s *loopSelect) bool {
	if channel == nil || channel.Exported() {
		return false
	}
	var closes []inspector.Cursor
	made, signalOnly := 0, true
	for _, use := range x.usesOf(channel) {
		switch kind := use.ParentEdgeKind(); {
		case syntax.Calls(s.info, use.Parent().Node(), "close"):
			closes = append(closes, use)
		case kind == edge.AssignStmt_Lhs || kind == edge.KeyValueExpr_Key:
			made++
		case kind != edge.UnaryExpr_X || syntax.IsAddressed(use):
			signalOnly = false
		}
	}
	local := syntax.Within(s.fn.Node(), channel.Pos())
	return made <= 1 && slices.ContainsFunc(closes, func(closing inspector.Cursor) bool {
		fn := syntax.Function(closing)
		if fn == s.fn {
			return false
		}
		return signalOnly || local && fn.Parent().ParentEdgeKind() == edge.GoStmt_Call
	})
}
