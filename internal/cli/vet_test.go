package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/vet"
)

const vetSource = `package p

import (
	"context"
	"time"
)

func Consume(parent context.Context, items chan int) {
	for {
		ctx, cancel := context.WithTimeout(parent, time.Second)
		select {
		case <-items:
		case <-time.After(time.Minute):
		case <-ctx.Done():
			cancel()
		}
	}
}
`

func enterVetModule(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it type-checks the standard library")
	}
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"go.mod": "module p\n\ngo 1.22\n", "p.go": vetSource} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// expectRun runs a command line, checks its exit code and that stdout or stderr
// holds each wanted text, and returns stdout.
func expectRun(t *testing.T, line string, code int, wanted ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	got := Main(strings.Fields(line), nil, &stdout, &stderr)
	output := stdout.String() + stderr.String()
	if got != code {
		t.Fatalf("%s: exit code %d, want %d\n%s", line, got, code, output)
	}
	for _, text := range wanted {
		if !strings.Contains(output, text) {
			t.Errorf("%s: no %q in:\n%s", line, text, output)
		}
	}
	return stdout.String()
}

func TestVetFindsThenFixes(t *testing.T) {
	enterVetModule(t)
	out := expectRun(t, "vet ./...", exitFlagged, "p.go:10:18: timer-leak: ", "1 finding, of which -fix can mend 1")
	if strings.Contains(out, "timer-churn") {
		t.Errorf("timer-churn is on by default:\n%s", out)
	}
	expectRun(t, "vet -fix", exitOK, "p.go:10:18: fixed timer-leak")

	var result vet.Result
	if err := json.Unmarshal([]byte(expectRun(t, "vet --timerchurn --json - .", exitFlagged)), &result); err != nil {
		t.Fatal(err)
	}
	if len(result.Findings) != 1 || result.Findings[0].Rule != "timer-churn" || result.Findings[0].Line != 13 {
		t.Errorf("after the fix: %+v; want only timer-churn on line 13", result.Findings)
	}
}

func TestVetBadInput(t *testing.T) {
	enterVetModule(t)
	expectRun(t, "vet ./absent", exitError, "absent")
	expectRun(t, "vet -json p.go", exitUsage, "looks like code")
	expectRun(t, "vet -nonsense", exitUsage, "unknown flag: --nonsense")
	t.Setenv("PATH", "")
	expectRun(t, "vet", exitError, "needs the go command")
}

func TestVetAsVettool(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "schedtax.exe")
	if out, err := exec.Command("go", "build", "-o", tool, "../../cmd/schedtax").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	enterVetModule(t)
	for _, tt := range []struct{ args, present, absent string }{
		{".", "p.go:10:18: timer-leak: ", "timer-churn"},
		{"-timerchurn .", "p.go:13:10: timer-churn: ", "timer-leak"},
	} {
		out, err := exec.Command("go", append([]string{"vet", "-vettool=" + tool}, strings.Fields(tt.args)...)...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), tt.present) || strings.Contains(string(out), tt.absent) {
			t.Errorf("go vet %s: error %v, output:\n%s", tt.args, err, out)
		}
	}
	if runtime.GOOS == "windows" {
		return
	}
	// This go command stands in for a release from the future.
	t.Setenv("PATH", filepath.Dir(tool))
	if err := os.WriteFile(filepath.Join(filepath.Dir(tool), "go"), []byte("#!/bin/sh\necho go1.999.0\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(tool, "-V=full").CombinedOutput(); err == nil || !strings.Contains(string(out), "rebuild schedtax") {
		t.Errorf("under a newer Go: error %v, output:\n%s", err, out)
	}
}
