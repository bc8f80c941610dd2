package lint

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/cfg"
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
			s.comms, s.fallback = cases(s.stmt)
			loops := enclosingLoops(c)
			if len(loops) == 0 || len(s.comms) == 0 {
				continue
			}
			s.loop, s.flow = loops[0], flowAround(pass, c)
			if s.flow != nil && !yield(s) {
				return
			}
		}
	}
}

// isEntry matches the node of the graph at which the select begins.
func (s *loopSelect) isEntry(n ast.Node) bool { return n == s.comms[0].Comm }

func (s *loopSelect) outsideLoop(n ast.Node) bool { return !within(s.loop.Node(), n.Pos()) }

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
					Message: "this select may spin once " + types.ExprString(receivedFrom(clause.Comm)) +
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
			if isReturn(n) || s.outsideLoop(n) {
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
	return contains(s.loop.Node(), func(n ast.Node) bool {
		send, ok := n.(*ast.SendStmt)
		return ok && contains(s.loop.Node(), func(n ast.Node) bool {
			channel := receivedFrom(n)
			return channel != nil && types.ExprString(channel) == types.ExprString(send.Chan)
		})
	})
}

// works reports whether running n may wait, or change anything.
func (s *loopSelect) works(n ast.Node) bool {
	attempt := false // n is a communication that is tried, and may not take place
	if sel := s.selects[n]; sel != nil {
		_, fallback := cases(sel)
		if attempt = fallback != nil; !attempt {
			return true
		}
	}
	return contains(n, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			return !s.onlyLooks(n)
		case *ast.UnaryExpr:
			return n.Op == token.ARROW && !attempt
		case *ast.AssignStmt, *ast.SendStmt, *ast.IncDecStmt:
			return !attempt
		}
		return false
	})
}

// onlyLooks matches the calls with which a spinning loop passes its time.
func (s *loopSelect) onlyLooks(call *ast.CallExpr) bool {
	name := calleeName(s.info, call)
	return s.info.Types[call.Fun].IsType() ||
		strings.Contains(name, "sync/atomic.") && strings.Contains(name, ".Load") ||
		calls(s.info, call, "runtime.Gosched", "(context.Context).Done", "(context.Context).Err",
			"time.Now", "time.Since", "time.Until", "time.After", "(time.Time).Before", "(time.Time).After")
}
