// Package agent puts the capture agent into a build, and reads what it records.
//
// The agent is overlaid on runtime/pprof rather than on the user's package.
// There it may register an exit hook with no linker flag, it is compiled at the
// toolchain's language version whatever go.mod says, every test binary already
// imports it, and it can give way when the program profiles or traces itself.
package agent

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed inject/*.go glue/*.txt
var sources embed.FS

// MainFile is the name of the file that MainSource is added under.
const MainFile = "zz_schedtax_agent.go"

// MainSource links the agent into a main package.
const MainSource = "package main\n\nimport _ \"runtime/pprof\"\n"

// An edit renames something in a copy of a standard package, so that the glue
// can stand in for it. No edit moves a line.
type edit struct{ old, new string }

// A change is the edits that do one job in different releases. One of them must apply.
type change []edit

var changes = map[string][]change{
	"pprof": {
		{{"func StartCPUProfile(", "func agentOriginalStart("}},
		{{"func StopCPUProfile(", "func agentOriginalStop("}},
	},
	"trace": {
		{{"runtime.StartTrace()", "agentStartTrace()"}},
		{
			{"runtime.ReadTrace()", "agentCopy(runtime.ReadTrace())"},
			{"= runtime_readTrace()", "= agentCopyUnlessMark(runtime_readTrace())"},
		},
	},
}

// A variant is a glue file that fits only a toolchain whose source file holds a declaration.
type variant struct{ glue, file, declaration string }

var (
	exitVariants = []variant{
		{"exit_hook.go", "internal/runtime/exithook/hooks.go", "func Add(h Hook)"},
		{"exit_linkname.go", "runtime/exithook.go", "func addExitHook(f func(), runOnNonZeroExit bool)"},
	}
	// The glue for timers needs both of these.
	timersVariant = variant{"timers_linkname.go", "runtime/time.go", "func timeSleepUntil() int64"}
	sleepVariant  = variant{"timers_linkname.go", "runtime/lock_sema.go", "func notetsleepg(n *note, ns int64) bool"}
)

func (v variant) fits(goroot string) bool {
	text, _ := os.ReadFile(filepath.Join(goroot, "src", v.file))
	return bytes.Contains(text, []byte(v.declaration))
}

// An Overlay is the agent, fitted to one toolchain.
type Overlay struct {
	// Files are to be added to or replaced in GOROOT, by absolute path.
	Files map[string][]byte
	// SeesExit is false if the toolchain has no known exit hook. The agent then
	// loses the last window of every run.
	SeesExit bool
}

// NewOverlay fits the agent to goroot. If the linker will allow any linkname,
// the agent can also sleep without a timer, and let the runtime report a deadlock.
func NewOverlay(goroot string, anyLinkname bool) (*Overlay, error) {
	o := &Overlay{Files: map[string][]byte{}}
	dirOf := func(pkg string) string { return filepath.Join(goroot, "src", "runtime", pkg) }
	for pkg, list := range changes {
		if err := applyChanges(o.Files, dirOf(pkg), list); err != nil {
			return nil, err
		}
	}
	exit, timers := "exit_none.go", "timers_none.go"
	if i := slices.IndexFunc(exitVariants, func(v variant) bool { return v.fits(goroot) }); i >= 0 {
		exit, o.SeesExit = exitVariants[i].glue, true
	}
	if anyLinkname && timersVariant.fits(goroot) && sleepVariant.fits(goroot) {
		timers = timersVariant.glue
	}
	core, err := fs.Glob(sources, "inject/*.go")
	if err != nil {
		return nil, err
	}
	core = slices.DeleteFunc(core, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	glue := func(name string) string { return "glue/" + name + ".txt" }
	for pkg, names := range map[string][]string{
		"pprof": append(core, glue("pprof.go"), glue(exit), glue(timers)),
		"trace": {glue("trace.go")},
	} {
		for _, name := range names {
			text, err := sources.ReadFile(name)
			if err != nil {
				return nil, err
			}
			added := filepath.Join(dirOf(pkg), "schedtax_"+strings.TrimSuffix(path.Base(name), ".txt"))
			o.Files[added] = bytes.Replace(text, []byte("package inject"), []byte("package pprof"), 1)
		}
	}
	return o, nil
}

func applyChanges(files map[string][]byte, dir string, list []change) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("reading the Go toolchain's source: %w", err)
	}
	applied := map[edit]bool{}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		for _, e := range slices.Concat(list...) {
			if bytes.Contains(text, []byte(e.old)) {
				text = bytes.ReplaceAll(text, []byte(e.old), []byte(e.new))
				files[file], applied[e] = text, true
			}
		}
	}
	for _, c := range list {
		if !slices.ContainsFunc(c, func(e edit) bool { return applied[e] }) {
			return fmt.Errorf("%s has no %q", dir, c[0].old)
		}
	}
	return nil
}
