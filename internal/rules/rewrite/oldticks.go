package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/syntax"
)

// This file finds the code that could tell the timers of Go 1.23 from the older ones.

// CheckNewTimers returns an error if the source shows that the program could behave differently with the new timers.
// That holds whether a variable or a patch turns them on.
func (s *Source) CheckNewTimers() error {
	return s.newEditor(rewrite{}, report.Finding{}).ignoresKindOfTimer()
}

// stoppers are the methods that take back a tick under the new timers.
var stoppers = []string{"(*time.Timer).Stop", "(*time.Timer).Reset", "(*time.Ticker).Stop", "(*time.Ticker).Reset"}

// ignoresKindOfTimer returns an error if the program could tell the new timers from the old.
// Their channels have no length or capacity, and Stop and Reset take back a tick that has not been received.
func (e *editor) ignoresKindOfTimer() error {
	for _, call := range e.source.callsOf("len", "cap") {
		if mayBeTimerChannel(e.Info.TypeOf(call.Node().(*ast.CallExpr).Args[0])) {
			return fmt.Errorf("%s may measure a timer's channel, which would always give zero", e.describe(call.Node()))
		}
	}
	for _, root := range e.source.own {
		for _, conversion := range e.InterfaceConversions(root) {
			if mayBeTimerChannel(conversion.From) {
				return fmt.Errorf("%s may pass a timer's channel to reflection or generic code, "+
					"where its use cannot be followed", e.describe(conversion.At))
			}
		}
	}
	if e.source.mayCallUnseen(stoppers...) {
		return errors.New("a timer may be stopped through a function value or in a file for another system, " +
			"by code that expects to receive the tick that was due")
	}
	stops := e.source.callsOf(stoppers...)
	var peek *ast.SelectStmt
	for _, root := range e.source.own {
		for c := range root.Preorder((*ast.CallExpr)(nil), (*ast.SelectStmt)(nil)) {
			switch n := c.Node().(type) {
			case *ast.SelectStmt:
				if e.peeksAtTimer(n) {
					peek = n
				}
			case *ast.CallExpr:
				if e.mayStopThroughInterface(n) {
					stops = append(stops, c)
				}
			}
		}
	}
	if len(stops) > 0 && peek != nil {
		return fmt.Errorf("%s may look for a tick that Stop or Reset would take back", e.describe(peek))
	}
	if i := slices.IndexFunc(stops, e.mayMissTick); i >= 0 {
		return fmt.Errorf("%s would take back a tick that the program may expect", e.describe(stops[i].Node()))
	}
	return nil
}

// mayMissTick reports whether the program could notice that a call of Stop or Reset has taken back a tick.
func (e *editor) mayMissTick(call inspector.Cursor) bool {
	timer := e.Follow(find(call, syntax.Receiver(call.Node().(*ast.CallExpr))))
	hasNoChannel := func(source inspector.Cursor) bool { return syntax.Calls(e.Info, source.Node(), "time.AfterFunc") }
	if !timer.Open && syntax.All(timer.Sources, hasNoChannel) {
		return false
	}
	if actsOnStopResult(call) {
		return true
	}
	if e.isReset(call.Node().(*ast.CallExpr)) {
		return !followsReceive(call)
	}
	return e.takesTickAfter(call, timer, map[inspector.Cursor]bool{})
}

func (e *editor) isReset(call *ast.CallExpr) bool {
	return strings.HasSuffix(syntax.CalleeName(e.Info, call), ").Reset")
}

// followsReceive reports whether a call of Reset comes after a receive from the same timer: in the case that
// received, or straight after a statement that does. Otherwise an old tick may end the next wait early.
func followsReceive(call inspector.Cursor) bool {
	timer := syntax.Receiver(call.Node().(*ast.CallExpr))
	receives := func(stmt ast.Stmt) bool {
		channel, ok := syntax.ReceivedFrom(stmt).(*ast.SelectorExpr)
		return ok && sameText(channel.X, timer)
	}
	for clause := range call.Enclosing((*ast.CommClause)(nil)) {
		if receives(clause.Node().(*ast.CommClause).Comm) {
			return true
		}
	}
	if !syntax.Statement(call).Valid() {
		return false
	}
	before, ok := syntax.Statement(call).PrevSibling()
	if !ok {
		return false
	}
	// The drain may stand under "if !t.Stop()".
	if check, isIf := before.Node().(*ast.IfStmt); isIf && len(check.Body.List) == 1 {
		before = find(before, check.Body.List[0])
	}
	drain, isStmt := before.Node().(ast.Stmt)
	return isStmt && onlyDrains(drain) && syntax.Contains(drain, receives)
}

// mayStopThroughInterface matches a call of an interface's method that has the form of a timer's Stop or Reset.
func (e *editor) mayStopThroughInterface(call *ast.CallExpr) bool {
	method, ok := typeutil.Callee(e.Info, call).(*types.Func)
	if !ok || method.Name() != "Stop" && method.Name() != "Reset" {
		return false
	}
	receiver := method.Signature().Recv()
	return receiver != nil && types.IsInterface(receiver.Type()) && e.Info.TypeOf(call) == types.Typ[types.Bool]
}

// peeksAtTimer matches a select that acts on whether a tick is already there.
func (e *editor) peeksAtTimer(choice *ast.SelectStmt) bool {
	comms, fallback := syntax.Cases(choice)
	return fallback != nil && !onlyDrains(choice) && slices.ContainsFunc(comms, func(clause *ast.CommClause) bool {
		channel := syntax.ReceivedFrom(clause.Comm)
		return channel != nil && mayBeTimerChannel(e.Info.TypeOf(channel))
	})
}

// actsOnStopResult reports whether the result of Stop or Reset decides more than whether to empty the channel.
// With the new timers, it is true for one that has fired unnoticed.
func actsOnStopResult(call inspector.Cursor) bool {
	if syntax.Is[*ast.ExprStmt](call.Parent().Node()) || !syntax.RunsNow(call) || syntax.IsDiscarded(call) {
		return false
	}
	for outer := range call.Enclosing((*ast.IfStmt)(nil)) {
		if test := outer.Node().(*ast.IfStmt); syntax.Within(test.Cond, call.Node().Pos()) {
			return test.Else != nil || !syntax.All(test.Body.List, onlyDrains)
		}
	}
	return true
}

// takesTickAfter reports whether a tick is put to use after a call that stops its timer, in the rest
// of the function or in its callers. The new timers have dropped that tick.
func (e *editor) takesTickAfter(call inspector.Cursor, timer prove.Value, seen map[inspector.Cursor]bool) bool {
	fn := syntax.Function(call)
	if !fn.Valid() || seen[call] {
		return false
	}
	seen[call] = true
	// A deferred call runs when its function is done, so only the callers come after it.
	if call.ParentEdgeKind() != edge.DeferStmt_Call {
		for _, stmt := range restOfFunction(call) {
			if e.takesTick(stmt, timer, map[inspector.Cursor]bool{}) {
				return true
			}
			if e.restarts(stmt, timer) {
				return false
			}
		}
	}
	isLocal := func(holder inspector.Cursor) bool { return syntax.Body(fn).Contains(holder) }
	if !timer.Open && len(timer.Functions) == 0 && syntax.All(timer.Holders, isLocal) {
		return false
	}
	callers, _ := e.Callers(fn)
	return slices.ContainsFunc(callers, func(caller inspector.Cursor) bool {
		return e.takesTickAfter(caller, timer, seen)
	})
}

// restOfFunction returns the statements that follow c in its own block, and in each block around that.
func restOfFunction(c inspector.Cursor) []inspector.Cursor {
	var rest []inspector.Cursor
	fn := syntax.Function(c)
	// A break, continue or goto may lead past a return.
	jumps := func(stmt inspector.Cursor) bool {
		return syntax.Contains(stmt.Node(), func(*ast.BranchStmt) bool { return true })
	}
	for stmt := syntax.Statement(c); stmt.Valid() && fn.Contains(stmt); stmt = syntax.Statement(stmt.Parent()) {
		for _, next := range syntax.Following(stmt) {
			rest = append(rest, next)
			if syntax.Is[*ast.ReturnStmt](next.Node()) && !jumps(stmt) && !slices.ContainsFunc(rest, jumps) {
				return rest
			}
		}
	}
	return rest
}

// restarts reports whether a statement resets the timer, so that a later wait is for a new tick.
func (e *editor) restarts(stmt inspector.Cursor, timer prove.Value) bool {
	return syntax.Contains(stmt.Node(), func(call *ast.CallExpr) bool {
		return e.isReset(call) && isUseOf(timer, syntax.Receiver(call))
	})
}

// takesTick reports whether code, or a function that it calls, may wait for a tick of the timer or act on one.
func (e *editor) takesTick(code inspector.Cursor, timer prove.Value, entered map[inspector.Cursor]bool) bool {
	if choice, ok := code.Node().(*ast.SelectStmt); ok && onlyDrains(choice) {
		return false
	}
	for c := range code.Preorder() {
		switch n := c.Node().(type) {
		case *ast.UnaryExpr:
			if n.Op == token.ARROW && e.mayBeChannelOf(timer, n.X) {
				return true
			}
		case *ast.RangeStmt:
			if e.mayBeChannelOf(timer, n.X) {
				return true
			}
		case *ast.CallExpr:
			callee := e.Callee(c)
			if !callee.Valid() || entered[callee] {
				continue
			}
			entered[callee] = true
			if e.takesTick(callee, timer, entered) {
				return true
			}
		}
	}
	return false
}

// mayBeChannelOf reports whether x may be the channel of the timer.
func (e *editor) mayBeChannelOf(timer prove.Value, x ast.Expr) bool {
	x = ast.Unparen(x)
	if !mayBeTimerChannel(e.Info.TypeOf(x)) || syntax.Calls(e.Info, x, "time.After", "time.Tick") {
		return false
	}
	if field, ok := x.(*ast.SelectorExpr); ok && e.Info.Uses[field.Sel].Pkg().Path() == "time" {
		return timer.Open || isUseOf(timer, field.X)
	}
	// Any other channel of this type may be a copy.
	return true
}

func isUseOf(value prove.Value, x ast.Expr) bool {
	return slices.ContainsFunc(value.Uses, func(use inspector.Cursor) bool { return use.Node() == x })
}

// onlyDrains matches a receive whose value is thrown away, alone or in a select with an empty default case.
func onlyDrains(stmt ast.Stmt) bool {
	if choice, ok := stmt.(*ast.SelectStmt); ok {
		_, fallback := syntax.Cases(choice)
		return fallback != nil && syntax.All(choice.Body.List, func(clause ast.Stmt) bool {
			comm := clause.(*ast.CommClause)
			return len(comm.Body) == 0 && (comm.Comm == nil || onlyDrains(comm.Comm))
		})
	}
	return syntax.Is[*ast.ExprStmt](stmt) && syntax.ReceivedFrom(stmt) != nil
}

// mayBeTimerChannel reports whether a value of type t may be a timer's channel, which generic code can only receive from.
func mayBeTimerChannel(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	if !ok {
		return false
	}
	_, isGeneric := channel.Elem().(*types.TypeParam)
	return syntax.TypeName(channel.Elem()) == "time.Time" || isGeneric && channel.Dir() == types.RecvOnly
}
