package tune

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"

	"github.com/schedtax/schedtax/internal/capture/process"
)

// A Program is an executable, and the way to run it.
type Program struct {
	Binary string
	Args   []string
	// HasAgent is set for a binary that schedtax built.
	HasAgent bool
	// Stdin, if set, is given to every run from its start.
	Stdin *os.File
	Load  process.Load
}

// Measure runs the program once with the given GOMAXPROCS. When it returns,
// every process that it started has ended.
func (p Program) Measure(ctx context.Context, procs int) (Sample, error) {
	dir, err := os.MkdirTemp("", "schedtax-")
	if err != nil {
		return Sample{}, fmt.Errorf("%w; set TMPDIR to a folder that you may write to", err)
	}
	defer os.RemoveAll(dir)
	watch, err := newProbe(p.HasAgent, dir)
	if err != nil {
		return Sample{}, err
	}
	cmd := exec.Command(p.Binary, p.Args...)
	cmd.Env = append(os.Environ(), "GOMAXPROCS="+strconv.Itoa(procs), watch.env())
	if p.Stdin != nil {
		if _, err := p.Stdin.Seek(0, io.SeekStart); err != nil {
			return Sample{}, err
		}
		cmd.Stdin = p.Stdin
	}
	log, err := os.CreateTemp(dir, "stderr")
	if err != nil {
		return Sample{}, err
	}
	defer log.Close()
	cmd.Stderr, p.Load.Output = log, log
	ended, err := process.Run(ctx, process.Job{Cmd: cmd, Load: p.Load})
	if err == nil && ended.Failed() {
		err = fmt.Errorf("the program failed (%s)", ended.State)
	}
	if err != nil {
		text, _ := os.ReadFile(log.Name())
		return Sample{}, fmt.Errorf("%w; its stderr ended:\n  %s", err, text[max(len(text)-2000, 0):])
	}
	sample := Sample{CPU: ended.CPU, Wall: ended.Wall}
	watch.read(log.Name(), &sample)
	return sample, nil
}
