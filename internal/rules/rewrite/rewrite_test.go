package rewrite

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	"github.com/schedtax/schedtax/internal/report"
)

var update = flag.Bool("update", false, "rewrite the expected patches and reasons")

// The top of testdata/traps.txtar explains these marks.
var (
	findingMark = regexp.MustCompile(`// FINDING (\S+) ?(\S*)`)
	wantMark    = regexp.MustCompile(`(?m)^// (WANT|DECLINE) (\S+) ?(.*)$`)
)

// TestCures checks the patches that must be written, and compares them with cures.golden.
func TestCures(t *testing.T) { golden(t, "testdata/cures.golden", check(t, "testdata/cures.txtar")) }

// TestOldTimers does the same in a module whose go line selects the timers of Go 1.22.
func TestOldTimers(t *testing.T) { golden(t, "testdata/old.golden", check(t, "testdata/old.txtar")) }

// TestTraps checks the programs that a rewrite would break.
func TestTraps(t *testing.T) {
	archives, err := filepath.Glob("testdata/traps*.txtar")
	must(t, err)
	check(t, archives...)
}

// TestLinuxTraps does the same for programs that build only on Linux.
func TestLinuxTraps(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	check(t, "testdata/linux.txtar")
}

// TestOldPanics checks a module in which panics behave as they did in earlier releases of Go and errgroup.
func TestOldPanics(t *testing.T) { check(t, "testdata/old_panics.txtar") }

// TestEveryRewriteIsCovered keeps the cures, the traps and the manual in step with the rewrites.
func TestEveryRewriteIsCovered(t *testing.T) {
	for file, prefix := range map[string]string{
		"testdata/cures.txtar":      "// WANT ",
		"testdata/traps.txtar":      "// DECLINE ",
		"../../../docs/rewrites.md": "### ",
	} {
		text, err := os.ReadFile(file)
		must(t, err)
		for name := range allRewrites() {
			if !strings.Contains(string(text), prefix+name) {
				t.Errorf("%s has no %q", file, prefix+name)
			}
		}
	}
}

func allRewrites() map[string]rewrite {
	named := map[string]rewrite{}
	for _, table := range []map[string][]rewrite{byRule, byLever} {
		for _, rewrites := range table {
			for _, r := range rewrites {
				named[r.name] = r
			}
		}
	}
	return named
}

// A module is a temporary module that holds the programs of an archive.
type module struct {
	t   *testing.T
	dir string
	// programs holds the text of each NAME/main.go, in the archive's order.
	programs []txtar.File
}

func newModule(t *testing.T, archives ...string) *module {
	if testing.Short() {
		t.Skip("builds programs")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := &module{t: t, dir: dir}
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		must(t, err)
		for _, f := range archive.Files {
			if path.Base(f.Name) == "main.go" {
				f.Data = withImports(f.Data)
				m.programs = append(m.programs, f)
			}
			m.write(f.Name, f.Data)
		}
	}
	return m
}

func (m *module) write(name string, text []byte) {
	must(m.t, os.MkdirAll(filepath.Dir(filepath.Join(m.dir, name)), 0o700))
	must(m.t, os.WriteFile(filepath.Join(m.dir, name), text, 0o600))
}

func (m *module) load() *Source {
	source, err := Load(packages.Config{Dir: m.dir}, "./...")
	must(m.t, err)
	return source
}

var knownImports = strings.Fields(`bufio bytes compress/flate compress/gzip context database/sql encoding/binary
	encoding/json errors flag fmt io log math/rand net net/http net/http/httptest os regexp runtime runtime/debug slices
	strconv strings sync sync/atomic time golang.org/x/sync/errgroup google.golang.org/grpc`)

// withImports gives a program that has no package clause one, and the imports that it needs.
func withImports(text []byte) []byte {
	if regexp.MustCompile(`(?m)^package `).Match(text) {
		return text
	}
	code := regexp.MustCompile(`//.*`).ReplaceAll(text, nil)
	head := "package main\n\nimport (\n"
	for _, known := range slices.Sorted(slices.Values(knownImports)) {
		if regexp.MustCompile(`(^|[^\w.])` + path.Base(known) + `\.[A-Z]`).Match(code) {
			head += fmt.Sprintf("\t%q\n", known)
		}
	}
	return append([]byte(head+")\n\n"), text...)
}

// within returns the source as if only the program in dir had been loaded. One load then serves all programs.
func (s *Source) within(dir string) *Source {
	outside := func(name string) bool { return !strings.HasPrefix(name, dir+string(filepath.Separator)) }
	view := *s
	view.files = slices.DeleteFunc(slices.Clone(s.files), func(f *file) bool { return outside(f.path) })
	view.own = slices.DeleteFunc(slices.Clone(s.own), func(root inspector.Cursor) bool {
		return outside(s.config.Fset.File(root.Node().Pos()).Name())
	})
	return &view
}

// check asks for the changes to each program of the archives, and compares them with its marks. It builds every
// changed program, and checks that it prints what the original does. It returns the patches.
func check(t *testing.T, archives ...string) (patches string) {
	t.Parallel()
	m := newModule(t, append([]string{"testdata/module.txtar"}, archives...)...)
	source := m.load()
	variants := map[string][]string{}
	for _, program := range m.programs {
		name := path.Dir(program.Name)
		finding := findingIn(filepath.Join(m.dir, program.Name), string(program.Data))
		if source.file(finding.File) == nil {
			t.Fatalf("%s has no FINDING, or does not compile:\n%s", name, m.goCommand("vet", "./"+name))
		}
		view := source.within(filepath.Join(m.dir, name))
		changes, whyNot := view.Changes(finding)
		if (len(changes) == 0) == (whyNot == "") || strings.Contains(whyNot, errInternal.Error()) {
			t.Errorf("%s has %d changes, and the reason %q", name, len(changes), whyNot)
		}
		checkMarks(t, program, view, finding)
		for i, change := range changes {
			files, err := Apply(change)
			if err != nil {
				t.Fatalf("%s, %s: %v", name, change.rewrite, err)
			}
			_, hunks, _ := strings.Cut(string(diff.Diff("", program.Data, "", files[finding.File])), "+++ \n")
			patches += fmt.Sprintf("=== %s: %s\n", name, change.Summary)
			if change.TradeOff != "" {
				patches += "trade-off: " + change.TradeOff + "\n"
			}
			if change.Partial != "" {
				patches += "partial: " + change.Partial + "\n"
			}
			patches += hunks
			if i == 0 {
				m.writeVariant(name, name, program.Data)
			}
			variant := name + "_" + strings.ReplaceAll(change.rewrite, "-", "_") + fmt.Sprint(i)
			m.writeVariant(name, variant, files[finding.File])
			variants[name] = append(variants[name], variant)
		}
	}
	m.compare(variants)
	return patches
}

func checkMarks(t *testing.T, program txtar.File, source *Source, finding report.Finding) {
	for _, mark := range wantMark.FindAllStringSubmatch(string(program.Data), -1) {
		verb, name, words := mark[1], mark[2], mark[3]
		isNamed := func(r rewrite) bool { return r.name == name }
		if !slices.ContainsFunc(rewritesFor(finding), isNamed) {
			t.Errorf("%s: %s is not a rewrite for this finding", program.Name, name)
			continue
		}
		changes, declined := source.attempt(allRewrites()[name], finding)
		switch {
		case errors.Is(declined, errInternal):
			t.Errorf("%s: %v", program.Name, declined)
		case verb == "WANT" && len(changes) == 0:
			t.Errorf("%s: %s was not offered: %v", program.Name, name, declined)
		case verb == "DECLINE" && len(changes) > 0:
			t.Errorf("%s: %s was offered", program.Name, name)
		case verb == "DECLINE" && !strings.Contains(fmt.Sprint(declined), words):
			t.Errorf("%s: %s declined, but not with %q: %v", program.Name, name, words, declined)
		}
	}
}

func findingIn(path, text string) (finding report.Finding) {
	for i, line := range strings.Split(text, "\n") {
		mark := findingMark.FindStringSubmatch(line)
		at := report.Location{File: path, Line: i + 1}
		if mark != nil && finding.Rule != "" {
			finding.Related = append(finding.Related, report.Related{Location: at})
		} else if mark != nil {
			finding = report.Finding{Rule: mark[1], Location: at, Lever: mark[2]}
		}
	}
	return finding
}

// writeVariant copies a program as a library, so that one binary can hold them all.
func (m *module) writeVariant(name, variant string, main []byte) {
	files, _ := filepath.Glob(filepath.Join(m.dir, name, "*.go"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(m.t, err)
		if filepath.Base(file) == "main.go" {
			text = append(slices.Clip(main), "\nvar Main = main\n"...)
		}
		library := strings.Replace(string(text), "package main", "package variant", 1)
		// A test file is built with the rest, since a patch must not clash with the names that it declares.
		base := strings.Replace(filepath.Base(file), "_test.go", "_tested.go", 1)
		m.write(path.Join("variants", variant, base), []byte(library))
	}
}

func (m *module) goCommand(args ...string) []byte {
	cmd := exec.Command("go", args...)
	cmd.Dir = m.dir
	out, err := cmd.CombinedOutput()
	if err != nil && len(out) == 0 {
		m.t.Fatal(err)
	}
	return out
}

// crashDetails matches what follows a panic's message. It names the variant, and says how the panic was raised.
var crashDetails = regexp.MustCompile(`(?s)( \[recovered, repanicked\])?(\n\[signal [^\n]*)?\n\s*goroutine \d+ \[.*`)

// compare checks that each variant of a program has the original's output and exit code.
func (m *module) compare(variants map[string][]string) {
	imports, table := "", ""
	for original, changed := range variants {
		for _, name := range append(changed, original) {
			imports += fmt.Sprintf("import p_%s \"example.com/m/variants/%[1]s\"\n", name)
			table += fmt.Sprintf("%q: p_%[1]s.Main,\n", name)
		}
	}
	const main = "package main\nimport \"os\"\n%sfunc main() { map[string]func(){\n%s}[os.Args[1]]() }\n"
	m.write("variants/main.go", fmt.Appendf(nil, main, imports, table))
	if out := m.goCommand("build", "-o", "variants.exe", "./variants"); len(out) > 0 {
		m.t.Fatalf("a changed program does not build:\n%s", out)
	}
	run := func(name string) string {
		ctx, cancel := context.WithTimeout(m.t.Context(), 30*time.Second)
		defer cancel()
		cmd := exec.CommandContext(ctx, filepath.Join(m.dir, "variants.exe"), name)
		cmd.Dir = m.t.TempDir()
		out, err := cmd.CombinedOutput()
		return fmt.Sprint(crashDetails.ReplaceAllString(string(out), ""), err)
	}
	for original, changed := range variants {
		want := run(original)
		for _, name := range changed {
			if got := run(name); got != want {
				m.t.Errorf("%s behaves differently:\n%s", name, diff.Diff("original", []byte(want), name, []byte(got)))
			}
		}
	}
}

func golden(t *testing.T, name, got string) {
	if *update {
		must(t, os.WriteFile(name, []byte(got), 0o600))
	}
	if want, _ := os.ReadFile(name); got != string(want) {
		t.Errorf("%s", diff.Diff(name, want, "got", []byte(got)))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
