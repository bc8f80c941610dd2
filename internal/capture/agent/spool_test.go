package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/agent/inject"
)

func newSpool(t *testing.T) *Spool {
	s, err := NewSpool(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// addWindow writes the nth one-second window as the agent would. Its data is a sparse file.
func addWindow(t *testing.T, s *Spool, n int, kind capture.Kind, size int64) {
	stem := filepath.Join(s.dir, fmt.Sprintf("%08d", n))
	end := time.Duration(n+1) * time.Second
	text, _ := json.Marshal(capture.Window{Kind: kind, Start: end - time.Second, End: end, After: &capture.Usage{User: end}})
	if err := errors.Join(os.WriteFile(stem+".data", nil, 0o600), os.Truncate(stem+".data", size), os.WriteFile(stem+".json", text, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestLongRunKeepsWindowsFromAllOfIt(t *testing.T) {
	const total = 600
	s, most := newSpool(t), limits[capture.HeapProfile].windows
	for n := range total {
		addWindow(t, s, n, capture.HeapProfile, 1)
		s.Collect()
	}
	windows := s.Windows()
	if files, _ := os.ReadDir(s.dir); len(windows) != most || len(files) != 2*most {
		t.Fatalf("%d windows in %d files, want %d windows", len(windows), len(files), most)
	}
	if first, last := windows[0], windows[most-1]; first.Start != 0 || last.End != total*time.Second {
		t.Errorf("the windows cover %v to %v", first.Start, last.End)
	}
	even := total * time.Second / time.Duration(most)
	for i := 1; i < most; i++ {
		if gap := windows[i].Start - windows[i-1].Start; gap > 3*even {
			t.Errorf("nothing is kept for %v before %v", gap, windows[i].Start)
		}
	}
}

func TestBytesAreBoundedByKind(t *testing.T) {
	s := newSpool(t)
	for n := range 10 {
		addWindow(t, s, 2*n, capture.Trace, limits[capture.Trace].bytes/4)
		addWindow(t, s, 2*n+1, capture.CPUProfile, 1)
	}
	s.Collect()
	kept := map[capture.Kind]int{}
	for _, w := range s.Windows() {
		kept[w.Kind]++
	}
	if kept[capture.Trace] != 4 || kept[capture.CPUProfile] != 10 {
		t.Errorf("kept %v", kept)
	}
}

func TestKilledProgramKeepsOnlyWholeWindows(t *testing.T) {
	s := newSpool(t)
	addWindow(t, s, 0, capture.CPUProfile, 1)
	addWindow(t, s, 1, capture.CPUProfile, 1)
	unfinished := filepath.Join(s.dir, "00000001.json")
	if err := os.Rename(unfinished, unfinished+".tmp"); err != nil {
		t.Fatal(err)
	}
	s.Collect()
	if usage, at, final := s.Latest(); len(s.Windows()) != 1 || usage.User != time.Second || at != time.Second || final {
		t.Errorf("%d windows; latest is %+v at %v, final %v", len(s.Windows()), usage, at, final)
	}

	if err := os.WriteFile(filepath.Join(s.dir, inject.AgentEndFile), []byte(`{"end_ns":9,"after":{"user_ns":7}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if usage, at, final := s.Latest(); usage.User != 7 || at != 9 || !final {
		t.Errorf("after the end, latest is %+v at %v, final %v", usage, at, final)
	}
}
