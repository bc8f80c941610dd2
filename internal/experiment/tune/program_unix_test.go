//go:build unix

package tune

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for the program that is tuned.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "act" {
		os.Exit(m.Run())
	}
	switch role, arg := os.Args[2], os.Args[len(os.Args)-1]; role {
	case "override":
		runtime.GOMAXPROCS(7)
		time.Sleep(time.Second)
	case "fail":
		input, _ := io.ReadAll(os.Stdin)
		fmt.Fprintf(os.Stderr, "cannot parse %s\n", input)
		os.Exit(4)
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

func acting(args ...string) Program {
	return Program{Binary: os.Args[0], Args: append([]string{"act"}, args...)}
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

func TestABinaryThatSetsGOMAXPROCSIsNoticed(t *testing.T) {
	r, err := Run(t.Context(), Plan{CPUs: 2, Budget: time.Minute, Measure: acting("override").Measure})
	if err != nil || r.Verdict != Overridden || r.OverriddenTo != 7 || r.Recommended != 0 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestEveryRunReadsStdinAndAFailureShowsStderr(t *testing.T) {
	program := acting("fail")
	var err error
	if program.Stdin, err = os.CreateTemp(t.TempDir(), ""); err != nil {
		t.Fatal(err)
	}
	defer program.Stdin.Close()
	fmt.Fprint(program.Stdin, "the input")
	for range 2 {
		if _, err := program.Measure(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "exit status 4") || !strings.Contains(err.Error(), "the input") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnInterruptLeavesNoProcess(t *testing.T) {
	pipe, opened, closed := watchPipe(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-opened
		cancel()
	}()
	if _, err := acting("spawn", pipe).Measure(ctx, 1); err == nil {
		t.Error("an interrupted run gave a sample")
	}
	expectEnded(t, closed)
}

func TestAServerLastsAsLongAsItsLoad(t *testing.T) {
	taken := listen(t)
	pipe, _, closed := watchPipe(t)
	server := acting("serve", taken.Addr().String())
	server.Ready, server.Load = taken.Addr().String(), "sleep 0.2; "+holdOpen(pipe)
	if _, err := server.Measure(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "already listens") {
		t.Errorf("a port in use: got %v", err)
	}
	taken.Close()

	if sample, err := server.Measure(t.Context(), 1); err != nil || sample.Wall < 200*time.Millisecond || sample.CPU <= 0 {
		t.Errorf("got %+v, %v", sample, err)
	}
	expectEnded(t, closed)

	server.Load = "echo refused >&2; exit 7"
	if _, err := server.Measure(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "the load command failed (exit status 7); its stderr ended:\n  refused") {
		t.Errorf("a failing load: got %v", err)
	}
	if server.listening(t.Context()) {
		t.Error("the server was left running")
	}
}
