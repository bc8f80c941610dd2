package rewrite

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	"github.com/schedtax/schedtax/internal/report"
)

var update = flag.Bool("update", false, "rewrite the expected patches")

// A mark such as "// FINDING polling" puts a finding on its line. A lever's name may follow.
var mark = regexp.MustCompile(`// FINDING (\S+) ?(\S*)`)

// Each archive in testdata holds packages with a func Run, and the patches
// that their findings give. Every patched Run must return what the original does.
func TestRewrites(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			must(t, err)
			dir, err := filepath.EvalSymlinks(t.TempDir())
			must(t, err)
			write := func(name string, text []byte) {
				must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
				must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
			}
			write("go.mod", []byte("module m\n\ngo 1.25\n"))
			for _, f := range archive.Files {
				write(f.Name, f.Data)
			}
			source, err := Load(packages.Config{Dir: dir}, "./...")
			must(t, err)

			var got, imports, checks string
			for _, f := range archive.Files {
				finding, original := findingIn(filepath.Join(dir, f.Name), string(f.Data)), filepath.Dir(f.Name)
				if finding.Rule == "" {
					continue
				}
				if source.file(finding.File) == nil {
					t.Fatalf("%s does not compile", f.Name)
				}
				imports += fmt.Sprintf("import %s \"m/%[1]s\"\n", original)
				checks += fmt.Sprintf("_ = %s.Run\n", original)
				got += "=== " + f.Name + "\n"
				for i, change := range source.Changes(finding) {
					files, err := Apply(change)
					must(t, err)
					_, hunks, _ := strings.Cut(string(diff.Diff("", f.Data, "", files[finding.File])), "+++ \n")
					got += "# " + change.Summary + "\n" + hunks
					variant := fmt.Sprint(original, i)
					write(variant+"/a.go", files[finding.File])
					imports += fmt.Sprintf("import %s \"m/%[1]s\"\n", variant)
					checks += fmt.Sprintf("if got, want := fmt.Sprint(%s.Run()), fmt.Sprint(%s.Run()); got != want { fmt.Println(%[1]q, got, want) }\n", variant, original)
				}
			}
			write("main.go", []byte("package main\nimport \"fmt\"\n"+imports+"func main() {\n"+checks+"}\n"))
			cmd := exec.Command("go", "run", ".")
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
				t.Errorf("the patched packages misbehave: %v\n%s", err, out)
			}
			golden := strings.TrimSuffix(path, ".txtar") + ".golden"
			if *update {
				must(t, os.WriteFile(golden, []byte(got), 0o600))
			}
			if want, _ := os.ReadFile(golden); got != string(want) {
				t.Errorf("%s", diff.Diff(golden, want, "got", []byte(got)))
			}
		})
	}
}

func findingIn(path, text string) (finding report.Finding) {
	for i, line := range strings.Split(text, "\n") {
		m, at := mark.FindStringSubmatch(line), report.Location{File: path, Line: i + 1}
		if m != nil && finding.Rule != "" {
			finding.Related = append(finding.Related, report.Related{Location: at})
		} else if m != nil {
			finding = report.Finding{Rule: m[1], Location: at, Owner: report.OwnerModule, Lever: m[2]}
			if strings.Contains(text, "io.Pipe()") {
				finding.Origin = &report.Location{Func: "io.(*pipe).write"}
			}
		}
	}
	return finding
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
