//go:build unix

package process

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for the program that is run.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "act" {
		os.Exit(m.Run())
	}
	switch role, arg := os.Args[2], os.Args[len(os.Args)-1]; role {
	case "serve":
		if _, err := net.Listen("tcp", arg); err != nil {
			panic(err)
		}
		time.Sleep(time.Minute)
	case "spawn":
		if err := exec.Command("/bin/sh", "-c", holdOpen(arg)).Run(); err != nil {
			panic(err)
		}
		time.Sleep(time.Minute)
	}
}

func acting(args ...string) Job {
	return Job{Cmd: exec.Command(os.Args[0], append([]string{"act"}, args...)...)}
}

// holdOpen is a command that leaves behind a process, which ignores SIGTERM and has the pipe open.
func holdOpen(pipe string) string { return "trap '' TERM; exec 3>'" + pipe + "'; sleep 600 &" }

// watchPipe returns a named pipe, and channels that close when it is opened
// and when the last process that holds it has ended.
func watchPipe(t *testing.T) (pipe string, opened, closed chan struct{}) {
	pipe, opened, closed = filepath.Join(t.TempDir(), "pipe"), make(chan struct{}), make(chan struct{})
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	go func() {
		if file, err := os.Open(pipe); err == nil {
			defer file.Close()
			close(opened)
			_, _ = io.Copy(io.Discard, file)
			close(closed)
		}
	}()
	return pipe, opened, closed
}

func expectEnded(t *testing.T, closed chan struct{}) {
	t.Helper()
	select {
	case <-closed:
	case <-time.After(30 * time.Second):
		t.Error("a process was left behind")
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func TestTheEndOfTheContextLeavesNoProcess(t *testing.T) {
	pipe, opened, closed := watchPipe(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-opened
		cancel()
	}()
	if result, err := Run(ctx, acting("spawn", pipe)); !errors.Is(err, context.Canceled) || !result.Stopped {
		t.Errorf("got %+v, %v", result, err)
	}
	expectEnded(t, closed)
}

func TestAServerLastsAsLongAsItsLoad(t *testing.T) {
	for _, foreground := range []bool{false, true} {
		taken := listen(t)
		address := taken.Addr().String()
		serve := func(role, command string) (Result, error) {
			job := acting(role, address)
			job.Foreground, job.Load = foreground, Load{Command: command, Ready: address}
			return Run(t.Context(), job)
		}
		if _, err := serve("serve", "true"); err == nil || !strings.Contains(err.Error(), "already listens") {
			t.Errorf("a port in use: got %v", err)
		}
		taken.Close()

		pipe, _, closed := watchPipe(t)
		if r, err := serve("serve", "sleep 0.1; "+holdOpen(pipe)); err != nil || r.Wall < 100*time.Millisecond || !r.Stopped || r.Failed() {
			t.Errorf("got %+v, %v", r, err)
		}
		expectEnded(t, closed)
		if _, err := serve("serve", "exit 7"); !errors.Is(err, ErrLoadFailed) || !strings.Contains(err.Error(), "exit status 7") {
			t.Errorf("a failing load: got %v", err)
		}
		if _, err := serve("quit", "true"); err == nil || !strings.Contains(err.Error(), "before the load began") {
			t.Errorf("no server: got %v", err)
		}
		if (Load{Ready: address}).listening(t.Context()) {
			t.Error("the server was left running")
		}
	}
}
