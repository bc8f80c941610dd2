// Package runner builds and runs the benchmark's programs, alone and under
// schedtax.
package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/schedtax/schedtax/accuracy/internal/cases"
	"github.com/schedtax/schedtax/accuracy/internal/grade"
)

// commandLimit leaves room for a first build of the largest dependency.
const commandLimit = 5 * time.Minute

// A Runner keeps binaries, captures and reports in one folder.
type Runner struct {
	Dir      string // absolute
	Schedtax string // the binary under test
}

// Build compiles the package in dir, and returns the binary's path.
func (r Runner) Build(ctx context.Context, dir, name string, flags ...string) (string, error) {
	binary := filepath.Join(r.Dir, name)
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	_, err := run(ctx, dir, append([]string{"go", "build", "-o", binary}, flags...)...)
	return binary, err
}

// Diagnose runs the program under schedtax, and keeps the capture.
func (r Runner) Diagnose(ctx context.Context, c cases.Case) (grade.Report, error) {
	return r.report(ctx, c, "run", append([]string{"--save", r.capture(c), ".", "--"}, c.Args()...)...)
}

// Regrade has schedtax report again on the capture that Diagnose kept.
func (r Runner) Regrade(ctx context.Context, c cases.Case) (grade.Report, error) {
	return r.report(ctx, c, "report", r.capture(c))
}

func (r Runner) capture(c cases.Case) string { return filepath.Join(r.Dir, c.Name+".schedtax") }

func (r Runner) report(ctx context.Context, c cases.Case, command string, args ...string) (report grade.Report, err error) {
	path := filepath.Join(r.Dir, c.Name+".json")
	if _, err := run(ctx, c.Dir, append([]string{r.Schedtax, command, "--json", path}, args...)...); err != nil {
		return report, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return report, err
	}
	err = json.Unmarshal(data, &report)
	return report, err
}

type outcome struct {
	stdout     string
	cpuSeconds float64
}

func run(ctx context.Context, dir string, command ...string) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &stderr, time.Second
	stdout, err := cmd.Output()
	if err != nil {
		return outcome{}, fmt.Errorf("%s: %w\n%s", filepath.Base(command[0]), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return outcome{string(stdout), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()}, nil
}
