package pprofout

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/format/profiles"
	"github.com/schedtax/schedtax/internal/report"
)

var (
	send     = callstack.Frame{Func: "main.produce", File: "app/main.go", Line: 12}
	compute  = callstack.Frame{Func: "main.produce", File: "app/main.go", Line: 11}
	schedule = callstack.Frame{Func: "runtime.schedule", File: "runtime/proc.go", Line: 4000}
)

func export(t *testing.T, stacks ...report.Stack) *bytes.Buffer {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, &report.Report{Stacks: stacks}); err != nil {
		t.Fatal(err)
	}
	return &out
}

func TestSamplesKeepTheirLinesAndLabels(t *testing.T) {
	moved := report.Stack{Frames: callstack.Stack{schedule, send}, Seconds: 1, Category: report.Scheduler, Evidence: report.Estimated, Rule: "chatty-channel"}
	p, err := profile.Parse(export(t, moved, moved,
		report.Stack{Frames: callstack.Stack{send}, Seconds: 0.5, Category: report.Scheduler, Evidence: report.Measured},
		report.Stack{Frames: callstack.Stack{compute}, Seconds: 0.25, Category: report.Work},
		report.Stack{Seconds: 0.125, Category: report.Capture},
	))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range p.Sample {
		text := fmt.Sprint(s.Value, s.Label)
		for _, l := range s.Location {
			text += fmt.Sprintf(" %s:%d", l.Line[0].Function.Filename, l.Line[0].Line)
		}
		got = append(got, text)
	}
	want := []string{
		"[2000000000] map[category:[scheduler] evidence:[estimated] rule:[chatty-channel]] runtime/proc.go:4000 app/main.go:12",
		"[500000000] map[category:[scheduler] evidence:[measured]] app/main.go:12",
		"[250000000] map[category:[work]] app/main.go:11",
		"[125000000] map[category:[capture]]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("samples:\n got %q\nwant %q", got, want)
	}
}

func TestSlicesBelowTheGrainStillAddUp(t *testing.T) {
	slice := report.Stack{Frames: callstack.Stack{send}, Seconds: 4e-6, Category: report.Work}
	p, err := new(profiles.Reader).ReadCPU(export(t, slices.Repeat([]report.Stack{slice}, 1000)...))
	if err != nil {
		t.Fatal(err)
	}
	if p.Total() != 4*time.Millisecond {
		t.Errorf("total = %v, want 4ms", p.Total())
	}
}

func TestNoSamplesIsAnError(t *testing.T) {
	var out bytes.Buffer
	if err := Write(&out, &report.Report{}); !errors.Is(err, ErrNoProfile) || out.Len() > 0 {
		t.Errorf("Write wrote %d bytes and returned %v", out.Len(), err)
	}
}
