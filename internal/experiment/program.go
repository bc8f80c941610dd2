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

// A Sample is the measurement of one run.
type Sample struct {
	CPU, Wall time.Duration
	// Exit says how the program ended, if it failed.
	Exit string
	// Shutdown says how a server ended when it was asked to.
	Shutdown string
	// Procs is the GOMAXPROCS that the program ended with, and one of the waits
	// is its time in run queues. Only tune learns these.
	Procs              int
	WaitP99, WaitTotal *time.Duration
	// Round pairs the sample with those of other variants.
	Round int
}

// A Program is an executable, and the way to run it.
type Program struct {
	Binary    string
	Args, Env []string
	// Dir is the working directory, if not schedtax's own.
	Dir string
	// Stdin, if set, is given to every run from its start.
	Stdin      *os.File
	Load       process.Load
	KeepStdout bool
}

// Logs is a folder that holds the output of the last run. A pipe would need a
// reader, whose CPU would compete with what is being timed.
type Logs string

// Path returns the file for "stdout", "stderr" or "load".
func (l Logs) Path(stream string) string { return filepath.Join(string(l), stream) }

// Run runs the program once. When it returns, every process that it started has ended.
func (p Program) Run(ctx context.Context, logs Logs) (Sample, error) {
	files := map[string]*os.File{}
	for _, stream := range []string{"stdout", "stderr", "load"} {
		file, err := os.Create(logs.Path(stream))
		if err != nil {
			return Sample{}, err
		}
		defer file.Close()
		files[stream] = file
	}
	cmd := exec.Command(p.Binary, p.Args...)
	cmd.Dir, cmd.Stderr, p.Load.Output = p.Dir, files["stderr"], files["load"]
	cmd.Env = append(cmd.Environ(), p.Env...)
	if p.KeepStdout {
		cmd.Stdout = files["stdout"]
	}
	if p.Stdin != nil {
		if _, err := p.Stdin.Seek(0, io.SeekStart); err != nil {
			return Sample{}, err
		}
		cmd.Stdin = p.Stdin
	}
	ended, err := process.Run(ctx, process.Job{Cmd: cmd, Load: p.Load})
	sample := Sample{CPU: ended.CPU, Wall: ended.Wall}
	switch {
	case errors.Is(err, process.ErrLoadFailed):
		return sample, fmt.Errorf("%w%s", err, logs.Tail("load"))
	case err != nil:
		return sample, fmt.Errorf("%w%s", err, logs.Tail("stderr"))
	case ended.Stopped:
		sample.Shutdown = ended.State.String()
	case !ended.State.Success():
		sample.Exit = ended.State.String()
	}
	return sample, nil
}

// Tail returns the end of a stream as the end of an error message, or "" if it is empty.
func (l Logs) Tail(stream string) string {
	const maxBytes, maxLines = 64 << 10, 20
	file, err := os.Open(l.Path(stream))
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-maxBytes, io.SeekEnd) // a shorter file is read from its start
	text, _ := io.ReadAll(file)
	var lines []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && !strings.HasPrefix(line, "SCHED ") {
			lines = append(lines, terminal.Safe(line))
		}
	}
	// A crash says most in its first line, which its stacks would push out.
	if i := slices.IndexFunc(lines, func(s string) bool { return strings.HasPrefix(s, "panic: ") || strings.HasPrefix(s, "fatal error: ") }); i >= 0 {
		lines = lines[i : i+1]
	}
	if len(lines) == 0 {
		return ""
	}
	return "; it said:\n  " + strings.Join(lines[max(len(lines)-maxLines, 0):], "\n  ")
}
