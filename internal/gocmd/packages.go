package gocmd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/schedtax/schedtax/internal/source"
)

// A Package is the part of "go list -json" that schedtax reads.
type Package struct {
	ImportPath, Name, Dir              string
	DepOnly                            bool
	ForTest                            string
	GoFiles, TestGoFiles, XTestGoFiles []string
	Imports, TestImports, XTestImports []string
	Module                             *Module
	Error                              *struct{ Pos, Err string }
}

const packageFields = "ImportPath,Name,Dir,DepOnly,ForTest,GoFiles,TestGoFiles,XTestGoFiles," +
	"Imports,TestImports,XTestImports,Module,Error"

// A Module is the module that holds a package.
type Module struct {
	Path, Version, Dir, GoMod, GoVersion string
	Main                                 bool
}

// HasTests reports whether the package has test files.
func (p *Package) HasTests() bool { return len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 }

// List runs go list with the given flags and patterns. A package that cannot be loaded has its Error set.
func (t *Tool) List(ctx context.Context, args ...string) ([]*Package, error) {
	out, err := t.Run(ctx, "list", append([]string{"-e", "-json=" + packageFields}, args...)...)
	if err != nil {
		return nil, err
	}
	var packages []*Package
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		pkg := new(Package)
		if err := decoder.Decode(pkg); err != nil {
			return nil, fmt.Errorf("reading 'go list': %w", err)
		}
		packages = append(packages, pkg)
	}
	return packages, nil
}

// Load returns the packages that the target names, and all the packages of their build.
func (t *Tool) Load(ctx context.Context, listFlags ...string) (named, all []*Package, err error) {
	if err := checkPattern(t.Patterns[0]); err != nil {
		return nil, nil, err
	}
	all, err = t.List(ctx, slices.Concat([]string{"-deps"}, listFlags, t.Patterns)...)
	if err != nil {
		return nil, nil, err
	}
	for _, pkg := range all {
		isTestMain := slices.ContainsFunc(named, func(tested *Package) bool {
			return pkg.ImportPath == tested.ImportPath+".test"
		})
		if !pkg.DepOnly && pkg.ForTest == "" && !isTestMain {
			named = append(named, pkg)
		}
	}
	if len(named) == 1 && named[0].Error != nil && named[0].Name == "" {
		reason := strings.TrimSpace(named[0].Error.Pos + " " + named[0].Error.Err)
		return nil, nil, cannotLoad(strings.Join(t.Patterns, " "), reason)
	}
	return named, all, nil
}

// ExecutableName returns the name that go build gives to the target's executable.
func (t *Tool) ExecutableName(main *Package) string {
	if first := t.Patterns[0]; IsGoFile(first) {
		return strings.TrimSuffix(filepath.Base(first), ".go") + t.GOEXE
	}
	if unversioned, major, _ := module.SplitPathVersion(main.ImportPath); strings.HasPrefix(major, "/") {
		return path.Base(unversioned) + t.GOEXE
	}
	return path.Base(main.ImportPath) + t.GOEXE
}

// IsGoFile tells a file from a package whose name ends in .go, as the go command does.
func IsGoFile(pattern string) bool {
	info, err := os.Stat(pattern)
	return strings.HasSuffix(pattern, ".go") && err == nil && !info.IsDir()
}

// IsBinary reports whether a pattern names a file that is not Go source.
func IsBinary(pattern string) bool {
	info, err := os.Stat(pattern)
	return err == nil && info.Mode().IsRegular() && !IsGoFile(pattern)
}

// isPath reports whether a pattern is a path in the file system, and not an import path.
func isPath(pattern string) bool {
	return build.IsLocalImport(filepath.ToSlash(pattern)) || filepath.IsAbs(pattern)
}

// checkPattern refuses what the go command would answer with a misleading error.
func checkPattern(pattern string) error {
	_, err := os.Stat(pattern)
	switch {
	case err != nil && strings.HasSuffix(pattern, ".go") && (isPath(pattern) || !strings.Contains(pattern, "/")):
		return fmt.Errorf("there is no file %s; name a package or the .go files of one", pattern)
	case IsBinary(pattern):
		return fmt.Errorf("%s is not Go source; name the package that it is built from, "+
			"or use 'schedtax run' on a program that is already built", pattern)
	}
	return nil
}

// relocate lets a path name a package of another module, which the go command
// only builds from inside. It returns the folder to work in, "" for this one.
func relocate(patterns []string) (dir string, relocated []string) {
	first, recursive := strings.CutSuffix(patterns[0], "/...")
	areFiles := IsGoFile(first)
	if !areFiles && (len(patterns) > 1 || !isPath(first)) {
		return "", patterns
	}
	dir = Absolute(first)
	if areFiles {
		dir = filepath.Dir(dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", patterns
	}
	if root := source.ModuleRoot(dir); root == "" || root == source.ModuleRoot(Absolute(".")) {
		return "", patterns
	}
	if recursive {
		return dir, []string{"./..."}
	}
	if !areFiles {
		return dir, []string{"."}
	}
	for _, file := range patterns {
		relocated = append(relocated, Absolute(file))
	}
	return dir, relocated
}

func cannotLoad(name, reason string) error {
	info, err := os.Stat(name)
	if err == nil && info.IsDir() && filepath.IsLocal(name) && !strings.HasPrefix(name, ".") {
		reason += "; for the folder, write ./" + name
	} else if binary, err := exec.LookPath(name); err == nil {
		reason += "; for the program on PATH, write " + binary
	}
	return fmt.Errorf("cannot load %s: %s", name, reason)
}
