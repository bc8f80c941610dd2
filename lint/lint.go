// Package lint holds the static checks of schedtax, as analyzers for any
// go/analysis driver.
//
// The checks see only source, so they say what may happen and quote no cost.
// They keep quiet when unsure. A diagnostic's Category is the name of the
// schedtax rule, and a comment on its line or the line above silences it:
//
//	//schedtax:accept RULE reason
package lint

import (
	"go/ast"
	"go/token"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/analysis/passes/inspect"

	"github.com/schedtax/schedtax/internal/source"
)

// TimerLeak checks for the rule timer-leak: a context made on each pass of a
// loop whose cancel function is not called before the next pass, or is only
// deferred while a long loop goes on. It suggests a fix only when it can prove
// that nothing uses the context after the added call.
var TimerLeak = &analysis.Analyzer{
	Name:     "timerleak",
	Doc:      "report contexts that are not canceled on every path round a loop",
	Requires: []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer, borrowAnalyzer},
	Run:      runTimerLeak,
}

// BusyLoop checks for the rule busy-loop: a select in a loop that spins on an
// empty default case or on a closed channel.
var BusyLoop = &analysis.Analyzer{
	Name:     "busyloop",
	Doc:      "report selects that spin on an empty default or a closed channel",
	Requires: []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer},
	Run:      runBusyLoop,
}

// TimerChurn checks for the rule timer-churn: time.After on each pass of a
// receive loop. That costs only when the loop is hot, which source does not
// show, so drivers should leave it off by default.
var TimerChurn = &analysis.Analyzer{
	Name:     "timerchurn",
	Doc:      "report time.After on each pass of a receive loop",
	Requires: []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer},
	Run:      runTimerChurn,
}

// report emits d under the given rule, unless a comment accepts it at its own
// position or at a related one.
func report(pass *analysis.Pass, rule string, d analysis.Diagnostic) {
	if accepted(pass, rule, d.Pos) {
		return
	}
	for _, related := range d.Related {
		if accepted(pass, rule, related.Pos) {
			return
		}
	}
	d.Category = rule
	d.Message = rule + ": " + d.Message
	pass.Report(d)
}

func accepted(pass *analysis.Pass, rule string, pos token.Pos) bool {
	line := pass.Fset.Position(pos).Line
	for _, group := range fileOf(pass, pos).Comments {
		for _, comment := range group.List {
			at := pass.Fset.Position(comment.Pos()).Line
			if at != line && at != line-1 {
				continue
			}
			if _, ok := source.Accepts(comment.Text, rule); ok {
				return true
			}
		}
	}
	return false
}

func fileOf(pass *analysis.Pass, pos token.Pos) *ast.File {
	for _, file := range pass.Files {
		if file.FileStart <= pos && pos <= file.FileEnd {
			return file
		}
	}
	panic("lint: position outside the package")
}
