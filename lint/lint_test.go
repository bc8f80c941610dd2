package lint_test

import (
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/schedtax/schedtax/lint"
)

// Any report without a "want" comment fails, so the clean code in the test data
// guards against false reports.

func TestTimerLeak(t *testing.T) {
	t.Parallel()
	analysistest.Run(t, analysistest.TestData(), lint.TimerLeak, "leak")
}

func TestTimerLeakFixes(t *testing.T) {
	t.Parallel()
	analysistest.RunWithSuggestedFixes(t, analysistest.TestData(), lint.TimerLeak, "fix")
}

func TestBusyLoop(t *testing.T) {
	t.Parallel()
	analysistest.Run(t, analysistest.TestData(), lint.BusyLoop, "spin")
}

func TestTimerChurn(t *testing.T) {
	t.Parallel()
	analysistest.Run(t, analysistest.TestData(), lint.TimerChurn, "churn")
}
