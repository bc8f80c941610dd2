package analyze

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/rules"
)

var (
	update = flag.Bool("update", false, "rewrite testdata/pinned.txt")
	pin    = flag.String("pin", "", "copy this `capture`, which was made with -trimpath, into testdata without its traces and folders")
)

func readCapture(t *testing.T, name string) *capture.Capture {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	c, err := capture.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func withoutBinaryPath(t *testing.T, data capture.Data) capture.Data {
	in, err := data.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	p, err := profile.Parse(in)
	if err != nil {
		t.Fatal(err)
	}
	for _, mapping := range p.Mapping {
		mapping.File = ""
	}
	var out bytes.Buffer
	if err := p.Write(&out); err != nil {
		t.Fatal(err)
	}
	return capture.BytesData(out.Bytes())
}

func pinCapture(t *testing.T, name string) {
	c := readCapture(t, name)
	c.Windows = slices.DeleteFunc(c.Windows, func(w capture.Window) bool { return w.Kind == capture.Trace })
	for i, w := range c.Windows {
		if w.Kind == capture.HeapProfile {
			c.Windows[i].Data = withoutBinaryPath(t, w.Data)
		}
	}
	c.Program.Host = ""
	for i := range c.Program.Modules {
		c.Program.Modules[i].Dir = ""
	}
	var file bytes.Buffer
	if err := capture.Write(&file, c); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join("testdata", filepath.Base(name)), file.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
}

// TestPinnedCaptures makes a change to the rules or to the saving model show up as a diff.
// Each capture is of a program in accuracy/programs, and is named after the rule that fits it.
func TestPinnedCaptures(t *testing.T) {
	if *pin != "" {
		pinCapture(t, *pin)
	}
	var got strings.Builder
	for _, rule := range rules.All() {
		r := mustAnalyze(t, readCapture(t, filepath.Join("testdata", rule.Name+".schedtax")))
		if len(r.Findings) == 0 || r.Findings[0].Rule != rule.Name {
			t.Errorf("the capture for %s gave %+v", rule.Name, r.Findings)
		}
		for _, f := range r.Findings {
			fmt.Fprintf(&got, "%s: %s, %s, saves %.0f%% (%.0f%% to %.0f%%)\n",
				path.Base(r.Program.Name), f.Name(), f.Owner, 100*f.Saving.Share, 100*f.Saving.Low, 100*f.Saving.High)
		}
	}
	const golden = "testdata/pinned.txt"
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile(golden); strings.ReplaceAll(string(want), "\r\n", "\n") != got.String() {
		t.Errorf("got\n%s\nwant\n%s\nif the change is meant, run: go test ./internal/analyze -update", &got, want)
	}
}

func TestTheBillDoesNotDenyAFixForAFindingsOwnGarbage(t *testing.T) {
	r := mustAnalyze(t, readCapture(t, filepath.Join("testdata", "tiny-goroutines.schedtax")))
	found := r.Findings[0]
	for _, row := range r.Overhead.Lines {
		if row.What == "allocation" && row.File == found.File && row.Line == found.Line {
			if !strings.Contains(row.Why, "this line has a finding") {
				t.Errorf("the allocations of %s are explained with %q", found.Name(), row.Why)
			}
			return
		}
	}
	t.Errorf("the bill has no allocations for %s", found.Name())
}
