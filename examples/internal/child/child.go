// Package child runs part of an example, such as a broker or a load generator,
// in a second copy of the program, so that its CPU time is not the example's.
// The two exchange JSON values over the child's standard input and output.
package child

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
)

const marker = "SCHEDTAX_EXAMPLE_CHILD"

// A Process is the parent's handle on a child.
type Process struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	replies *json.Decoder
	stderr  strings.Builder
}

// Start runs this program again, where [Serve] takes over. The child is told to
// stop on Close, and when the parent dies.
func Start() (*Process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: exec.Command(program)}
	// Settings meant for the program under study must not change its load.
	p.cmd.Env = append(os.Environ(), marker+"=1", "GOMAXPROCS=", "GODEBUG=")
	p.cmd.Stderr = &p.stderr
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.replies = json.NewDecoder(stdout)
	return p, p.cmd.Start()
}

// Call sends a request and waits for the reply. If the child fails instead, the
// error is the child's own. If ctx ends first, the child is told to stop.
func (p *Process) Call(ctx context.Context, request, reply any) error {
	defer context.AfterFunc(ctx, func() { p.stdin.Close() })()
	err := json.NewEncoder(p.stdin).Encode(request)
	if err == nil {
		err = p.replies.Decode(reply)
	}
	if err == nil {
		return nil
	}
	p.Close()
	if said := strings.TrimSpace(p.stderr.String()); said != "" {
		return errors.New(said)
	}
	return fmt.Errorf("child process: %v: %w", p.cmd.ProcessState, err)
}

// Close stops the child and waits for it. It may be called more than once.
func (p *Process) Close() {
	p.stdin.Close()
	_ = p.cmd.Wait() // Call reports the failures that matter
}

// Serve returns at once in the parent. In a child it answers each request with
// handle until told to stop, which also cancels handle's context; then it calls
// cleanUp and exits. Call it first in main.
func Serve[Request, Reply any](handle func(context.Context, Request) (Reply, error), cleanUp func()) {
	if os.Getenv(marker) == "" {
		return
	}
	signal.Ignore(os.Interrupt) // Ctrl-C reaches both; the parent may still need the child
	err := answer(handle)
	cleanUp()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func answer[Request, Reply any](handle func(context.Context, Request) (Reply, error)) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	requests := make(chan Request)
	go func() {
		defer close(requests)
		defer stop()
		for decoder := json.NewDecoder(os.Stdin); ; {
			var request Request
			if decoder.Decode(&request) != nil {
				return
			}
			requests <- request
		}
	}()
	for request := range requests {
		reply, err := handle(ctx, request)
		if err != nil {
			return err
		}
		if err := json.NewEncoder(os.Stdout).Encode(reply); err != nil {
			return err
		}
	}
	return nil
}
