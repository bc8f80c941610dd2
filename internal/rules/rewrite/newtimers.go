package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/schedtax/schedtax/internal/syntax"
)

// This file switches a program to the timers of Go 1.23.

const newTimers = `//go:build go1.23

// Use the timers of Go 1.23, which cost nothing while no goroutine waits for them.
// Without this line, the go version in go.mod selects the older ones.
//go:debug asynctimerchan=0

package main
`

// useNewTimers declines a program that chooses its timers itself, or that could tell the new ones from the old.
// Their channels have no length or capacity, and Stop and Reset take back a tick that has not been received.
func (e *editor) useNewTimers(main inspector.Cursor) bool {
	home := e.fileAt(main.Node().Pos())
	if home.pkg.Module == nil || !e.source.hasOldTimers() || strings.Contains(e.source.godebug(), timerSetting) {
		return false
	}
	for _, call := range e.source.callsOf("len", "cap") {
		if mayBeTimerChannel(e.Info.TypeOf(call.Node().(*ast.CallExpr).Args[0])) {
			return false
		}
	}
	if e.mayMissTick() {
		return false
	}
	path := filepath.Join(filepath.Dir(home.path), "godebug.go")
	if _, err := e.source.readFile(path); err == nil {
		return false
	}
	e.change.edits = append(e.change.edits, edit{file: &file{path: path}, text: newTimers})
	return true
}

// stoppers are the methods that take back a tick under the new timers.
var stoppers = []string{"(*time.Timer).Stop", "(*time.Timer).Reset", "(*time.Ticker).Stop", "(*time.Ticker).Reset"}

// mayMissTick reports whether the program could notice that a tick has been taken back.
func (e *editor) mayMissTick() bool {
	stops := e.source.callsOf(stoppers...)
	peeks := false
	for _, root := range e.source.own {
		for c := range root.Preorder((*ast.CallExpr)(nil), (*ast.SelectStmt)(nil)) {
			if choice, ok := c.Node().(*ast.SelectStmt); ok {
				peeks = peeks || e.peeksAtTimer(choice)
			} else if e.mayStopThroughInterface(c.Node().(*ast.CallExpr)) {
				stops = append(stops, c)
			}
		}
	}
	if e.source.mayCallUnseen(stoppers...) || len(stops) > 0 && peeks {
		return true
	}
	return slices.ContainsFunc(stops, func(call inspector.Cursor) bool {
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
		return syntax.RunsNow(call) && e.takesTickAfterStop(call)
	})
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

// takesTickAfterStop reports whether a timer or a ticker is stopped, and a tick that was due is then put to use.
// The new timers have dropped that tick.
func (e *editor) takesTickAfterStop(call inspector.Cursor) bool {
	stop := call.Node().(*ast.CallExpr)
	if !syntax.Statement(call).Valid() {
		return false
	}
	restarts := func(other *ast.CallExpr) bool {
		return e.isReset(other) && sameText(syntax.Receiver(other), syntax.Receiver(stop))
	}
	takesTick := func(receive *ast.UnaryExpr) bool {
		if receive.Op != token.ARROW {
			return false
		}
		if field, ok := receive.X.(*ast.SelectorExpr); ok && field.Sel.Name == "C" {
			return sameText(field.X, syntax.Receiver(stop))
		}
		// Any other variable of this type may be a copy of the channel.
		return e.variable(receive.X) != nil && mayBeTimerChannel(e.Info.TypeOf(receive.X))
	}
	for _, stmt := range syntax.Following(syntax.Statement(call)) {
		if syntax.Contains(stmt.Node(), restarts) {
			return false
		}
		// With no tick left, a receive that can block would wait for ever.
		choice, isSelect := stmt.Node().(*ast.SelectStmt)
		isDrain := isSelect && onlyDrains(choice)
		if syntax.Contains(stmt.Node(), takesTick) && !isDrain {
			return true
		}
	}
	return false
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
