package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/source"
)

// listed is the part of `go list -json` that a build needs.
type listed struct {
	ImportPath, Name, Dir     string
	DepOnly                   bool
	ForTest                   string
	TestGoFiles, XTestGoFiles []string
	Module                    *struct {
		Path, Version, Dir, GoMod, GoVersion string
		Main                                 bool
	}
	Error *struct{ Pos, Err string }
}

// isGoFile tells a file from a package whose name ends in .go, as the go command does.
func isGoFile(pattern string) bool {
	info, err := os.Stat(pattern)
	return strings.HasSuffix(pattern, ".go") && err == nil && !info.IsDir()
}

// checkPattern refuses what the go command would answer with a misleading error.
func checkPattern(pattern string) error {
	_, err := os.Stat(pattern)
	isPath := build.IsLocalImport(filepath.ToSlash(pattern)) || filepath.IsAbs(pattern)
	switch {
	case err != nil && strings.HasSuffix(pattern, ".go") && (isPath || !strings.Contains(pattern, "/")):
		return fmt.Errorf("there is no file %s; name a package or the .go files of one", pattern)
	case isRelease(pattern):
		return fmt.Errorf("%s names a version, which only 'schedtax run' takes; clone that source and run schedtax there", pattern)
	case isBinary(pattern):
		return fmt.Errorf("%s is not Go source; name the package that it is built from, or use 'schedtax run' on a program that is already built", pattern)
	}
	return nil
}

// relocate lets a path name a package of another module, which the go command
// only builds from inside. It returns the folder to work in, "" for this one.
func relocate(patterns []string) (dir string, relocated []string) {
	first, below := strings.CutSuffix(patterns[0], "/...")
	files := isGoFile(first)
	if !files && len(patterns) > 1 || !files && !build.IsLocalImport(filepath.ToSlash(first)) && !filepath.IsAbs(first) {
		return "", patterns
	}
	dir, err := filepath.Abs(first)
	if files {
		dir = filepath.Dir(dir)
	}
	here, _ := os.Getwd()
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return "", patterns
	}
	if root := source.ModuleRoot(dir); root == "" || root == source.ModuleRoot(here) {
		return "", patterns
	}
	if below {
		return dir, []string{"./..."}
	} else if !files {
		return dir, []string{"."}
	}
	for _, file := range patterns {
		relocated = append(relocated, absolute(file))
	}
	return dir, relocated
}

// list returns the packages that the patterns name, and the modules of their build.
func (t *toolchain) list(ctx context.Context, flags, patterns []string) ([]*listed, []capture.Module, error) {
	args := slices.Concat([]string{"list", "-e", "-deps", "-json=ImportPath,Name,Dir,DepOnly,ForTest,TestGoFiles,XTestGoFiles,Module,Error"}, flags, patterns)
	out, err := t.output(ctx, args...)
	if err != nil {
		return nil, nil, err
	}
	var named []*listed
	var modules []capture.Module
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		p := new(listed)
		if err := decoder.Decode(p); err != nil {
			return nil, nil, fmt.Errorf("reading 'go list': %w", err)
		}
		if m := p.Module; m != nil && !slices.ContainsFunc(modules, func(have capture.Module) bool { return have.Path == m.Path }) {
			modules = append(modules, capture.Module{Path: m.Path, Version: m.Version, Dir: m.Dir, Main: m.Main})
		}
		isTestMain := slices.ContainsFunc(named, func(tested *listed) bool { return p.ImportPath == tested.ImportPath+".test" })
		if !p.DepOnly && p.ForTest == "" && !isTestMain {
			named = append(named, p)
		}
	}
	for _, p := range named {
		if p.Error != nil && p.Name == "" && len(named) == 1 {
			return nil, nil, cannotLoad(strings.Join(patterns, " "), strings.TrimSpace(p.Error.Pos+" "+p.Error.Err))
		}
		modules = claimAsMain(modules, p)
	}
	return named, modules, nil
}

func cannotLoad(name, reason string) error {
	if info, err := os.Stat(name); err == nil && info.IsDir() && filepath.IsLocal(name) && !strings.HasPrefix(name, ".") {
		reason += "; for the folder, write ./" + name
	} else if binary, err := exec.LookPath(name); err == nil {
		reason += "; for the program on PATH, write " + binary
	}
	return fmt.Errorf("cannot load %s: %s", name, reason)
}

// claimAsMain makes the named package the user's own code, even if it is a
// loose file, a dependency or part of the standard library.
func claimAsMain(modules []capture.Module, p *listed) []capture.Module {
	if p.Module == nil {
		return append(modules, capture.Module{Path: p.ImportPath, Dir: p.Dir, Main: true})
	}
	for i := range modules {
		modules[i].Main = modules[i].Main || modules[i].Path == p.Module.Path
	}
	return modules
}
