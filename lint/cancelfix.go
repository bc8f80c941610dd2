package lint

import (
	"go/ast"

	"golang.org/x/tools/go/analysis"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// fixes returns the edit that cancels the context after its last use, and
// before each jump out of the statements up to there. It returns none unless
// the context is provably out of use at all those places.
func (a *arming) fixes(pass *analysis.Pass) []analysis.SuggestedFix {
	if len(a.loops) == 0 || a.cancel == nil || ast.IsGenerated(fileOf(pass, a.call.Pos())) {
		return nil
	}
	plan, _ := pass.ResultOf[borrowAnalyzer].(*prove.Program).CancelAfterLastUse(a.stmt, a.cancel.Name())
	if plan == nil {
		return nil
	}
	file := pass.Fset.File(a.call.Pos())
	source, err := pass.ReadFile(file.Name())
	if err != nil || len(source) != file.Size() {
		return nil
	}
	// Not every driver formats the result, so the edits must be whole lines.
	edits, wholeLines := plan.Edits(syntax.Text{File: file, Source: string(source)})
	if !wholeLines {
		return nil
	}
	return []analysis.SuggestedFix{{Message: "Call " + plan.Call + " once the context is out of use", TextEdits: edits}}
}
