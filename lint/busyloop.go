package lint

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/cfg"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// A loopSelect is a select with at least one communication, inside a loop.
type loopSelect struct {
	*flow
	stmt     *ast.SelectStmt
	loop     inspector.Cursor
	comms    []*ast.CommClause
	fallback *ast.CommClause
}

func loopSelects(pass *analysis.Pass) iter.Seq[*loopSelect] {
	return func(yield func(*loopSelect) bool) {
		for c := range root(pass).Preorder((*ast.SelectStmt)(nil)) {
			s := &loopSelect{stmt: c.Node().(*ast.SelectStmt)}
			s.comms, s.fallback = syntax.Cases(s.stmt)
			loops := syntax.Loops(c)
			if len(loops) == 0 || len(s.comms) == 0 {
				continue
			}
			s.loop = loops[0]
			s.flow = flowAround(pass, c)
			if s.flow != nil && !yield(s) {
				return
			}
		}
	}
}

// isEntry matches the node of the graph at which the select begins.
func (s *loopSelect) isEntry(n ast.Node) bool { return n == s.comms[0].Comm }

func (s *loopSelect) outsideLoop(n ast.Node) bool { return !syntax.Within(s.loop.Node(), n.Pos()) }

func runBusyLoop(pass *analysis.Pass) (any, error) {
	channels := &channelIndex{pass: pass}
	spinning := map[inspector.Cursor]bool{}
	for s := range loopSelects(pass) {
		if s.fallback != nil && !spinning[s.loop] && s.spinsOnDefault() {
			spinning[s.loop] = true
			report(pass, "busy-loop", analysis.Diagnostic{
				Pos:     s.stmt.Pos(),
				Message: "this select may spin: when no channel is ready, its default goes round the loop without waiting or working",
				Related: []analysis.RelatedInformation{{Pos: s.fallback.Pos(), Message: "without this default, the select would wait"}},
			})
		}
		for _, clause := range s.comms {
			if s.spinsOnceClosed(clause, channels) {
				report(pass, "busy-loop", analysis.Diagnostic{
					Pos: s.stmt.Pos(),
					Message: "this select may spin once " + types.ExprString(syntax.ReceivedFrom(clause.Comm)) +
						" is closed: its case is then always ready, and never leaves the loop",
					Related: []analysis.RelatedInformation{{Pos: clause.Pos(), Message: closedAdvice(clause)}},
				})
			}
		}
	}
	return nil, nil
}

// spinsOnDefault reports whether the default case leads back to the select, and
// no path from it waits or works before it gets there or leaves the loop.
func (s *loopSelect) spinsOnDefault() bool {
	working := s.feedsItself()
	for _, clause := range s.comms {
		working = working || s.works(clause.Comm)
	}
	// The graph puts the default in the block that follows the last case.
	result := s.run(s.startOf(cfg.KindSelectAfterCase, s.comms[len(s.comms)-1]), search{
		goal: s.isEntry,
		cutNode: func(n ast.Node) bool {
			if syntax.Is[*ast.ReturnStmt](n) || s.outsideLoop(n) {
				return true
			}
			working = working || s.works(n)
			return false
		},
		cutBlock: func(_, to *cfg.Block) bool {
			working = working || to.Kind == cfg.KindRangeLoop && !s.outsideLoop(to.Stmt)
			return to.Kind == cfg.KindSelectCaseBody || s.outsideLoop(to.Stmt)
		},
	})
	return result.reached && !working
}

// feedsItself reports whether the loop both sends on a channel and receives from
// it, as one that drops the oldest item does. One or the other is always ready.
func (s *loopSelect) feedsItself() bool {
	return syntax.Contains(s.loop.Node(), func(n ast.Node) bool {
		send, ok := n.(*ast.SendStmt)
		return ok && syntax.Contains(s.loop.Node(), func(n ast.Node) bool {
			channel := syntax.ReceivedFrom(n)
			return channel != nil && types.ExprString(channel) == types.ExprString(send.Chan)
		})
	})
}

// works reports whether running n may wait, or change anything.
func (s *loopSelect) works(n ast.Node) bool {
	attempt := false // n is a communication that is tried, and may not take place
	if sel := s.selects[n]; sel != nil {
		_, fallback := syntax.Cases(sel)
		attempt = fallback != nil
		if !attempt {
			return true
		}
	}
	return syntax.Contains(n, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			return !prove.OnlyLooks(s.info, n) && !syntax.Calls(s.info, n, "time.After")
		case *ast.UnaryExpr:
			return n.Op == token.ARROW && !attempt
		case *ast.AssignStmt, *ast.SendStmt, *ast.IncDecStmt:
			return !attempt
		}
		return false
	})
}
