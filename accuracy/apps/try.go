//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// An answer is the part of try's JSON that is scored.
type answer struct {
	Experiments []experiment
	took        time.Duration
}

type experiment struct {
	Change, Outcome, Patch string
	TradeOff               bool `json:"trade_off"`
	PatchHasSettings       bool `json:"patch_has_settings"`
	Commands               []string
	Saving                 struct{ Share, Low, High float64 }
}

// command returns a command that runs the workload's arguments after some others, with a new data folder.
func (w workload) command(name string, first ...string) (*exec.Cmd, error) {
	data := inWork("data")
	if err := errors.Join(os.RemoveAll(data), os.Mkdir(data, 0o700)); err != nil {
		return nil, err
	}
	folders := strings.NewReplacer("{in}", inWork("in"), "{data}", data)
	cmd := exec.Command(name, first...)
	cmd.Dir = w.dir()
	for _, arg := range w.args {
		cmd.Args = append(cmd.Args, folders.Replace(arg))
	}
	input := os.DevNull
	if w.stdin != "" {
		input = inWork("in", w.stdin)
	}
	var err error
	cmd.Stdin, err = os.Open(input) // it is closed when it is collected
	return cmd, err
}

// try runs schedtax try with no hint. It keeps what that prints, and its patches, in the results folder.
func (w workload) try() (*answer, error) {
	results := inWork("results", w.name)
	if err := os.MkdirAll(results, 0o755); err != nil {
		return nil, err
	}
	result := filepath.Join(results, "try.json")
	// An upgrade would make the table depend on the day.
	args := []string{"try", "--no-upgrade", "--json", result, "--out", filepath.Join(results, "patches")}
	if w.load != "" {
		args = append(args, "--ready", w.ready, "--load", w.load)
	}
	if *budget != "" {
		args = append(args, "--budget", *budget)
	}
	cmd, err := w.command(*schedtax, append(args, w.main, "--")...)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	printed, err := cmd.CombinedOutput()
	if err := errors.Join(err, os.WriteFile(filepath.Join(results, "try.txt"), printed, 0o644)); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, printed[max(len(printed)-2000, 0):])
	}
	a := &answer{took: time.Since(began)}
	content, err := os.ReadFile(result)
	if err != nil {
		return nil, err
	}
	return a, json.Unmarshal(content, a)
}

// recommendation returns the change that try puts first, if it says that this saves CPU, or may.
func (a *answer) recommendation() *experiment {
	if len(a.Experiments) == 0 {
		return nil
	}
	first := &a.Experiments[0]
	if first.Outcome == "saves" || first.Outcome == "unverified" || first.Outcome == "unclear" && first.Saving.Share > 0 {
		return first
	}
	return nil
}

func (e *experiment) claim() string {
	outcome := e.Outcome
	if e.TradeOff {
		outcome += ", as a trade-off"
	}
	return fmt.Sprintf("%s: %s", outcome, percents(e.Saving.Share, e.Saving.Low, e.Saving.High))
}

func percents(middle, low, high float64) string {
	return fmt.Sprintf("%.0f%% (%.0f%% to %.0f%%)", 100*middle, 100*low, 100*high)
}
