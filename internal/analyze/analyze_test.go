package analyze

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence/evidencetest"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	contended = "sync.(*Mutex).lockSlow sync.(*Mutex).Lock main.add:4"
	computing = "main.add:5"
	parked    = ".schedule .park_m .mcall"
)

// profileOf returns a capture of one loose profile, with so many samples under each stack.
func profileOf(t *testing.T, samples map[string]int64) *capture.Capture {
	t.Helper()
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples"}, {Type: "cpu"}}}
	for stack, n := range samples {
		sample := &profile.Sample{Value: []int64{n, n * int64(10*time.Millisecond)}}
		for _, f := range evidencetest.Stack(stack) {
			id := uint64(len(p.Location) + 1)
			function := &profile.Function{ID: id, Name: f.Func, Filename: f.File}
			location := &profile.Location{ID: id, Line: []profile.Line{{Function: function, Line: int64(f.Line)}}}
			p.Function, p.Location, sample.Location = append(p.Function, function), append(p.Location, location), append(sample.Location, location)
		}
		p.Sample = append(p.Sample, sample)
	}
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	return &capture.Capture{
		Program: capture.Program{Origin: capture.FromFiles, Name: "cpu.pprof"},
		Windows: []capture.Window{{Kind: capture.CPUProfile, Name: "cpu.pprof", Data: capture.BytesData(data.Bytes())}},
	}
}

func mustAnalyze(t *testing.T, c *capture.Capture, sourceDirs ...string) *report.Report {
	t.Helper()
	r, err := Analyze(t.Context(), c, Options{SourceDirs: sourceDirs})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func sourceDir(t *testing.T, above, line string) string {
	t.Helper()
	dir := t.TempDir()
	text := "package main\nfunc add() {\n" + above + "\n" + line + "\n\tn++\n}\n"
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestStacksBeginAtMainAsATracesDo(t *testing.T) {
	for _, stack := range mustAnalyze(t, profileOf(t, map[string]int64{"main.main:5 .main": 200, ".main": 1})).Stacks {
		if len(stack.Frames) != 1 {
			t.Errorf("got the stack %v", stack.Frames)
		}
	}
}

func TestABadFileInAFolderIsOnlyAWarning(t *testing.T) {
	c := profileOf(t, map[string]int64{computing: 200})
	bad := capture.Window{Kind: capture.Trace, Name: "cut", Data: capture.BytesData([]byte("go 1.26 trace\x00\x00\x00\x01"))}
	c.Windows = append(c.Windows, bad)
	if r := mustAnalyze(t, c); r.Verdict != report.Healthy || !strings.HasPrefix(r.Warnings[0], "cut is left out") {
		t.Errorf("got %s and %q", r.Verdict, r.Warnings)
	}
	c.Windows = []capture.Window{bad}
	if _, err := Analyze(t.Context(), c, Options{}); err == nil {
		t.Error("a folder with nothing usable gave a report")
	}
}

func TestThinEvidenceIsNeverHealthy(t *testing.T) {
	for name, test := range map[string]struct {
		samples map[string]int64
		want    report.Verdict
	}{
		"plenty of plain work":          {map[string]int64{computing: 500}, report.Healthy},
		"a little plain work":           {map[string]int64{computing: 60}, report.InsufficientEvidence},
		"no samples":                    {nil, report.InsufficientEvidence},
		"a few samples, all contended":  {map[string]int64{contended: 20}, report.InsufficientEvidence},
		"enough to see a large cost":    {map[string]int64{contended: 50, computing: 10}, report.Taxed},
		"a large tax that no rule fits": {map[string]int64{"sync.(*WaitGroup).Add main.add:4": 200, computing: 300}, report.InsufficientEvidence},
		"a tax that needs a trace":      {map[string]int64{parked: 100, computing: 400}, report.InsufficientEvidence},
	} {
		r := mustAnalyze(t, profileOf(t, test.samples))
		if r.Verdict != test.want {
			t.Errorf("%s: got %s, want %s", name, r.Verdict, test.want)
		}
		if r.Verdict == report.InsufficientEvidence && (len(r.Warnings) == 0 || len(r.Next) == 0) {
			t.Errorf("%s: it does not say why, or what to capture: %q, %v", name, r.Warnings, r.Next)
		}
	}
}

func TestMoreWorkIsNotAskedOfAProgramWhoseWorkMissedTheSamples(t *testing.T) {
	for seconds, want := range map[float64]string{0.1: "give the program", 1.2: "run it again"} {
		a := analysis{Report: &report.Report{CPUSeconds: &seconds, Profile: &report.Profile{Samples: 31}}}
		if got := a.howToRunBetter(); !strings.HasPrefix(got, want) {
			t.Errorf("after %v s of CPU, got %q", seconds, got)
		}
	}
}

func TestTheBillAddsUp(t *testing.T) {
	r := mustAnalyze(t, profileOf(t, map[string]int64{contended: 300, computing: 400, parked: 200, ".gcBgMarkWorker": 100, ".schedtaxAgent": 50}))
	var lines, stacks float64
	for _, line := range r.Tax.Lines {
		lines += line.Share()
	}
	for _, stack := range r.Stacks {
		stacks += stack.Seconds
	}
	for name, pair := range map[string][2]float64{
		"tax": {r.Tax.Share, 0.5}, "work": {r.Tax.WorkShare, 0.4}, "GC": {r.Tax.GCShare, 0.1},
		"measured": {r.Tax.Measured, 0.3}, "unattributed": {r.Tax.Unattributed, 0.2},
		"lines": {lines, 0.5}, "stacks": {stacks, 10.5}, "CPU": {*r.CPUSeconds, 10.5},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-9 {
			t.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestListsAreNeverNull(t *testing.T) {
	for _, c := range []*capture.Capture{{}, profileOf(t, map[string]int64{computing: 500}), profileOf(t, map[string]int64{contended: 500})} {
		text, err := json.Marshal(mustAnalyze(t, c))
		if err != nil || bytes.Contains(text, []byte("null")) {
			t.Errorf("got %s, %v", text, err)
		}
	}
}

func TestACommentAcceptsAFinding(t *testing.T) {
	for name, test := range map[string]struct {
		above, line string
		accepted    bool
	}{
		"on the line":         {"", "\tmu.Lock() //schedtax:accept lock-contention by design", true},
		"on the line above":   {"\t//schedtax:accept lock-contention by design", "\tmu.Lock()", true},
		"for another rule":    {"", "\tmu.Lock() //schedtax:accept polling by design", false},
		"for the line before": {"\tother.Lock() //schedtax:accept lock-contention by design", "\tmu.Lock()", false},
	} {
		r := mustAnalyze(t, profileOf(t, map[string]int64{contended: 300, computing: 200}), sourceDir(t, test.above, test.line))
		accepted := r.Verdict == report.Healthy && len(r.Findings) == 0 && len(r.Accepted) == 1 && r.Accepted[0].Reason == "by design"
		if accepted != test.accepted {
			t.Errorf("%s: got %s with accepted %+v", name, r.Verdict, r.Accepted)
		}
	}
}

func TestSourceThatCannotBeQuotedIsNoted(t *testing.T) {
	for dir, want := range map[string]string{sourceDir(t, "", "\t// moved"): "not the text that was built", t.TempDir(): "holds none"} {
		r := mustAnalyze(t, profileOf(t, map[string]int64{contended: 300, computing: 200}), dir)
		if r.Findings[0].Source != "" || !strings.Contains(strings.Join(r.Warnings, "\n"), want) {
			t.Errorf("quoted %q, with warnings %q; want %q", r.Findings[0].Source, r.Warnings, want)
		}
	}
}

func TestACaptureKeepsTheSourceThatItShowed(t *testing.T) {
	c := profileOf(t, map[string]int64{contended: 300, computing: 200})
	c.Sources = mustAnalyze(t, c, sourceDir(t, "", "\tmu.Lock()")).Sources
	if got := mustAnalyze(t, c).Findings[0].Source; strings.TrimSpace(got) != "mu.Lock()" {
		t.Errorf("with the source gone, the line reads %q", got)
	}
}

func TestATracedProfileNamesTheFlightRecorder(t *testing.T) {
	r := mustAnalyze(t, profileOf(t, map[string]int64{".traceStack .chansend1 main.a:10": 200, ".chansend1 main.a:10": 200}))
	if !strings.Contains(strings.Join(r.Warnings, "\n"), "flight recorder") {
		t.Errorf("got %q", r.Warnings)
	}
}
