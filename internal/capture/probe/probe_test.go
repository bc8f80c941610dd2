package probe

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

var targets = flag.String("targets", "", "GOOS/GOARCH pairs to compile the edited runtime for, with the go command on PATH")

func goroot(t *testing.T) string {
	out, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

func TestEditsMoveNoLine(t *testing.T) {
	files, err := Fit(goroot(t), "linux", "amd64")
	if err != nil {
		t.Fatal(err)
	}
	for name, edited := range files {
		original, err := os.ReadFile(name)
		if err != nil {
			continue // an added file
		}
		lines := strings.Split(string(edited), "\n")
		for i, line := range strings.Split(strings.TrimSpace(string(original)), "\n") {
			if line != lines[i] && !strings.Contains(lines[i], "schedtax") {
				t.Fatalf("%s:%d is %q, and was %q", name, i+1, lines[i], line)
			}
		}
	}
}

func TestAnUnknownToolchainIsRefused(t *testing.T) {
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "src", "runtime"), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(root, "src", "runtime", "runtime2.go"), []byte("package runtime\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := Fit(root, "linux", "amd64"); err == nil || !strings.Contains(err.Error(), "runtime2.go has changed") {
		t.Errorf("got %v", err)
	}
	if _, err := Fit(goroot(t), "linux", "riscv64"); err == nil {
		t.Error("an architecture with no frame pointers was accepted")
	}
}

func TestLinksFor(t *testing.T) {
	if *targets == "" {
		t.Skip("give -targets")
	}
	for target := range strings.FieldsSeq(*targets) {
		goos, goarch, _ := strings.Cut(target, "/")
		files, err := Fit(goroot(t), goos, goarch)
		if err != nil {
			t.Fatal(err)
		}
		dir, replace := t.TempDir(), map[string]string{}
		write := func(name string, text []byte) string {
			name = filepath.Join(dir, name)
			if err := os.WriteFile(name, text, 0o666); err != nil {
				t.Fatal(err)
			}
			return name
		}
		for name, text := range files {
			replace[name] = write(strconv.Itoa(len(replace)), text)
		}
		overlay, _ := json.Marshal(map[string]any{"Replace": replace})
		build := exec.Command("go", "build", "-o", os.DevNull, "-overlay", write("overlay", overlay), write("main.go", []byte("package main\nimport \"os\"\nfunc main() { os.Getwd() }\n")))
		build.Dir, build.Env = dir, append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch)
		if out, err := build.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", target, err, out)
		}
	}
}
