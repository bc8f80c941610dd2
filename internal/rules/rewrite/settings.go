package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/syntax"
)

const timerSetting = "asynctimerchan"

// Settings returns the patch that builds settings such as "GOGC=400" into a main package, which is named by
// its import path. It reports false if any of them cannot be built in, or if the program already sets it.
//
//	func main() {    =>    func main() {
//	                           if os.Getenv("GOGC") == "" {
//	                               debug.SetGCPercent(400)
//	                           }
//
// The variable still wins wherever it is set. GOMEMLIMIT is treated likewise. GODEBUG=asynctimerchan=0 becomes a
// //go:debug line in a file of its own, which toolchains that do not know the setting leave out.
func (s *Source) Settings(env []string, mainPackage string) (Change, bool) {
	main := s.mainFunc(mainPackage)
	if !main.Valid() || len(env) == 0 {
		return Change{}, false
	}
	summary := "build " + strings.Join(env, " and ") + " into the program"
	e := s.newEditor(rewrite{summary: summary}, report.Finding{})
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		done := false
		switch name {
		case "GOGC":
			done = e.setGCPercent(main, value)
		case "GOMEMLIMIT":
			done = e.setMemoryLimit(main, value)
		case "GODEBUG":
			done = value == timerSetting+"=0" && e.useNewTimers(main)
		}
		if !done || e.err != nil {
			return Change{}, false
		}
	}
	return e.change, true
}

func (s *Source) mainFunc(importPath string) inspector.Cursor {
	for _, f := range s.files {
		if f.pkg.PkgPath != importPath || f.pkg.Name != "main" {
			continue
		}
		for c := range f.root.Children() {
			decl, ok := c.Node().(*ast.FuncDecl)
			if ok && decl.Name.Name == "main" && decl.Recv == nil && decl.Body != nil {
				return c
			}
		}
	}
	return inspector.Cursor{}
}

func (e *editor) setGCPercent(main inspector.Cursor, value string) bool {
	percent, err := strconv.Atoi(value)
	comment := fmt.Sprintf("Trade memory for CPU: let the heap grow to %g times the data in use, where the default is 2.",
		float64(100+percent)/100)
	if value == "off" {
		percent = -1
		comment = "Collect garbage only when the memory limit is near."
	} else if err != nil {
		return false
	}
	return e.setAtStart(main, "GOGC", "SetGCPercent", strconv.Itoa(percent), comment)
}

func (e *editor) setMemoryLimit(main inspector.Cursor, value string) bool {
	shifts := map[string]string{"": "", "B": "", "KiB": " << 10", "MiB": " << 20", "GiB": " << 30", "TiB": " << 40"}
	number := strings.TrimRight(value, "KMGTiB")
	shift, known := shifts[value[len(number):]]
	size, err := strconv.ParseUint(number, 10, 63)
	if err != nil || !known {
		return false
	}
	for path := range e.source.linked {
		if strings.Contains(path, "automemlimit") {
			return false // this library sets the limit from the container's
		}
	}
	comment := "Collect garbage more often when the process nears " + value + "."
	return e.setAtStart(main, "GOMEMLIMIT", "SetMemoryLimit", fmt.Sprint(size, shift), comment)
}

// setAtStart calls a function of runtime/debug at the start of main, unless the variable is set.
func (e *editor) setAtStart(main inspector.Cursor, variable, function, argument, comment string) bool {
	name := "runtime/debug." + function
	if len(e.source.callsOf(name)) > 0 || e.source.mayCallUnseen(name) {
		return false
	}
	body := syntax.Body(main).Node()
	const code = "// %s\nif %s.Getenv(%q) == \"\" {\n%s.%s(%s)\n}\n"
	osName := e.imported(body, "os")
	debugName := e.imported(body, "runtime/debug")
	e.insertBelow(body.Pos()+1, code, comment, osName, variable, debugName, function, argument)
	return true
}

const newTimers = `//go:build go1.23

// Use the timers of Go 1.23, which cost nothing while no goroutine waits for them.
// Without this line, the go version in go.mod selects the older ones.
//go:debug asynctimerchan=0

package main
`

// useNewTimers declines a program that chooses its timers itself, or that looks at the length or the capacity
// of a timer's channel, which are always zero with the new ones.
func (e *editor) useNewTimers(main inspector.Cursor) bool {
	home := e.fileAt(main.Node().Pos())
	if home.pkg.Module == nil || !e.source.hasOldTimers() || strings.Contains(e.source.godebug(), timerSetting) {
		return false
	}
	for _, call := range e.source.callsOf("len", "cap") {
		if mayBeTimerChannel(e.Info.TypeOf(call.Node().(*ast.CallExpr).Args[0])) {
			return false
		}
	}
	path := filepath.Join(filepath.Dir(home.path), "godebug.go")
	if _, err := e.source.readFile(path); err == nil {
		return false
	}
	e.change.edits = append(e.change.edits, edit{file: &file{path: path}, text: newTimers})
	return true
}

// mayBeTimerChannel reports whether a value of type t may be a timer's channel, which generic code can only receive from.
func mayBeTimerChannel(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	if !ok {
		return false
	}
	_, isGeneric := channel.Elem().(*types.TypeParam)
	return syntax.TypeName(channel.Elem()) == "time.Time" || isGeneric && channel.Dir() == types.RecvOnly
}

// hasOldTimers reports whether the program may run with the timers of Go 1.22, whose channels are buffered.
func (s *Source) hasOldTimers() bool { return s.maySet(timerSetting, "go1.23") }

// maySet reports whether a GODEBUG setting may have the value that it had before the given release.
func (s *Source) maySet(setting, release string) bool {
	chosen := s.godebug()
	if strings.Contains(chosen, setting) || strings.Contains(chosen, "default=") {
		return true
	}
	// In a workspace, or for a module that replaces another, the oldest go line is the safe one to assume.
	return slices.ContainsFunc(s.files, func(f *file) bool {
		return f.pkg.Module != nil && version.Compare("go"+f.pkg.Module.GoVersion, release) < 0
	})
}

// godebug returns every GODEBUG setting that is made by the environment, by go.mod or go.work,
// by a //go:debug line, or by a string in the program.
func (s *Source) godebug() string {
	settings := []string{os.Getenv("GODEBUG")}
	for _, variable := range s.config.Env {
		if value, ok := strings.CutPrefix(variable, "GODEBUG="); ok {
			settings = append(settings, value)
		}
	}
	var modules []string
	for _, f := range s.files {
		if f.pkg.Module != nil && !slices.Contains(modules, f.pkg.Module.GoMod) {
			modules = append(modules, f.pkg.Module.GoMod)
			settings = append(settings, s.moduleSettings(f.pkg.Module.GoMod)...)
		}
	}
	for _, root := range s.own {
		for _, group := range root.Node().(*ast.File).Comments {
			for _, comment := range group.List {
				if value, ok := strings.CutPrefix(comment.Text, "//go:debug"); ok {
					settings = append(settings, value)
				}
			}
		}
	}
	for _, call := range s.callsOf("os.Setenv") {
		for n := range ast.Preorder(call.Node()) {
			if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				settings = append(settings, literal.Value)
			}
		}
	}
	return strings.Join(settings, ",")
}

// moduleSettings returns the godebug lines of a go.mod file, and of every go.work above it.
func (s *Source) moduleSettings(goMod string) []string {
	var lines []*modfile.Godebug
	text, _ := s.readFile(goMod)
	if parsed, err := modfile.Parse(goMod, []byte(text), nil); err == nil {
		lines = parsed.Godebug
	}
	for dir := filepath.Dir(goMod); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		text, _ := s.readFile(filepath.Join(dir, "go.work"))
		if parsed, err := modfile.ParseWork("go.work", []byte(text), nil); err == nil {
			lines = append(lines, parsed.Godebug...)
		}
	}
	var settings []string
	for _, line := range lines {
		settings = append(settings, line.Key+"="+line.Value)
	}
	return settings
}
