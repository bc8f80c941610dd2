package text

import (
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/report"
)

func TestASavingThatDelaysRequestsIsFlaggedAndPassedOver(t *testing.T) {
	saves := func(change string, share, delay float64) report.Experiment {
		return report.Experiment{
			Change: change, Outcome: report.Saves, Rounds: 5, WallRatio: &report.Estimate{Mean: 1, Low: 1, High: 1},
			Saving: &report.Saving{Share: share, Low: share - 0.05, High: share + 0.05}, DelayP99Seconds: &delay, Delays: delay > 0.01,
		}
	}
	both := []report.Experiment{saves("GOMAXPROCS=1", 0.3, 0.04), saves("reuse one timer", 0.2, 0.002)}
	for count, headline := range map[int]string{
		1: "schedtax: saves 30% (25% to 35%) of CPU, but its requests' p99 delay goes from 2 ms to 40 ms: GOMAXPROCS=1\n",
		2: "schedtax: saves 20% (15% to 25%) of CPU: reuse one timer\n",
	} {
		var out strings.Builder
		err := WriteTrial(&out, &report.Trial{DelayP99Seconds: new(0.002), Experiments: both[:count]}, Style{})
		if got := out.String(); err != nil || !strings.HasPrefix(got, headline) || !strings.Contains(got, "40 ms (longer)") {
			t.Errorf("got %v:\n%s", err, got)
		}
	}
}

func TestALargeSavingInOneRoundIsNotCalledNoChange(t *testing.T) {
	trial := &report.Trial{Experiments: []report.Experiment{{Change: "x", Outcome: report.NoChange, Rounds: 1, Saving: &report.Saving{Share: 0.8}}}}
	if got := trialOutcome(trial); !strings.Contains(got, "raise --budget") {
		t.Errorf("got %q", got)
	}
}

func TestTheHeadlinePrefersAChangeWithNoCaution(t *testing.T) {
	saves := func(change string, share float64, cautions ...string) report.Experiment {
		return report.Experiment{Change: change, Outcome: report.Saves, Rounds: 5, Saving: &report.Saving{Share: share}, Cautions: cautions}
	}
	for share, want := range map[float64]string{0.63: "upgrade", 0.4: "detach"} {
		trial := &report.Trial{Experiments: []report.Experiment{saves("detach", 0.64, "it cannot be cancelled"), saves("upgrade", share)}}
		if got := trialOutcome(trial); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %s", got, want)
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
