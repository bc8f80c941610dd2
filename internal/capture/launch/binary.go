package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/perf"
	"github.com/schedtax/schedtax/internal/capture/process"
)

// isBinary reports whether a pattern names a file that is not Go source.
func isBinary(pattern string) bool {
	info, err := os.Stat(pattern)
	return err == nil && info.Mode().IsRegular() && !isGoFile(pattern)
}

// openBinary checks all that it can before the program is started.
func openBinary(target Target) (*Program, error) {
	p := &Program{name: target.Patterns[0], Binary: absolute(target.Patterns[0]), Prebuilt: true}
	if len(target.Flags) > 0 {
		return nil, fmt.Errorf("%s is already built, so %s cannot apply; leave it out, or name the package", p.name, target.Flags[0])
	}
	file, err := os.Open(p.Binary)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p.watched, err = perf.Open(file)
	if unavailable := perf.Available(); unavailable != nil && !errors.Is(err, perf.ErrNotGo) {
		return nil, unavailable
	} else if err != nil {
		return nil, fmt.Errorf("%s %w", p.name, err)
	}
	return p, nil
}

// watch runs a binary that has no agent, and records it from the outside.
func (p *Program) watch(run Run) (*capture.Capture, error) {
	cmd := exec.Command(p.Binary, run.Args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = run.Stdin, run.Stdout, run.Stderr, append(cmd.Environ(), run.Env...)
	watching, stop := context.WithCancel(context.Background())
	defer stop()
	var (
		c        *capture.Capture
		watchErr error
		watcher  sync.WaitGroup
	)
	began := time.Now()
	ended, err := process.Run(context.Background(), process.Job{
		Cmd: cmd, Load: run.Load, Foreground: true, Signals: run.Signals,
		Started: func() {
			watcher.Go(func() {
				if c, watchErr = perf.Watch(watching, cmd.Process.Pid, p.watched, perf.Limit{Most: run.Duration}, nil); watchErr != nil {
					stop()
				}
			})
		},
		Poll: func(stopping bool) bool {
			timeUp := run.Duration > 0 && time.Since(began) >= run.Duration
			if run.Progress != nil {
				run.Progress(Progress{Elapsed: time.Since(began), Stopping: stopping || timeUp})
			}
			return timeUp || watching.Err() != nil
		},
	})
	stop()
	if watcher.Wait(); err != nil && !errors.Is(err, process.ErrLoadFailed) {
		return nil, fmt.Errorf("running %s: %w", p.name, err)
	} else if watchErr != nil {
		return nil, watchErr
	}
	c.Program.Origin, c.Program.Name, c.Program.PID, c.Program.Stopped, c.Program.Failure = capture.FromRun, p.name, 0, ended.Stopped, failure(ended, err)
	c.Warnings = append(c.Warnings, p.warnings(ended)...)
	return c, nil
}
