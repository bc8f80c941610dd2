package child

import (
	"context"
	"errors"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	Serve(func(ctx context.Context, request string) (int, error) {
		switch request {
		case "fail":
			return 0, errors.New("no such luck")
		case "hang":
			<-ctx.Done()
			return 0, ctx.Err()
		}
		return os.Getpid(), nil
	}, func() {})
	os.Exit(m.Run())
}

func start(t *testing.T) *Process {
	p, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func TestRepliesAndErrorsComeFromAnotherProcess(t *testing.T) {
	p := start(t)
	var pid int
	if err := p.Call(t.Context(), "pid", &pid); err != nil || pid != p.cmd.Process.Pid {
		t.Errorf("got pid %d, %v; want %d", pid, err, p.cmd.Process.Pid)
	}
	if err := p.Call(t.Context(), "fail", &pid); err == nil || err.Error() != "no such luck" {
		t.Errorf("got %v, want the child's error", err)
	}
}

func TestCancellingStopsABusyChild(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := start(t)
	go cancel()
	if err := p.Call(ctx, "hang", new(int)); err == nil || !p.cmd.ProcessState.Exited() {
		t.Errorf("got %v, with the child in state %v", err, p.cmd.ProcessState)
	}
}
