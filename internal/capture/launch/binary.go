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
	"github.com/schedtax/schedtax/internal/gocmd"
)

// openBinary checks all that it can before the program is started.
func openBinary(target Target) (*Program, error) {
	p := &Program{name: target.Patterns[0], Binary: gocmd.Absolute(target.Patterns[0]), Prebuilt: true}
	if len(target.Flags) > 0 {
		return nil, fmt.Errorf("%s is already built, so %s cannot apply; "+
			"leave it out, or name the package", p.name, target.Flags[0])
	}
	file, err := os.Open(p.Binary)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p.watched, err = perf.Open(file)
	if unavailable := perf.Available(); unavailable != nil && !errors.Is(err, perf.ErrNotGo) {
		return nil, unavailable
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", p.name, err)
	}
	return p, nil
}

// watch runs a binary that has no agent, and records it from the outside.
func (p *Program) watch(run Run) (*capture.Capture, error) {
	cmd := exec.Command(p.Binary, run.Args...)
	cmd.Stdin = run.Stdin
	cmd.Stdout = run.Stdout
	cmd.Stderr = run.Stderr
	cmd.Env = append(cmd.Environ(), run.Env...)
	watching, stop := context.WithCancel(context.Background())
	defer stop()
	var (
		c        *capture.Capture
		watchErr error
		watcher  sync.WaitGroup
	)
	record := func() {
		c, watchErr = perf.Watch(watching, cmd.Process.Pid, p.watched, perf.Limit{Most: run.Duration}, nil)
		if watchErr != nil {
			stop()
		}
	}
	began := time.Now()
	ended, err := run.supervise(process.Job{
		Cmd:     cmd,
		Started: func() { watcher.Go(record) },
		Poll: func(stopping bool) bool {
			timeUp := run.Duration > 0 && time.Since(began) >= run.Duration
			if run.Progress != nil {
				run.Progress(Progress{Elapsed: time.Since(began), Stopping: stopping || timeUp})
			}
			return timeUp || watching.Err() != nil
		},
	})
	stop()
	watcher.Wait()
	if err != nil && !errors.Is(err, process.ErrLoadFailed) {
		return nil, fmt.Errorf("running %s: %w", p.name, err)
	}
	if watchErr != nil {
		return nil, watchErr
	}
	c.Program.Origin = capture.FromRun
	c.Program.Name = p.name
	c.Program.PID = 0
	c.Program.Stopped = ended.Stopped
	c.Program.Failure = failure(ended, err)
	c.Warnings = append(c.Warnings, p.warnings(ended)...)
	return c, nil
}
