package main

import (
	"context"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/schedtax/schedtax/accuracy/internal/cases"
	"github.com/schedtax/schedtax/accuracy/internal/grade"
	"github.com/schedtax/schedtax/accuracy/internal/runner"
)

func run(ctx context.Context, o options) error {
	selected, err := selectCases(o)
	if err != nil {
		return err
	}
	if o.keep == "" {
		if o.keep, err = os.MkdirTemp("", "schedtax-score"); err != nil {
			return err
		}
		defer os.RemoveAll(o.keep)
	}
	var r runner.Runner
	if r.Dir, err = filepath.Abs(o.keep); err != nil {
		return err
	}
	if err := os.MkdirAll(r.Dir, 0o755); err != nil {
		return err
	}
	if o.record {
		return record(ctx, r, selected, o.pairs)
	}
	if r.Schedtax, err = findSchedtax(ctx, r, o.schedtax); err != nil {
		return err
	}
	var scores []grade.Score
	for _, c := range selected {
		s, err := score(ctx, r, c, o)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		fmt.Fprintf(os.Stderr, "%-11s %s (%s)\n", c.Name, s.Result(), s.Said())
		scores = append(scores, s)
	}
	_, err = fmt.Print(grade.Scoreboard(scores))
	return err
}

func selectCases(o options) ([]cases.Case, error) {
	var all []cases.Case
	for _, folder := range []string{"real", "programs", "releases"} {
		loaded, err := cases.Load(folder)
		if err != nil {
			return nil, fmt.Errorf("reading the benchmark (run this in the accuracy folder): %w", err)
		}
		all = append(all, loaded...)
	}
	selected, err := cases.Select(all, o.batch, o.names)
	return slices.DeleteFunc(selected, func(c cases.Case) bool {
		builds, err := build.Default.MatchFile(c.Dir, "main.go")
		if builds || err != nil { // the compiler explains an error better
			return false
		}
		fmt.Fprintf(os.Stderr, "%-11s skipped: not for %s\n", c.Name, build.Default.GOOS)
		return true
	}), err
}

func findSchedtax(ctx context.Context, r runner.Runner, given string) (string, error) {
	if given == "" {
		return r.Build(ctx, filepath.Join("..", "cmd", "schedtax"), "schedtax")
	}
	path, err := exec.LookPath(given)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func record(ctx context.Context, r runner.Runner, selected []cases.Case, pairs int) error {
	for _, c := range selected {
		measured, err := r.Measure(ctx, c, pairs)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		if err := cases.Record(measured); err != nil {
			return err
		}
		fmt.Printf("%-11s %5.2f CPU-s, saves %3.0f%% (was %.0f%%)\n", c.Name, measured.CPUSeconds, 100*measured.Saving, 100*c.Saving)
	}
	return nil
}

// score counts a failure of schedtax as a miss. Only a failure of the benchmark
// itself, or an interrupt, is an error.
func score(ctx context.Context, r runner.Runner, c cases.Case, o options) (_ grade.Score, err error) {
	diagnose := r.Diagnose
	if o.regrade {
		diagnose = r.Regrade
	} else if o.pairs > 0 {
		if c, err = r.Measure(ctx, c, o.pairs); err != nil {
			return grade.Score{}, err
		}
	}
	report, err := diagnose(ctx, c)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return grade.Failed(c, err), ctx.Err()
	}
	return grade.Grade(c, report), nil
}
