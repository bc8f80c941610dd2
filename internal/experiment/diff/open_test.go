package diff

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/schedtax/schedtax/internal/capture"
)

// schema1 was written by the first release. It must open for ever.
const schema1 = "testdata/schema1.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func folder(t *testing.T, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestSchema1Opens(t *testing.T) {
	r := Compare(must(Open(t.Context(), schema1)), side(run(0.6, 0.01)))
	if statuses(r) != "fixed" || r.Findings[0].Rule != "chatty-channel" || r.Findings[0].Line != 67 || r.Before.Doubt != "" || r.Tax.Before < 0.5 || r.Saving.Share < 0.5 {
		t.Errorf("got %+v", r)
	}
}

func TestAFolderCountsEachRunOnce(t *testing.T) {
	text := must(os.ReadFile(schema1))
	var saved bytes.Buffer
	if err := capture.Write(&saved, &capture.Capture{Program: capture.Program{Origin: capture.FromRun}}); err != nil {
		t.Fatal(err)
	}
	runs := must(Open(t.Context(), folder(t, map[string][]byte{
		"1.json":            text,
		"1-powershell.json": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)),
		"1-notepad.json":    append([]byte("\ufeff"), text...),
		"2.schedtax":        saved.Bytes(),
		"notes.txt":         []byte("before the fix"),
		".DS_Store":         {0},
	})))
	warnings := strings.Join(runs.Warnings, "\n")
	if len(runs.Reports) != 2 || strings.Count(warnings, "counts once") != 2 || strings.Count(warnings, "left out") != 1 {
		t.Errorf("got %d runs, and:\n%s", len(runs.Reports), warnings)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		"":                                   "neither a capture",
		"\x1f\x8b a profile":                 "neither a capture",
		`{"schema": 1, "recommended": 2}`:    "neither a capture",
		`{"schema": 2, "verdict": {"a": 1}}`: "install a newer schedtax",
		`{"schema": 1, "verd`:                "cut short",
		"PK\x03\x04":                         "cut short",
	} {
		name := filepath.Join(folder(t, map[string][]byte{"run": []byte(content)}), "run")
		if _, err := Open(t.Context(), name); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), name) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
	if _, err := Open(t.Context(), t.TempDir()); err == nil || !strings.Contains(err.Error(), "holds no capture") {
		t.Errorf("an empty folder: got %v", err)
	}
}
