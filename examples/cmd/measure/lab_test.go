package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/examples/internal/timing"
)

// TestMain lets the test binary stand in for an example.
func TestMain(m *testing.M) {
	if result := os.Getenv("MEASURE_TEST_RESULT"); result != "" {
		fmt.Println(result)
		timing.Start().Report(os.Stderr, nil)
		return
	}
	m.Run()
}

func printing(name, result string) trial {
	return trial{name: name, command: os.Args[:1], env: []string{"MEASURE_TEST_RESULT=" + result, "GORACE=atexit_sleep_ms=0"}}
}

func TestTrialsTakeTurns(t *testing.T) {
	var progress strings.Builder
	l := &lab{rounds: 2, progress: &progress}
	outcomes, err := l.interleave(t.Context(), []trial{printing("A", "same"), printing("B", "same")})
	if err != nil {
		t.Fatal(err)
	}
	order := regexp.MustCompile("[AB]").FindAllString(progress.String(), -1)
	if !slices.Equal(order, []string{"A", "B", "A", "B"}) || len(named(outcomes, "B").runs) != 2 {
		t.Errorf("ran %v, with outcomes %v", order, outcomes)
	}
}

func TestTrialsOfOneWorkloadMustAgree(t *testing.T) {
	l := &lab{rounds: 1, progress: io.Discard}
	trials := []trial{printing("A", "one"), printing("B", "another")}
	if _, err := l.interleave(t.Context(), trials); err == nil || !strings.Contains(err.Error(), "B printed\nanother") {
		t.Errorf("got %v", err)
	}
	trials[1].workload = "bigger"
	if _, err := l.interleave(t.Context(), trials); err != nil {
		t.Errorf("with two workloads: %v", err)
	}
}

func TestComparisonTable(t *testing.T) {
	took := func(name string, seconds ...float64) outcome {
		o := outcome{trial: trial{name: name}}
		for _, s := range seconds {
			o.runs = append(o.runs, timing.Figures{timing.Wall: s, timing.CPU: 2 * s})
		}
		return o
	}
	var out strings.Builder
	row := comparison(took("lean", 9, 1, 3, 2), took("naive", 30, 10, 5), 1, "%.1f")
	(&lab{out: &out}).table("title", comparisonHeader[:len(row)], [][]string{row})
	const want = `
### title

| Variant | Wall | Wall, range | CPU | Wall / naive | CPU / naive |
| ------- | ---- | ----------- | --- | ------------ | ----------- |
| lean    | 2.5  | 1.0-9.0     | 5.0 | 0.25         | 0.25        |
`
	if out.String() != want {
		t.Errorf("got%s\nwant%s", out.String(), want)
	}
}

func TestUnknownSystemIsRefused(t *testing.T) {
	if err := measure(t.Context(), &lab{rounds: 1}, []string{"leeds"}); err == nil || !strings.Contains(err.Error(), "leads") {
		t.Errorf("got %v", err)
	}
}
