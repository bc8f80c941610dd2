package rewrite

import (
	"go/ast"
	"go/token"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// This file finds the GODEBUG settings that a program may run with.

const timerSetting = "asynctimerchan"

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
