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

func acting(args ...string) Probe {
	return Probe{Program: experiment.Program{Binary: os.Args[0], Args: append([]string{"act"}, args...)}}
}

func TestABinaryThatSetsGOMAXPROCSIsNoticed(t *testing.T) {
	r, err := Run(t.Context(), Plan{CPUs: 2, Budget: time.Minute, Measure: acting("override").Measure})
	if err != nil || r.Verdict != report.TuneOverridden || r.OverriddenTo != 7 || r.Recommended != 0 {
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
