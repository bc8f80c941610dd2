package rewrite

import (
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

// This file switches a program to the timers of Go 1.23.

// NewTimers is the setting that makes the switch.
const NewTimers = "GODEBUG=" + timerSetting + "=0"

const newTimersFile = `//go:build go1.23

// Use the timers of Go 1.23, which cost nothing while no goroutine waits for them.
// Without this line, the go version in go.mod selects the older ones.
//go:debug asynctimerchan=0

package main
`

// useNewTimers declines a program that chooses its timers itself, or that could tell the new ones from the old.
func (e *editor) useNewTimers(main inspector.Cursor) bool {
	home := e.fileAt(main.Node().Pos())
	if home.pkg.Module == nil || !e.source.hasOldTimers() || strings.Contains(e.source.godebug(), timerSetting) {
		return false
	}
	if e.ignoresKindOfTimer() != nil {
		return false
	}
	path := filepath.Join(filepath.Dir(home.path), "godebug.go")
	if _, err := e.source.readFile(path); err == nil {
		return false
	}
	e.change.edits = append(e.change.edits, edit{file: &file{path: path}, text: newTimersFile})
	return true
}
