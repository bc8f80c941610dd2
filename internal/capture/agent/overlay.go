// Package agent puts the capture agent into a build, and gathers what it and
// the probe send.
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
	"strings"
)

//go:embed inject/*.go glue/*.txt
var sources embed.FS

// MainFile is the name of the file that MainSource is added under.
const MainFile = "zz_schedtax_agent.go"

// MainSource links the agent into a main package.
const MainSource = "package main\n\nimport _ \"runtime/pprof\"\n"

// Fit returns the files to add to or replace in a toolchain, by absolute path.
// The agent works with the probe or without it.
func Fit(goroot string, withProbe bool) (map[string][]byte, error) {
	dir := filepath.Join(goroot, "src", "runtime")
	files := map[string][]byte{}
	declares := func(file, declaration string) bool {
		text, _ := os.ReadFile(filepath.Join(dir, file))
		return bytes.Contains(text, []byte(declaration))
	}
	names, err := fs.Glob(sources, "inject/*.go")
	switch {
	case declares("../internal/runtime/exithook/hooks.go", "func Add(h Hook)"):
		names = append(names, "glue/exit_hook.go.txt")
	case declares("exithook.go", "func addExitHook(f func(), runOnNonZeroExit bool)"):
		names = append(names, "glue/exit_linkname.go.txt")
	default:
		names = append(names, "glue/exit_none.go.txt")
	}
	type renaming struct{ pkg, old, replacement string }
	renamings := []renaming{{"trace", "runtime.StartTrace()", "agentStartTrace()"}}
	if withProbe {
		names = append(names, "glue/probe.go.txt")
	} else {
		names = append(names, "glue/noprobe.go.txt")
		renamings = append(renamings,
			renaming{"pprof", "func StartCPUProfile(", "func agentOriginalStart("},
			renaming{"pprof", "func StopCPUProfile(", "func agentOriginalStop("})
	}
	for _, r := range renamings {
		if !rename(files, filepath.Join(dir, r.pkg), r.old, r.replacement) {
			return nil, fmt.Errorf("runtime/%s has no %q", r.pkg, r.old)
		}
	}
	for _, name := range append(names, "glue/pprof.go.txt") {
		text, _ := sources.ReadFile(name)
		target := filepath.Join(dir, "pprof", "schedtax_"+strings.TrimSuffix(path.Base(name), ".txt"))
		files[target] = bytes.Replace(text, []byte("package inject"), []byte("package pprof"), 1)
	}
	files[filepath.Join(dir, "trace", "schedtax_trace.go")], _ = sources.ReadFile("glue/trace.go.txt")
	return files, err
}

// rename edits copies of a package's files, so that the glue can stand in for something. It moves no line.
func rename(files map[string][]byte, dir, old, replacement string) (found bool) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		text := files[name]
		if text == nil && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			text, _ = os.ReadFile(name)
		}
		if bytes.Contains(text, []byte(old)) {
			files[name] = bytes.ReplaceAll(text, []byte(old), []byte(replacement))
			found = true
		}
	}
	return found
}
