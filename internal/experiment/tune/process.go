package tune

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/terminal"
)

// A process that was asked to end has this long before it is killed.
const stopGrace = 3 * time.Second

// A process is a running command, with all that it starts.
type process struct {
	what string
	cmd  *exec.Cmd
	// log is the file that takes its stderr. A pipe would need a reader, whose
	// CPU would compete with what is being timed.
	log   string
	began time.Time
	done  chan struct{}
	took  time.Duration
}

func start(what string, cmd *exec.Cmd, dir string) (*process, error) {
	log, err := os.CreateTemp(dir, "stderr")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stderr = log
	isolate(cmd)
	p := &process{what: what, cmd: cmd, log: log.Name(), began: time.Now(), done: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%s did not start: %w", what, err)
	}
	go func() {
		_ = cmd.Wait() // the outcome is in ProcessState
		p.took = time.Since(p.began)
		close(p.done)
	}()
	return p, nil
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// wait returns how long the process took to end, if it ended well.
func (p *process) wait(ctx context.Context) (time.Duration, error) {
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-p.done:
	}
	if !p.cmd.ProcessState.Success() {
		return 0, p.failure("failed")
	}
	return p.took, nil
}

// stop ends the process, and then whatever it left running.
func (p *process) stop() {
	if !p.ended() {
		terminateAll(p.cmd.Process)
		select {
		case <-p.done:
		case <-time.After(stopGrace):
		}
	}
	killAll(p.cmd.Process)
	_ = p.cmd.Process.Kill() // in case it left its group
	<-p.done
}

// failure describes a process that has ended, with the last of its stderr.
func (p *process) failure(how string) error {
	message := fmt.Sprintf("%s %s (%s)", p.what, how, p.cmd.ProcessState)
	if lines := lastLines(p.log); len(lines) > 0 {
		message += "; its stderr ended:\n  " + strings.Join(lines, "\n  ")
	}
	return errors.New(message)
}

func lastLines(path string) (lines []string) {
	const maxBytes, maxLines = 16 << 10, 20
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-maxBytes, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(io.LimitReader(file, maxBytes))
	for line := range strings.Lines(string(tail)) {
		lines = append(lines, terminal.Safe(strings.TrimRight(line, "\r\n")))
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" || strings.HasPrefix(line, "SCHED ") })
	return lines[max(len(lines)-maxLines, 0):]
}
