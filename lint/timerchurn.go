package lint

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/cfg"

	"github.com/schedtax/schedtax/internal/syntax"
)

func runTimerChurn(pass *analysis.Pass) (any, error) {
	for s := range loopSelects(pass) {
		for _, clause := range s.comms {
			timer := syntax.ReceivedFrom(clause.Comm)
			if syntax.Calls(s.info, timer, "time.After") && slices.ContainsFunc(s.comms, s.receivesItems) {
				report(pass, "timer-churn", analysis.Diagnostic{
					Pos:     timer.Pos(),
					End:     timer.End(),
					Message: "time.After may make a timer for every item received; if this loop is hot, check for idleness with one ticker made outside it",
				})
			}
		}
	}
	return nil, nil
}

// receivesItems reports whether clause receives and then goes round the loop.
// Without such a case, time.After is only a sleep that can be interrupted.
func (s *loopSelect) receivesItems(clause *ast.CommClause) bool {
	channel := syntax.ReceivedFrom(clause.Comm)
	if channel == nil || syntax.Calls(s.info, channel, "time.After", "(context.Context).Done") {
		return false
	}
	return s.run(s.startOf(cfg.KindSelectCaseBody, clause), search{goal: s.isEntry, cutNode: s.outsideLoop}).reached
}
