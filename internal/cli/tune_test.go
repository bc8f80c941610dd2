package cli

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/schedtax/schedtax/internal/report"
)

func enterTuneModule(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"go.mod":   "module example.com/job\n\ngo 1.22\n",
		"start.sh": "#!/bin/sh\n",
		"main.go": `package main

import (
	"os"
	"runtime"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		runtime.GOMAXPROCS(3)
	}
	if runtime.GOMAXPROCS(0) == 1 {
		time.Sleep(400 * time.Millisecond)
	}
}
`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTuneAPackage(t *testing.T) {
	enterTuneModule(t)
	var result report.Tuning
	text := expectRun(t, "tune --procs 1,2 --json - .", exitOK, "round 3", "keep GOMAXPROCS=2", "run-queue wait, p99")
	if err := json.Unmarshal([]byte(text), &result); err != nil || result.Recommended != 2 || len(result.Values) != 2 {
		t.Errorf("got %+v, %v", result, err)
	}
	expectRun(t, "tune --procs 1,2 . -- override", exitOK, "sets GOMAXPROCS itself, to 3")
}

func TestTuneUsage(t *testing.T) {
	enterTuneModule(t)
	expectRun(t, "tune", exitUsage, "name a package")
	expectRun(t, "tune --procs 2 .", exitUsage, "two values")
	expectRun(t, "tune --procs 0,2 .", exitUsage, "from 1 to")
	expectRun(t, "tune --max-slowdown -1 .", exitUsage, "give a percentage")
	expectRun(t, "tune --budget 0s .", exitUsage, "above zero")
	expectRun(t, "tune --ready localhost:80 .", exitUsage, "--load")
	expectRun(t, "tune --tags x start.sh", exitUsage, "already built")
	expectRun(t, "tune start.sh", exitError, "not a Go executable")
}
