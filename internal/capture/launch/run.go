package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/agent"
	"github.com/schedtax/schedtax/internal/capture/cgroup"
	"github.com/schedtax/schedtax/internal/capture/probe"
	"github.com/schedtax/schedtax/internal/capture/process"
)

// A Run says how to run a Program once.
type Run struct {
	// Args are the program's arguments, or the flags of go test.
	Args []string
	// Env is added to this process's environment.
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Duration, if above zero, ends the capture and then the program.
	Duration time.Duration
	// Load, if it has a command, ends the program when that command ends.
	Load process.Load
	// Signals carries the interrupts and terminations that schedtax receives.
	Signals <-chan os.Signal
	// Background, if set, runs the program in a process group of its own, until that context ends.
	Background context.Context
	// Start, if set, starts the program in place of its command's own Start.
	Start func(*exec.Cmd) error
	// Progress, if set, is called a few times a second.
	Progress func(Progress)
}

// Progress is the state of a run.
type Progress struct {
	Elapsed, CPU time.Duration
	// Stopping is set once the program has been asked to end.
	Stopping bool
}

// Capture runs the program to its end. A program that fails still gives a
// capture, with its Failure set. The capture's data lasts until p is closed.
func (p *Program) Capture(run Run) (*capture.Capture, error) {
	if p.watched != nil {
		return p.watch(run)
	} else if p.tested != nil {
		return p.capturePackages(run)
	}
	spool, err := agent.NewSpool(p.tool.Temp, probe.Setting(p.tool.GOROOT, p.modules))
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	var benchmarks BenchmarkScanner
	cmd := p.command(run, &benchmarks)
	cmd.Env = slices.Concat(cmd.Environ(), run.Env, []string{spool.Env()})

	limitBefore := cgroup.Read()
	timeUp := false
	ended, err := run.supervise(process.Job{
		Cmd: cmd,
		Poll: func(stopping bool) bool {
			timeUp = run.poll(spool, stopping, timeUp)
			return timeUp
		},
		PID: func() int { self, _ := spool.Process(); return self.PID },
	})
	if err != nil && !errors.Is(err, process.ErrLoadFailed) {
		return nil, fmt.Errorf("running %s: %w", p.name, err)
	}
	if !timeUp {
		spool.Collect()
	}

	self, started := spool.Process()
	if !started && ended.Stopped {
		return nil, errInterrupted
	} else if !started {
		return nil, p.neverStarted(ended.State)
	}
	elapsed := time.Since(self.Began)
	limit := cgroup.Read()
	c := &capture.Capture{Program: capture.Program{
		Origin: capture.FromRun, Name: p.name, Modules: p.modules,
		GoVersion: self.GoVersion, OS: self.OS, Arch: self.Arch, CPUs: self.CPUs,
		Quota: limit.Quota, Throttled: limit.Throttled - limitBefore.Throttled,
		Benchmarks: benchmarks.Results, Stopped: ended.Stopped, Failure: failure(ended, err), Prebuilt: p.Prebuilt,
	}}
	spool.Describe(&c.Program)
	c.Program.MemoryLimit = limit.Memory
	c.Program.Revision = p.revision()
	var final bool
	c.Program.Usage, c.Program.Wall, final = spool.Latest()
	if p.Binary == "" {
		c.Program.Origin = capture.FromTest
	}
	if timeUp {
		// An idle program takes no readings, and uses no CPU after its last.
		c.Program.Wall = max(c.Program.Wall, run.Duration)
	} else if !final && p.Binary != "" {
		extendToExit(&c.Program, ended.CPU, elapsed)
	}
	c.Windows, c.Warnings = spool.Windows(c.Program.Wall, c.Program.Usage)
	c.Warnings = slices.Concat(p.notes, c.Warnings, p.warnings(ended))
	return c, nil
}

// supervise runs a job with the run's load and signals.
func (run Run) supervise(job process.Job) (process.Result, error) {
	job.Load = run.Load
	job.Foreground = run.Background == nil
	job.Signals = run.Signals
	job.Start = run.Start
	return process.Run(cmp.Or(run.Background, context.Background()), job)
}

// failure says how a program or its load failed, or is empty.
func failure(ended process.Result, loadErr error) string {
	if ended.Failed() {
		return ended.State.String()
	} else if loadErr != nil {
		return loadErr.Error()
	}
	return ""
}

// poll empties the spool and reports progress. It reports whether the run's time is up,
// after which nothing more is collected.
func (run Run) poll(spool *agent.Spool, stopping, timeUp bool) bool {
	if !timeUp {
		spool.Collect()
	}
	self, started := spool.Process()
	if !started {
		return false // go test is still compiling
	}
	usage, _, _ := spool.Latest()
	elapsed := time.Since(self.Began)
	timeUp = run.Duration > 0 && elapsed >= run.Duration
	if run.Progress != nil && usage != nil {
		run.Progress(Progress{Elapsed: elapsed, CPU: usage.CPU(), Stopping: stopping || timeUp})
	}
	return timeUp
}

// warnings qualify a run that has ended.
func (p *Program) warnings(ended process.Result) (warnings []string) {
	switch {
	case process.DiedOfProfiler(ended.State):
		warnings = append(warnings, "the program replaced itself by exec, "+
			"and the profiler's timer then ended it; run schedtax on the program that it starts")
	case ended.Killed:
		warnings = append(warnings, fmt.Sprintf("the program was still running %s "+
			"after it was asked to stop, so it was killed", process.StopGrace))
	}
	if p.tool != nil && p.tool.Flag("race") == "true" {
		warnings = append(warnings, "the race detector changes what everything costs; "+
			"capture without -race for true figures")
	}
	return warnings
}

func (p *Program) command(run Run, benchmarks io.Writer) *exec.Cmd {
	var cmd *exec.Cmd
	if p.Binary != "" {
		cmd = exec.Command(p.Binary, run.Args...)
		cmd.Stdout = run.Stdout
	} else {
		// -count keeps a cached result from standing in for a run. The user's flags come later, and win.
		args := slices.Concat([]string{"test", "-count=1", "-vet=off"}, p.tool.Flags, p.patterns, run.Args)
		cmd = p.tool.Command(context.Background(), args...)
		cmd.Stdout = benchmarks
		if run.Stdout != nil {
			cmd.Stdout = io.MultiWriter(run.Stdout, benchmarks)
		}
	}
	cmd.Stdin = run.Stdin
	cmd.Stderr = run.Stderr
	return cmd
}

func (p *Program) neverStarted(state *os.ProcessState) error {
	if p.Binary != "" {
		return fmt.Errorf("%s ended while its packages were being initialised, "+
			"before anything was captured (%s)", p.name, state)
	}
	if state.Success() {
		return errors.New("go test ran no test binary, so nothing was captured; leave out flags such as -c and -n")
	}
	return fmt.Errorf("go test did not run the tests of %s (%s); fix the errors above first", p.name, state)
}

// extendToExit adds the CPU that a program used after the agent's last reading.
// The OS's figure includes the program's children, so it is held to what the
// program itself could have used in the time.
func extendToExit(p *capture.Program, cpu, wall time.Duration) {
	var usage capture.Usage
	if p.Usage != nil {
		usage = *p.Usage
	}
	extra := min(cpu-usage.CPU(), (wall-p.Wall)*time.Duration(p.CPUs))
	usage.User += max(extra, 0)
	p.Usage = &usage
	p.Wall = max(wall, p.Wall)
}
