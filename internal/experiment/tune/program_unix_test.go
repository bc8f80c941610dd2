//go:build unix

package tune

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
)

// TestMain lets the test binary stand in for the program that is tuned.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "act" {
		os.Exit(m.Run())
	}
	switch os.Args[2] {
	case "override":
		runtime.GOMAXPROCS(7)
		time.Sleep(time.Second)
	case "fail":
		input, _ := io.ReadAll(os.Stdin)
		fmt.Fprintf(os.Stderr, "cannot parse %s\n", input)
		os.Exit(4)
	}
}

func acting(t *testing.T, role string, stdin *os.File) *Program {
	target := launch.Target{Patterns: os.Args[:1], Notify: func(string) {}}
	program, err := Open(t.Context(), target, experiment.Workload{Args: []string{"act", role}, Stdin: stdin})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { program.Close() })
	return program
}

func TestABinaryThatSetsGOMAXPROCSIsNoticed(t *testing.T) {
	r, err := Run(t.Context(), Plan{CPUs: 2, Budget: time.Minute, Measure: acting(t, "override", nil).Measure})
	if err != nil || r.Verdict != report.TuneOverridden || r.OverriddenTo != 7 || r.Recommended != 0 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestEveryRunReadsStdinAndAFailureShowsStderr(t *testing.T) {
	stdin, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	fmt.Fprint(stdin, "the input")
	program := acting(t, "fail", stdin)
	for range 2 {
		_, err := program.Measure(t.Context(), experiment.Change{})
		if err == nil || !strings.Contains(err.Error(), "exit status 4") || !strings.Contains(err.Error(), "the input") {
			t.Errorf("got %v", err)
		}
	}
}
