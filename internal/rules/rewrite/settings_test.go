package rewrite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const showsSettings = `package main

import (
	"fmt"
	"reflect"
	"runtime/metrics"
	"time"
)

func show() {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	// Only the new timers have channels with no capacity.
	hasNewTimers := reflect.ValueOf(time.After(0)).Cap() == 0
	fmt.Println(samples[0].Value.Uint64(), samples[1].Value.Uint64()>>20, hasNewTimers)
}
`

// patchSettings asks for the patch, and gives the program a function show that prints the settings in force.
// A program that reads them gets no patch, so show is empty until the patch has been made.
func (m *module) patchSettings(settings ...string) (Change, bool) {
	m.write("show.go", []byte("package main\nfunc show() {}\n"))
	change, ok := m.load().Settings(settings, "example.com/m")
	m.write("show.go", []byte(showsSettings))
	return change, ok
}

func TestSettingsTakeEffectUnlessTheVariableIsSet(t *testing.T) {
	t.Parallel()
	m := newModule(t)
	m.write("go.mod", []byte("module example.com/m\n\ngo 1.17\n"))
	m.write("main.go", []byte("package main\n\nvar debug = \"this name is taken\"\n\nfunc main() {\n\tshow()\n}\n"))
	change, ok := m.patchSettings("GOGC=400", "GOMEMLIMIT=512MiB", "GODEBUG=asynctimerchan=0")
	if !ok {
		t.Fatal("no patch")
	}
	files, err := Apply(change)
	must(t, err)
	for path, text := range files {
		must(t, os.WriteFile(path, text, 0o600))
	}
	if out := m.goCommand("build", "-o", "m.exe"); len(out) > 0 {
		t.Fatalf("%s", out)
	}
	for env, want := range map[string]string{
		"GOGC= GOMEMLIMIT= GODEBUG=":       "400 512 true\n",
		"GOGC=50 GOMEMLIMIT=1GiB GODEBUG=": "50 1024 true\n",
	} {
		cmd := exec.Command(filepath.Join(m.dir, "m.exe"))
		cmd.Env = append(os.Environ(), strings.Fields(env)...)
		got, err := cmd.Output()
		must(t, err)
		if string(got) != want {
			t.Errorf("with %s: got %q, want %q", env, got, want)
		}
	}
}

func TestSettingsThatAreDeclined(t *testing.T) {
	t.Parallel()
	m := newModule(t)
	m.write("go.mod", []byte("module example.com/m\n\ngo 1.22\n"))
	m.write("tuned/main.go", withImports([]byte("func main() { debug.SetGCPercent(50) }")))
	m.write("indirect/main.go", withImports([]byte("var tune = debug.SetGCPercent\nfunc init() { tune(20) }\nfunc main() {}")))
	m.write("peeks/main.go", withImports([]byte("func main() { println(len(time.NewTimer(0).C)) }")))
	const generic = "func due[T any](c <-chan T) bool { return len(c) > 0 }\nfunc main() { println(due(time.After(0))) }"
	m.write("generic/main.go", withImports([]byte(generic)))
	m.write("chooses/main.go", []byte("//go:debug asynctimerchan=1\npackage main\nfunc main() {}"))
	m.write("library/a.go", []byte("package library"))
	source := m.load()
	for _, test := range []struct{ dir, setting string }{
		{"tuned", "GOGC=400"},
		{"tuned", "GOMEMLIMIT=lots"},
		{"tuned", "GOMAXPROCS=1"},
		{"indirect", "GOGC=400"},
		{"peeks", "GODEBUG=asynctimerchan=0"},
		{"generic", "GODEBUG=asynctimerchan=0"},
		{"chooses", "GODEBUG=asynctimerchan=0"},
		{"library", "GOGC=400"},
	} {
		view := source.within(filepath.Join(m.dir, test.dir))
		if _, ok := view.Settings([]string{test.setting}, "example.com/m/"+test.dir); ok {
			t.Errorf("%s was built into %s", test.setting, test.dir)
		}
	}
}

func TestOldTimersAreSeenWhereverTheyAreChosen(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		goMod, directive string
		want             bool
	}{
		{"go 1.23", "", false},
		{"go 1.23\ngodebug asynctimerchan=1", "", true},
		{"go 1.23\ngodebug default=go1.21", "", true},
		{"go 1.23", "//go:debug asynctimerchan=1\n", true},
	} {
		m := newModule(t)
		m.write("go.mod", []byte("module example.com/m\n"+test.goMod))
		m.write("main.go", []byte(test.directive+"package main\nfunc main() {}"))
		if got := m.load().hasOldTimers(); got != test.want {
			t.Errorf("with %q and %q: got %v", test.goMod, test.directive, got)
		}
	}
}
