//go:build linux

package main

// This file measures a recommendation as a user would apply it. It shares no code with schedtax.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/schedtax/schedtax/accuracy/internal/stats"
)

// measureAgain returns the median saving over interleaved pairs, with the least and the most.
func (w workload) measureAgain(original string, e *experiment) (string, error) {
	changed, err := w.buildPatched(e.Patch)
	if err != nil {
		return "", err
	}
	var env []string
	for _, setting := range e.Commands {
		if !e.PatchHasSettings && !strings.HasPrefix(setting, "go ") {
			env = append(env, strings.Fields(setting)...)
		}
	}
	var savings, memory []float64
	for pair := range *pairs {
		var before, after run
		steps := []func(){func() { before = w.run(original, nil) }, func() { after = w.run(changed, env) }}
		steps[pair%2]()
		steps[1-pair%2]()
		switch {
		case before.err != nil:
			return "", before.err
		case after.err != nil:
			return "**it fails**", nil
		case w.load == "" && before.output != after.output:
			return "**its output differs**", nil
		}
		savings = append(savings, 1-after.cpu.Seconds()/before.cpu.Seconds())
		memory = append(memory, float64(after.memory-before.memory)/1e6)
	}
	saved := percents(stats.Median(savings), slices.Min(savings), slices.Max(savings))
	return fmt.Sprintf("%s, with %+.0f MB", saved, stats.Median(memory)), nil
}

// buildPatched builds the checkout with a patch, and then takes the patch out again.
func (w workload) buildPatched(patch string) (string, error) {
	if patch == "" {
		return w.build("changed")
	}
	file := inWork("results", w.name, "measured.patch")
	if err := os.WriteFile(file, []byte(patch), 0o644); err != nil {
		return "", err
	}
	if _, err := command(w.dir(), "git", "apply", file); err != nil {
		return "", err
	}
	binary, err := w.build("changed")
	_, undoErr := command(w.dir(), "git", "apply", "--reverse", file)
	return binary, errors.Join(err, undoErr)
}

// A run is what one run of a workload took.
type run struct {
	cpu    time.Duration
	memory int64
	output [sha256.Size]byte
	err    error
}

func (w workload) run(binary string, env []string) (r run) {
	cmd, err := w.command(binary)
	if err != nil {
		return run{err: err}
	}
	cmd.Env = append(os.Environ(), env...)
	output := sha256.New()
	cmd.Stdout = output
	if err := cmd.Start(); err != nil {
		return run{err: err}
	}
	if w.load == "" {
		r.err = cmd.Wait()
	} else {
		r.err = w.serve()
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	}
	r.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	r.memory = peakMemory(cmd.ProcessState)
	output.Sum(r.output[:0])
	return r
}

// serve waits for a server, and runs its load. Each load checks the answers that it gets.
func (w workload) serve() (err error) {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var conn net.Conn
		if conn, err = net.Dial("tcp", w.ready); err == nil {
			conn.Close()
			_, err = command(w.dir(), "sh", "-c", w.load)
			break
		}
	}
	return err
}

// peakMemory returns the largest resident size in bytes, which Linux counts in kilobytes.
func peakMemory(state *os.ProcessState) int64 { return state.SysUsage().(*syscall.Rusage).Maxrss << 10 }
