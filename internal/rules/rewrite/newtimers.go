package rewrite

import (
	"go/ast"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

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
	stops := e.source.callsOf("(*time.Timer).Stop", "(*time.Timer).Reset", "(*time.Ticker).Stop")
	if slices.ContainsFunc(stops, e.actsOnStopResult) || slices.ContainsFunc(stops, e.takesTickAfterStop) {
		return false
	}
	path := filepath.Join(filepath.Dir(home.path), "godebug.go")
	if _, err := e.source.readFile(path); err == nil {
		return false
	}
	e.change.edits = append(e.change.edits, edit{file: &file{path: path}, text: newTimers})
	return true
}

// actsOnStopResult reports whether the result of Stop or Reset decides more than whether to empty the channel.
// With the new timers, it is true for one that has fired unnoticed.
func (e *editor) actsOnStopResult(call inspector.Cursor) bool {
	if syntax.Is[*ast.ExprStmt](call.Parent().Node()) || !syntax.RunsNow(call) || syntax.IsDiscarded(call) {
		return false
	}
	timer := e.Follow(find(call, syntax.Receiver(call.Node().(*ast.CallExpr))))
	hasNoChannel := func(source inspector.Cursor) bool { return syntax.Calls(e.Info, source.Node(), "time.AfterFunc") }
	if !timer.Open && syntax.All(timer.Sources, hasNoChannel) {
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
	if !syntax.Statement(call).Valid() || !syntax.RunsNow(call) || syntax.Calls(e.Info, stop, "(*time.Timer).Reset") {
		return false
	}
	restarts := func(other *ast.CallExpr) bool {
		return syntax.Calls(e.Info, other, "(*time.Timer).Reset", "(*time.Ticker).Reset") &&
			sameText(syntax.Receiver(other), syntax.Receiver(stop))
	}
	isChannel := func(x *ast.SelectorExpr) bool { return x.Sel.Name == "C" && sameText(x.X, syntax.Receiver(stop)) }
	for _, stmt := range syntax.Following(syntax.Statement(call)) {
		if syntax.Contains(stmt.Node(), restarts) {
			return false
		}
		// With no tick left, a receive that can block would wait for ever.
		choice, isSelect := stmt.Node().(*ast.SelectStmt)
		isDrain := isSelect && onlyDrains(choice)
		if syntax.Contains(stmt.Node(), isChannel) && !isDrain {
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
