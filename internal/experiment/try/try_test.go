package try

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/seeded"
)

// The scripts in cmd/schedtax/testdata test this package from end to end.

// simulated returns a change whose runs take about the given seconds of CPU, on a machine with the given noise.
func simulated(rng *rand.Rand, cpu, noise float64) *change {
	c := &change{tested: true, recorded: 1, outputs: []output{{}}}
	c.variant.Measure = func(context.Context) (experiment.Sample, error) {
		d := time.Duration(1e9 * cpu * math.Exp(noise*rng.NormFloat64()))
		return experiment.Sample{CPU: d, Wall: d}, nil
	}
	return c
}

func simulate(t *testing.T, rng *rand.Rand, ratio, noise float64) *change {
	trial := &trial{original: simulated(rng, 1, noise), changes: []*change{simulated(rng, ratio, noise)}, left: time.Hour}
	if err := trial.compete(t.Context()); err != nil {
		t.Fatal(err)
	}
	return trial.changes[0]
}

func TestNoiseIsRarelyASavingAndASavingIsMeasured(t *testing.T) {
	seeded.Run(t, 1, func(t *testing.T, rng *rand.Rand) {
		const trials = 100
		var falseAlarms, misses int
		for range trials {
			if simulate(t, rng, 1, 0.1).Outcome != report.NoChange {
				falseAlarms++
			}
			if c := simulate(t, rng, 0.7, 0.1); c.Outcome != report.Saves || math.Abs(c.Saving.Share-0.3) > 0.1 {
				misses++
			}
		}
		if falseAlarms > trials/20 || misses > trials/12 {
			t.Errorf("%d false alarms and %d misses in %d trials", falseAlarms, misses, trials)
		}
	})
}

func TestRivalsNarrowAnIntervalThatStillHolds(t *testing.T) {
	seeded.Run(t, 1, func(t *testing.T, rng *rand.Rand) {
		const trials = 1000
		var falseAlarms, found, foundAlone int
		for range trials {
			idle, winner := simulated(rng, 1, 0.15), simulated(rng, 0.5, 0.1)
			trial := &trial{original: simulated(rng, 1, 0.1), changes: []*change{idle, winner, simulated(rng, 1, 0.05)}}
			for round := range fewestRounds {
				for _, v := range variants(append(trial.changes, trial.original)) {
					sample, _ := v.Measure(t.Context())
					sample.Round = round
					v.Runs = append(v.Runs, sample)
				}
			}
			if trial.judge(false); idle.Outcome != report.NoChange {
				falseAlarms++
			}
			if winner.Outcome == report.Saves {
				found++
			}
			if winner.variant.Ratio(&trial.original.variant, experiment.CPU, confidence).High < 1 {
				foundAlone++
			}
		}
		if falseAlarms > trials/30 || found < foundAlone*3/2 {
			t.Errorf("%d false alarms in %d trials; the saving was found in %d, and in %d without the rivals", falseAlarms, trials, found, foundAlone)
		}
	})
}

func TestAServerMustStopAsTheOriginalDoes(t *testing.T) {
	stopping := func(endings ...string) *change {
		c := &change{outputs: []output{{}}}
		for _, ending := range endings {
			c.variant.Runs = append(c.variant.Runs, experiment.Sample{Shutdown: ending})
		}
		return c
	}
	for _, c := range []struct {
		original, changed *change
		breaks            bool
	}{
		{stopping("clean", "clean"), stopping("killed", "killed"), true},
		{stopping("clean", "clean"), stopping("clean", "failed"), false},
		{stopping("clean", "failed"), stopping("failed", "failed"), false},
	} {
		trial := &trial{original: c.original, first: c.original.variant.Runs[0]}
		if err := trial.difference(c.changed); (err != nil) != c.breaks {
			t.Errorf("%v against %v: got %v", c.changed.variant.Runs, c.original.variant.Runs, err)
		}
	}
}

func TestOutputIsHeldToWhatRepeats(t *testing.T) {
	logs := experiment.Logs(t.TempDir())
	read := func(texts ...string) (outputs []output) {
		for _, text := range texts {
			if err := os.WriteFile(logs.Path("stdout"), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			outputs = append(outputs, readOutput(logs))
		}
		return outputs
	}
	varying := []string{"id 1\nsum 7\n", "id 2\nsum 7\n", "id 3\nsum 7\n", "id 4\nsum 7\n"}
	for _, c := range []struct {
		original      []string
		changed       string
		checked, same bool
	}{
		{[]string{"a\nb\n", "a\nb\n"}, "b\na\n", true, false},
		{[]string{"a\nb\n", "b\na\n"}, "b\na\n", true, true},
		{[]string{"a\nb\n", "b\na\n"}, "b\n", true, false},
		{[]string{"12:00:01 took 1m2.5s\n", "12:00:01 took 1m2.5s\n"}, "12:00:09 took 800 ms\n", true, true},
		{varying, "id 9\nsum 7\n", true, true},
		{varying, "id 9\nsum 8\n", true, false},
		{[]string{"1\n", "2\n"}, "3\n", false, true},
	} {
		if checked, same := compareOutputs(read(c.original...), read(c.changed)); (checked != "") != c.checked || same != c.same {
			t.Errorf("%+v: got %q, %v", c, checked, same)
		}
	}
}

func TestTestArgs(t *testing.T) {
	_, got := testArgs([]string{"--bench", "Parse", "-count=2", "-size", "9", "-args", "-v"})
	if want := []string{"-test.run=^$", "-test.bench", "Parse", "-test.count=2", "-size", "9", "-v"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
