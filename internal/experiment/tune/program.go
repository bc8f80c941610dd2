package tune

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"
)

const (
	// startDelay is what a server gets when there is no address to watch.
	startDelay = time.Second
	readyPoll  = 20 * time.Millisecond
	readyLimit = 30 * time.Second
)

// A Program is an executable, and the way to run it.
type Program struct {
	Binary string
	Args   []string
	// HasAgent is set for a binary that schedtax built.
	HasAgent bool
	// Stdin, if set, is given to every run from its start.
	Stdin *os.File
	// Load, if set, is a shell command. The program is then a server, which runs as long as Load does.
	Load string
	// Ready, if set, is the TCP address at which the server listens once it has started.
	Ready string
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
	if p.listening(ctx) {
		return Sample{}, fmt.Errorf("something already listens on %s; stop it, or give the server another port", p.Ready)
	}
	cmd := exec.Command(p.Binary, p.Args...)
	cmd.Env = append(os.Environ(), "GOMAXPROCS="+strconv.Itoa(procs), watch.env())
	if p.Stdin != nil {
		if _, err := p.Stdin.Seek(0, io.SeekStart); err != nil {
			return Sample{}, err
		}
		cmd.Stdin = p.Stdin
	}
	program, err := start("the program", cmd, dir)
	if err != nil {
		return Sample{}, err
	}

	var sample Sample
	if p.Load == "" {
		sample.Wall, err = program.wait(ctx)
	} else {
		sample.Wall, err = p.serve(ctx, program, dir)
	}
	program.stop()
	if err != nil {
		return Sample{}, err
	}
	sample.CPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	watch.read(program.log, &sample)
	return sample, nil
}

// serve returns how long the load took against a server that has just been started.
func (p Program) serve(ctx context.Context, server *process, dir string) (time.Duration, error) {
	if err := p.awaitReady(ctx, server); err != nil {
		return 0, err
	}
	load, err := start("the load command", shellCommand(p.Load), dir)
	if err != nil {
		return 0, err
	}
	defer load.stop()
	select {
	case <-load.done:
	case <-server.done:
	case <-ctx.Done():
	}
	// A server that ends well may have been told to by its load.
	if server.ended() && !server.cmd.ProcessState.Success() {
		return 0, server.failure("ended under load")
	}
	return load.wait(ctx)
}

func (p Program) awaitReady(ctx context.Context, server *process) error {
	for {
		switch waited := time.Since(server.began); {
		case server.ended():
			return server.failure("ended before the load began, and --load needs a server that stays in the foreground")
		case p.Ready == "" && waited >= startDelay, p.listening(ctx):
			return nil
		case waited >= readyLimit:
			return fmt.Errorf("nothing listened on %s within %s; check the address in --ready", p.Ready, readyLimit)
		}
		select {
		case <-time.After(readyPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p Program) listening(ctx context.Context) bool {
	if p.Ready == "" {
		return false
	}
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", p.Ready)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
