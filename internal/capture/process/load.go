package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"
)

const (
	// startDelay is what a server gets when there is no address to watch.
	startDelay = time.Second
	readyPoll  = 20 * time.Millisecond
	readyLimit = 30 * time.Second
)

// ErrLoadFailed marks a load command that ended badly.
var ErrLoadFailed = errors.New("the load command failed")

// A Load makes a program a server, which runs as long as the command does.
type Load struct {
	// Command is a line for the shell. Without one, the program ends by itself.
	Command string
	// Ready, if set, is the TCP address at which the server listens once it has started.
	Ready string
	// Output takes the command's stdout and stderr.
	Output io.Writer
}

// A loading is a Load under way. Its wall and err may be read once over is closed.
type loading struct {
	cancel context.CancelFunc
	over   chan struct{}
	begun  atomic.Bool
	wall   time.Duration
	err    error
}

func (l Load) start(ctx context.Context) *loading {
	ctx, cancel := context.WithCancel(ctx)
	run := &loading{cancel: cancel}
	if l.Command == "" {
		return run
	}
	run.over = make(chan struct{})
	go func() {
		defer close(run.over)
		err := l.awaitReady(ctx)
		if err == nil {
			run.begun.Store(true)
			cmd := shellCommand(l.Command)
			cmd.Stdout, cmd.Stderr = l.Output, l.Output
			var result Result
			if result, err = Run(ctx, Job{Cmd: cmd}); err == nil && !result.State.Success() {
				err = fmt.Errorf("%w (%s)", ErrLoadFailed, result.State)
			}
			run.wall = result.Wall
		}
		if ctx.Err() == nil {
			run.err = err
		}
	}()
	return run
}

// finish ends the load of a server that has ended. One that ended well may have
// been told to by its load, which is then left to finish.
func (run *loading) finish(ctx context.Context, server *Result) error {
	if run.over == nil {
		return ctx.Err()
	}
	early := !run.begun.Load() && !server.Stopped
	if early || !server.State.Success() {
		run.cancel()
	}
	<-run.over
	if early {
		return fmt.Errorf("the program ended before the load began (%s), and --load needs a server that stays in the foreground", server.State)
	}
	server.Wall = run.wall
	return cmp.Or(ctx.Err(), run.err)
}

func (l Load) awaitReady(ctx context.Context) error {
	for began := time.Now(); !l.listening(ctx); {
		switch waited := time.Since(began); {
		case l.Ready == "" && waited >= startDelay:
			return nil
		case waited >= readyLimit:
			return fmt.Errorf("nothing listened on %s within %s; check the address in --ready", l.Ready, readyLimit)
		}
		select {
		case <-time.After(readyPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (l Load) listening(ctx context.Context) bool {
	if l.Ready == "" {
		return false
	}
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", l.Ready)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
