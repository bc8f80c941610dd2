package experiment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture/process"
	"github.com/schedtax/schedtax/internal/terminal"
)

// A Workload is the work that every variant of a program is given.
type Workload struct {
	Args []string
	// Dir is the working directory, if not schedtax's own.
	Dir string
	// Stdin, if set, is given to every run from its start.
	Stdin *os.File
	Load  process.Load
	// Reset is a line for the shell that runs before each run.
	Reset string
}

// A Stream is one of the outputs of a run.
type Stream string

// The streams.
const (
	Stdout     Stream = "stdout"
	Stderr     Stream = "stderr"
	LoadOutput Stream = "load"
	// CommandOutput holds what the last of the user's other commands printed.
	CommandOutput Stream = "command"
)

// A Runner runs variants of a program, one at a time. It protects the files that they write: see Close.
type Runner struct {
	Workload
	// temp holds the streams of the last run. A pipe would need a reader, whose CPU would compete with what is timed.
	temp string
	fileGuard
}

// A Run is the result of running a variant once.
type Run struct {
	Sample Sample
	// Exit says how the program ended, if it failed.
	Exit string
	// Shutdown says how a server ended when it was asked to.
	Shutdown string
}

// NewRunner returns a runner. What a program writes in the exempt folders is neither compared nor undone.
func NewRunner(workload Workload, exempt ...string) (*Runner, error) {
	temp, err := os.MkdirTemp("", "schedtax-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that you may write to", err)
	}
	r := &Runner{Workload: workload, temp: temp}
	r.openJournal(exempt)
	return r, nil
}

// Temp returns a folder that Close deletes, and that a program may write to unnoticed.
func (r *Runner) Temp() string { return r.temp }

// Path returns the file that holds a stream of the last run.
func (r *Runner) Path(stream Stream) string { return filepath.Join(r.temp, string(stream)) }

// A Launch is what another package needs to run a variant in its own way.
type Launch struct {
	Args, Env []string
	// Stdin is nil if the program has no input.
	Stdin io.Reader
	Start func(*exec.Cmd) error
}

// Prepare readies the files and the input for the next run.
func (r *Runner) Prepare(ctx context.Context, change Change) (Launch, error) {
	launch := Launch{Args: slices.Concat(change.Args, r.Args), Env: change.Environment(), Start: r.start}
	if err := r.Undo(); err != nil {
		return launch, fmt.Errorf("%w: %w", ErrPrepare, err)
	}
	if r.Reset != "" {
		if err := r.shell(ctx, r.Reset, nil, nil); err != nil {
			return launch, fmt.Errorf("%w: the --reset command failed: %w", ErrPrepare, err)
		}
	}
	r.noteNamedFiles()
	if r.Stdin == nil {
		return launch, nil
	}
	launch.Stdin = r.Stdin
	_, err := r.Stdin.Seek(0, io.SeekStart)
	return launch, err
}

// ErrPrepare marks an error that is no fault of the variant which was about to run.
var ErrPrepare = errors.New("cannot prepare the next run")

// Run runs a variant once, and stops it after limit with context.DeadlineExceeded. When Run returns,
// every process that it started has ended. The streams and the files stay as they are until the next run.
func (r *Runner) Run(ctx context.Context, change Change, limit time.Duration) (Run, error) {
	return r.run(ctx, change, limit, r.Load)
}

// RunAndCheck runs a variant and then a line for the shell, which gets the variant's settings and env. A server
// is still up at that point. What the command does to files is undone like what the variant does.
func (r *Runner) RunAndCheck(ctx context.Context, change Change, limit time.Duration, line string, env []string) error {
	var checkErr error
	check := func(ctx context.Context) {
		checkErr = r.shell(ctx, line, append(change.Environment(), env...), r.start)
	}
	load := r.Load
	load.After = check
	if _, err := r.run(ctx, change, limit, load); err != nil {
		return err
	}
	if load.Command == "" {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		check(ctx)
	}
	return checkErr
}

func (r *Runner) run(ctx context.Context, change Change, limit time.Duration, load process.Load) (Run, error) {
	launch, err := r.Prepare(ctx, change)
	if err != nil {
		return Run{}, err
	}
	files := map[Stream]*os.File{}
	for _, stream := range []Stream{Stdout, Stderr, LoadOutput} {
		file, err := os.Create(r.Path(stream))
		if err != nil {
			return Run{}, err
		}
		defer file.Close()
		files[stream] = file
	}
	cmd := exec.Command(change.Binary, launch.Args...)
	cmd.Dir = r.Dir
	cmd.Env = append(cmd.Environ(), launch.Env...)
	cmd.Stdin = launch.Stdin
	cmd.Stdout = files[Stdout]
	cmd.Stderr = files[Stderr]
	load.Output = files[LoadOutput]

	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ended, err := process.Run(ctx, process.Job{Cmd: cmd, Load: load, Start: launch.Start, Measure: true})
	run := Run{Sample: r.sample(ended)}
	switch {
	case errors.Is(err, process.ErrLoadFailed):
		return run, fmt.Errorf("%w%s", err, r.Tail(LoadOutput))
	case err != nil:
		return run, fmt.Errorf("%w%s", err, r.Tail(Stderr))
	case ended.Stopped:
		run.Shutdown = ended.State.String()
	case !ended.State.Success():
		run.Exit = ended.State.String()
	}
	return run, nil
}

func (r *Runner) sample(ended process.Result) Sample {
	// A system may count the CPU of a short run as zero, and a ratio needs more than that.
	sample := Sample{
		CPU:  max(ended.CPU, time.Microsecond).Seconds(),
		Wall: max(ended.Wall, time.Microsecond).Seconds(),
	}
	if ended.PeakMemory > 0 {
		sample[Memory] = float64(ended.PeakMemory)
	}
	if p99, found := readP99(r.readEnd(LoadOutput)); found {
		sample[P99] = p99
	}
	return sample
}

func (r *Runner) shell(ctx context.Context, line string, env []string, start func(*exec.Cmd) error) error {
	output, err := os.Create(r.Path(CommandOutput))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := process.Shell(line)
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stdout = output
	cmd.Stderr = output
	ended, err := process.Run(ctx, process.Job{Cmd: cmd, Start: start})
	if err == nil && !ended.State.Success() {
		return fmt.Errorf("%s%s", ended.State, r.Tail(CommandOutput))
	}
	return err
}

// readEnd returns the last part of a stream.
func (r *Runner) readEnd(stream Stream) string {
	const maxBytes = 64 << 10
	file, err := os.Open(r.Path(stream))
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-maxBytes, io.SeekEnd) // A shorter file is read from its start.
	text, _ := io.ReadAll(file)
	return string(text)
}

// Tail returns the end of a stream as the end of an error message, or "" if the stream is empty.
func (r *Runner) Tail(stream Stream) string {
	const maxLines = 20
	var lines []string
	for line := range strings.Lines(r.readEnd(stream)) {
		line = terminal.Safe(strings.TrimRight(line, "\r\n"))
		// A crash says most in its first line, which its stacks would push out.
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			lines = []string{line}
			break
		}
		if line != "" && !strings.HasPrefix(line, "SCHED ") {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "; it said:\n  " + strings.Join(lines[max(len(lines)-maxLines, 0):], "\n  ")
}
