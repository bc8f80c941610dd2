package text

import (
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/report"
)

func TestTheHeadlineIsThePlainestWin(t *testing.T) {
	measured := func(change string, outcome report.Outcome, share float64, costs ...string) report.Experiment {
		return report.Experiment{
			Change: change, Outcome: outcome, Rounds: 5, TradeOff: len(costs) > 0, Costs: costs,
			Saving: &report.Saving{Share: share, Low: share - 0.1, High: share + 0.1},
		}
	}
	trade := measured("GOMAXPROCS=1", report.Saves, 0.3, "its p99 doubles")
	for want, experiments := range map[string][]report.Experiment{
		"a trade-off: GOMAXPROCS=1 saves 30% (20% to 40%) of CPU, but its p99 doubles": {trade},
		"saves 20% (10% to 30%) of CPU: reuse":                                         {measured("reuse", report.Saves, 0.2), trade},
		"may save 9% (-1% to 19%) of CPU, but":                                         {trade, measured("reuse", report.Unclear, 0.09)},
		"uses 90% (80% to 100%) less CPU, but is":                                      {measured("skip", report.Unverified, 0.9)},
		"too few rounds, or too much noise":                                            {measured("reuse", report.Unclear, 0)},
	} {
		var out strings.Builder
		err := WriteTrial(&out, &report.Trial{Experiments: experiments}, Style{})
		if err != nil || !strings.HasPrefix(out.String(), "schedtax: "+want) {
			t.Errorf("want %q, got %v:\n%s", want, err, out.String())
		}
	}
}

func TestTheTableFitsANarrowTerminal(t *testing.T) {
	trial := &report.Trial{Experiments: []report.Experiment{{
		Change: "replace the channel by direct calls, through an iterator", Outcome: report.Saves, Rounds: 5,
		Saving: &report.Saving{Share: 0.8, Low: 0.7, High: 0.9}, WallRatio: &report.Estimate{Mean: 1},
	}}}
	var out strings.Builder
	if err := WriteTrial(&out, trial, Style{Width: 80}); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(out.String()) {
		if len(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
}
