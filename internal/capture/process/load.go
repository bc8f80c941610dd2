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

	"golang.org/x/sync/errgroup"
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
	// Warmup is the time that the program gets to start. The command begins no sooner.
	Warmup time.Duration
	// Copies, if above one, runs the command that many times at once.
	Copies int
	// After, if set, is called when the command has succeeded, before the server is stopped.
	After func(context.Context)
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

// start calls begin just before the command starts.
func (l Load) start(ctx context.Context, begin func()) *loading {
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
			begin()
			run.begun.Store(true)
			began := time.Now()
			err = l.runCopies(ctx)
			run.wall = time.Since(began)
			if err == nil && l.After != nil {
				l.After(ctx)
			}
		}
		if ctx.Err() == nil {
			run.err = err
		}
	}()
	return run
}

func (l Load) runCopies(ctx context.Context) error {
	var copies errgroup.Group
	for range max(l.Copies, 1) {
		copies.Go(func() error {
			cmd := Shell(l.Command)
			cmd.Stdout = l.Output
			cmd.Stderr = l.Output
			result, err := Run(ctx, Job{Cmd: cmd})
			if err == nil && !result.State.Success() {
				return fmt.Errorf("%w (%s)", ErrLoadFailed, result.State)
			}
			return err
		})
	}
	return copies.Wait()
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
		return fmt.Errorf("the program ended before the load began (%s), "+
			"and --load needs a server that stays in the foreground", server.State)
	}
	server.Wall = run.wall
	return cmp.Or(ctx.Err(), run.err)
}

func (l Load) awaitReady(ctx context.Context) error {
	select {
	case <-time.After(l.Warmup):
	case <-ctx.Done():
		return ctx.Err()
	}
	for began := time.Now(); !l.listening(ctx); {
		switch waited := time.Since(began); {
		case l.Ready == "" && l.Warmup+waited >= startDelay:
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
