package try

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/report"
)

func TestTheCopyOfProcsBuildsInAnOldModule(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil || testing.Short() {
		t.Skip("it needs git, and builds a program")
	}
	dir := t.TempDir()
	t.Chdir(dir)
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module example.com/server\n\ngo 1.17\n")
	write("main.go", "package main\n\nfunc main() {}\n")
	project, err := openProject(t.Context(), launch.Target{Patterns: []string{"."}}, false)
	if err != nil {
		t.Fatal(err)
	}
	defer project.close()
	trial := &trial{project: project}
	c, whyNot := trial.followLoad(new(report.Finding))
	if c == nil {
		t.Fatal(whyNot)
	}
	write("procs.patch", project.patch(c.change.Files))
	if _, err := git(t.Context(), dir, "apply", "procs.patch"); err != nil {
		t.Fatal(err)
	}
	deps, err := runTool(t.Context(), dir, nil, "go", "list", "-export", "-deps", ".")
	if err != nil || !strings.Contains(string(deps), "example.com/server/internal/procs/auto") {
		t.Errorf("the patched program has the packages %q: %v", deps, err)
	}
	if c, _ := trial.followLoad(new(report.Finding)); c != nil {
		t.Error("the patch was offered again")
	}
}
