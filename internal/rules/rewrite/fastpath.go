package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"time"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// tryChannelFirst gives every select on a busy channel a fast path.
//
//	select {                         select {
//	case <-stop: return              case <-stop: return
//	case q <- v: ...         =>      default:
//	}                                }
//	                                 select {
//	                                 case q <- v: ...
//	                                 default:
//	                                     select { the original }
//	                                 }
//
// A select of several cases locks all its channels, and every goroutine shares the one that stops them. A select
// of one case and a default does not. Each choice made here is one that the original could make. The stop
// cases come first, so a busy channel cannot starve them, and they leave, so they cannot starve the channel.
var tryChannelFirst = rewrite{
	name:    "try-channel-first",
	summary: "try the channel alone before the full select",
	at: func(e *editor, c inspector.Cursor) error {
		channel := e.channelAt(c)
		if !channel.Valid() {
			return errNoMatch
		}
		declined := errNoMatch
		for _, use := range e.Follow(channel).Uses {
			at, sel := selectAround(use)
			if sel == nil || e.source.fileAt(sel.Pos()) == nil {
				continue
			}
			if err := e.addFastPath(at, use); err != nil {
				declined = err
			}
		}
		if len(e.change.edits) == 0 {
			return declined
		}
		return nil
	},
}

// tryBeforeTimer sets a timeout only when the select would block.
//
//	select {                                 select {
//	case v := <-in: ...              =>      case v := <-in: ...
//	case <-time.After(limit): ...            default:
//	}                                            select { the original }
//	                                         }
//
// The limit is a constant of a millisecond or more, so the timeout is never ready when the select begins.
// A limit that is worked out, such as the time until a deadline, can be, and would then be ignored.
var tryBeforeTimer = rewrite{
	name:    "try-before-timer",
	summary: "set the timeout only when the channel is not ready",
	at: func(e *editor, c inspector.Cursor) error {
		at, sel := selectAt(c)
		if sel == nil {
			return errNoMatch
		}
		comms, _ := syntax.Cases(sel)
		busy := slices.IndexFunc(comms, func(clause *ast.CommClause) bool {
			return !e.isTimeout(clause) && !e.isStop(clause)
		})
		if busy < 0 || !slices.ContainsFunc(comms, e.isTimeout) {
			return errNoMatch
		}
		return e.addFastPath(at, find(at, operands(comms[busy])[0]))
	},
}

// selectAround returns the select in one of whose cases the channel x is sent on or received from.
func selectAround(x inspector.Cursor) (inspector.Cursor, *ast.SelectStmt) {
	for outer := range x.Enclosing() {
		if outer.ParentEdgeKind() == edge.CommClause_Comm &&
			operands(outer.Parent().Node().(*ast.CommClause))[0] == x.Node() {
			return selectAt(outer.Parent())
		}
	}
	return x, nil
}

func (e *editor) isTimeout(clause *ast.CommClause) bool {
	return e.call(syntax.ReceivedFrom(clause.Comm), "time.After") != nil
}

// isStop matches a case that receives a signal and then leaves.
func (e *editor) isStop(clause *ast.CommClause) bool {
	if !syntax.Is[*ast.ExprStmt](clause.Comm) || !e.leaves(clause.Body) {
		return false
	}
	channel, ok := e.Info.TypeOf(syntax.ReceivedFrom(clause.Comm)).Underlying().(*types.Chan)
	return ok && isSignal(channel)
}

// addFastPath tries the case on the given channel before the select at c. It makes no edit if it fails.
func (e *editor) addFastPath(c, channel inspector.Cursor) error {
	comms, fallback := syntax.Cases(c.Node().(*ast.SelectStmt))
	if fallback != nil || len(comms) < 2 || !syntax.InList(c) {
		return errNoMatch
	}
	if outer, ok := c.Parent().Node().(*ast.CommClause); ok && outer.Comm == nil {
		return errors.New("the select already has a fast path")
	}
	var busy *ast.CommClause
	var stops []*ast.CommClause
	for _, clause := range comms {
		evaluated := operands(clause)
		switch {
		case syntax.Within(clause.Comm, channel.Node().Pos()):
			busy = clause
		case e.isTimeout(clause):
			limit, _ := e.integer(evaluated[0].(*ast.CallExpr).Args[0])
			if limit < int64(time.Millisecond) {
				return errors.New("the timeout is not a constant of a millisecond or more, so it may be due at once")
			}
			continue
		case e.isStop(clause) && !breaksSelect(c, clause):
			stops = append(stops, clause)
		default:
			return fmt.Errorf("trying one channel first could starve the select's case on %s", e.describe(evaluated[0]))
		}
		for _, x := range evaluated {
			if !e.Effects(nil, find(c, x)).Only(0) {
				return fmt.Errorf("%s would be evaluated twice", e.describe(x))
			}
		}
	}
	if e.carriesSignals(channel) && !slices.ContainsFunc(comms, e.isTimeout) {
		return errors.New("the channel carries signals, not items")
	}
	if !canCopy(e, append(stops, busy)...) {
		return errors.New("the select's cases are too long to write twice")
	}
	fast := e.operandChecks(c, append(stops, busy))
	fast += "// Try each channel alone first, which costs much less than the full select.\n"
	for _, stop := range stops {
		fast += fmt.Sprintf("select {\n%s\ndefault:\n}\n", e.text(stop))
	}
	e.insert(c.Node().Pos(), "%sselect {\n%s\ndefault:\n", fast, e.text(busy))
	e.insertAfter(c.Node(), "}")
	return nil
}

// operandChecks returns statements that evaluate those operands of the cases which may panic. A select evaluates
// them all before it chooses, but the fast path may leave after it has tried only the first of the cases.
func (e *editor) operandChecks(sel inspector.Cursor, cases []*ast.CommClause) string {
	checks := ""
	for _, clause := range cases[1:] {
		for _, x := range operands(clause) {
			if e.Effects(nil, find(sel, x)).Panic() != nil {
				checks += fmt.Sprintf("_ = %s // panics if the full select would\n", e.text(x))
			}
		}
	}
	return checks
}

// breaksSelect reports whether a break in the clause ends the select.
func breaksSelect(sel inspector.Cursor, clause *ast.CommClause) bool {
	return slices.ContainsFunc(syntax.Exits(find(sel, clause)), func(jump inspector.Cursor) bool {
		return syntax.JumpTarget(jump) == sel
	})
}
