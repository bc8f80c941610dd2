package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
)

// The scripts in cmd/schedtax/testdata test this package from end to end.

func TestBenchmarkScannerIgnoresHowOutputIsCut(t *testing.T) {
	output := "goos: linux\n" + strings.Repeat("x", 3*maxBenchmarkLine) + "\n" +
		"BenchmarkParse/small-2   \t 1000\t  12.5 ns/op\t 8 B/op\nBenchmarkFails\nBenchmarkSum \t 7\t 300 ns/op\r\nPASS\n"
	want := []capture.Benchmark{{Name: "BenchmarkParse/small-2", Iterations: 1000, NsPerOp: 12.5}, {Name: "BenchmarkSum", Iterations: 7, NsPerOp: 300}}
	for _, size := range []int{1, 7, len(output)} {
		var scanner BenchmarkScanner
		for piece := range slices.Chunk([]byte(output), size) {
			_, _ = scanner.Write(piece)
		}
		if !slices.Equal(scanner.Results, want) {
			t.Errorf("in pieces of %d: %+v", size, scanner.Results)
		}
	}
}

func TestOneBuildIsCapturedTwice(t *testing.T) {
	file := filepath.Join(t.TempDir(), "forever.go")
	const source = "package main\n\nimport \"os\"\n\nfunc main() {\n\tfor os.Getenv(\"FAIL\") == \"\" {\n\t}\n\tos.Exit(4)\n}\n"
	if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := Build(t.Context(), Target{Patterns: []string{file}})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()

	signals := make(chan os.Signal, 1)
	stopped, err := p.Capture(Run{Signals: signals, Progress: func(progress Progress) {
		if !progress.Stopping && progress.CPU > 0 {
			signals <- os.Interrupt
		}
	}})
	if err != nil || stopped.Program.Failure != "" || len(stopped.Windows) == 0 || stopped.Program.Usage.CPU() <= 0 {
		t.Errorf("interrupted: %+v, %v", stopped, err)
	}
	failed, err := p.Capture(Run{Env: []string{"FAIL=1"}, Duration: time.Hour})
	if err != nil || failed.Program.Failure != "exit status 4" {
		t.Errorf("failing: %+v, %v", failed, err)
	}
}
