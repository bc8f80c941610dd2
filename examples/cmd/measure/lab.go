package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/examples/internal/timing"
)

const modulePath = "github.com/schedtax/schedtax/examples"

// A lab builds and runs the examples.
type lab struct {
	rounds   int
	quick    bool   // use small workloads
	dir      string // scratch folder, removed at the end
	out      io.Writer
	progress io.Writer
}

// A trial is one command line to measure.
type trial struct {
	name    string
	command []string // the program, then its arguments
	env     []string // added to the environment, such as GOMAXPROCS=1
	// workload groups the trials that must print the same result.
	workload string
}

// An outcome holds the figures from each run of one trial.
type outcome struct {
	trial
	runs []timing.Figures
}

// build compiles an example and returns the path of a new executable.
func (l *lab) build(ctx context.Context, system string) (string, error) {
	dir, err := os.MkdirTemp(l.dir, system)
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, system+".exe") // Windows needs the suffix; the others ignore it
	build := exec.CommandContext(ctx, "go", "build", "-o", program, modulePath+"/"+system)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build, which must run inside the examples folder: %w\n%s", err, output)
	}
	return program, nil
}

// interleave runs every trial once per round, so that a change in the machine's
// speed touches them all alike. It fails if two runs of one workload print
// different results. Outcomes are in the order of the trials.
func (l *lab) interleave(ctx context.Context, trials []trial) ([]outcome, error) {
	outcomes := make([]outcome, len(trials))
	results := map[string]string{}
	for round := range l.rounds {
		for i, t := range trials {
			result, figures, err := t.run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.name, err)
			}
			if want, seen := results[t.workload]; seen && result != want {
				return nil, fmt.Errorf("%s printed\n%s\nbut an earlier run printed\n%s", t.name, result, want)
			}
			results[t.workload] = result
			outcomes[i] = outcome{t, append(outcomes[i].runs, figures)}
			fmt.Fprintf(l.progress, "round %d of %d: %s: %.2f s\n", round+1, l.rounds, t.name, figures[timing.Wall])
		}
	}
	return outcomes, nil
}

func (t trial) run(ctx context.Context) (result string, figures timing.Figures, err error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, t.command[0], t.command[1:]...)
	cmd.Env = append(os.Environ(), t.env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", nil, fmt.Errorf("%w\n%s", err, stderr.String())
	}
	figures, err = timing.Parse(stderr.String())
	return stdout.String(), figures, err
}

// sorted returns one figure from every run, lowest first.
func (o outcome) sorted(figure string) []float64 {
	values := make([]float64, len(o.runs))
	for i, run := range o.runs {
		values[i] = run[figure]
	}
	slices.Sort(values)
	return values
}

func (o outcome) median(figure string) float64 {
	values := o.sorted(figure)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// named returns the outcome of the trial with that name, which must exist.
func named(outcomes []outcome, name string) outcome {
	return outcomes[slices.IndexFunc(outcomes, func(o outcome) bool { return o.name == name })]
}

// table prints a Markdown table under a heading, with its columns lined up.
func (l *lab) table(title string, header []string, rows [][]string) {
	widths := make([]int, len(header))
	for _, row := range append([][]string{header}, rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], len([]rune(cell)))
		}
	}
	rule := make([]string, len(header))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	fmt.Fprintf(l.out, "\n### %s\n\n", title)
	for _, row := range append([][]string{header, rule}, rows...) {
		for i, cell := range row {
			fmt.Fprintf(l.out, "| %-*s ", widths[i], cell)
		}
		fmt.Fprintln(l.out, "|")
	}
}
