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

var edits = map[string][]edit{
	"pprof": {
		{"func StartCPUProfile(", "func agentOriginalStart("},
		{"func StopCPUProfile(", "func agentOriginalStop("},
	},
	"trace": {
		{"runtime.StartTrace()", "agentStartTrace()"},
		{"runtime.ReadTrace()", "agentReadTrace()"},
	},
}

// Overlay returns the files to add to or replace in goroot, by absolute path.
func Overlay(goroot string) (map[string][]byte, error) {
	files := map[string][]byte{}
	dirOf := func(pkg string) string { return filepath.Join(goroot, "src", "runtime", pkg) }
	for pkg, list := range edits {
		if err := applyEdits(files, dirOf(pkg), list); err != nil {
			return nil, err
		}
	}
	err := fs.WalkDir(sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := sources.ReadFile(name)
		base, pkg := strings.TrimSuffix(path.Base(name), ".txt"), "pprof"
		if base == "trace.go" {
			pkg = "trace"
		}
		files[filepath.Join(dirOf(pkg), "schedtax_"+base)] = bytes.Replace(text, []byte("package inject"), []byte("package pprof"), 1)
		return err
	})
	return files, err
}

func applyEdits(files map[string][]byte, dir string, list []edit) error {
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
		for _, e := range list {
			if bytes.Contains(text, []byte(e.old)) {
				text = bytes.ReplaceAll(text, []byte(e.old), []byte(e.new))
				files[file], applied[e] = text, true
			}
		}
	}
	for _, e := range list {
		if !applied[e] {
			return fmt.Errorf("%s has no %q", dir, e.old)
		}
	}
	return nil
}
