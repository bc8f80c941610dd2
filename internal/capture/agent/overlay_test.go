package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func goroot(t *testing.T) string {
	out, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

// Stacks through runtime/pprof and runtime/trace must keep their true lines.
func TestEditsMoveNoLine(t *testing.T) {
	o, err := NewOverlay(goroot(t), true)
	if err != nil || !o.SeesExit {
		t.Fatalf("the agent does not fit this toolchain: %v", err)
	}
	edited := 0
	for name, text := range o.Files {
		if original, err := os.ReadFile(name); err == nil {
			edited++
			if bytes.Count(text, []byte("\n")) != bytes.Count(original, []byte("\n")) {
				t.Errorf("%s changed its length", name)
			}
		}
	}
	if edited < len(changes) {
		t.Errorf("only %d files were edited", edited)
	}
}

// The toolchain here has only the two packages, as if a later Go had moved every hook.
func TestCompilesWithNoHooks(t *testing.T) {
	installed, bare := goroot(t), t.TempDir()
	for pkg := range changes {
		dir := filepath.Join("src", "runtime", pkg)
		if err := os.CopyFS(filepath.Join(bare, dir), os.DirFS(filepath.Join(installed, dir))); err != nil {
			t.Fatal(err)
		}
	}
	o, err := NewOverlay(bare, true)
	if err != nil || o.SeesExit {
		t.Fatalf("got %v, or an exit hook", err)
	}
	if strings.Contains(installed, "toolchain@") {
		t.Skip("the go command takes no overlay inside the module cache")
	}
	replace := map[string]string{}
	write := func(text []byte) string {
		name := filepath.Join(bare, fmt.Sprint(len(replace)))
		if err := os.WriteFile(name, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return name
	}
	for name, text := range o.Files {
		replace[strings.Replace(name, bare, installed, 1)] = write(text)
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	if out, err := exec.Command("go", "build", "-overlay", write(overlay), "runtime/pprof").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestRefusesAToolchainThatItCannotEdit(t *testing.T) {
	root := t.TempDir()
	for pkg := range changes {
		if err := os.MkdirAll(filepath.Join(root, "src", "runtime", pkg), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := NewOverlay(root, true); err == nil || !strings.Contains(err.Error(), "has no") {
		t.Errorf("got %v", err)
	}
}
