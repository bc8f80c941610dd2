package try

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/experiment/output"
	"github.com/schedtax/schedtax/internal/report"
)

// printed gives a candidate one run for each text, which is its stdout.
func printed(t *testing.T, c *candidate, texts ...string) *candidate {
	summarise := func(text string) *output.Summary {
		path := filepath.Join(t.TempDir(), "output")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		summary, err := new(output.Reader).Read(path, output.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return summary
	}
	for _, text := range texts {
		c.observations = append(c.observations, observation{streams: map[experiment.Stream]*output.Summary{
			experiment.Stdout: summarise(text), experiment.Stderr: summarise(""), experiment.LoadOutput: summarise(""),
		}})
	}
	return c
}

func TestOnlyTheCollectorsSettingsMayReorderOutput(t *testing.T) {
	const usual, reordered, wrong = "a\nb\n", "b\na\n", "a\nc\n"
	for _, test := range []struct {
		setting, prints string
		outcome         report.Outcome
		cautions        int
	}{
		{"GOGC=200", usual, "", 0},
		{"GOGC=200", reordered, "", 1},
		{"GOGC=200", wrong, report.Breaks, 0},
		{"GOMAXPROCS=1", reordered, report.Breaks, 0},
		{"SORT=off", reordered, report.Breaks, 0},
	} {
		trial := &trial{original: printed(t, new(candidate), usual, usual, usual, usual, usual, usual)}
		c := printed(t, newSetting([]string{test.setting}), test.prints, test.prints, test.prints)
		c.Cautions = nil
		if err := trial.checkOutput(t.Context(), c); err != nil {
			t.Fatal(err)
		}
		if c.Outcome != test.outcome || len(c.Cautions) != test.cautions || c.doubt != "" {
			t.Errorf("%s, printing %q: got %q, the cautions %q and the doubt %q", test.setting, test.prints, c.Outcome, c.Cautions, c.doubt)
		}
	}
}
