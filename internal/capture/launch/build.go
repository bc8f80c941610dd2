// Package launch builds a program or a test with the capture agent, and runs it.
package launch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/agent"
	"github.com/schedtax/schedtax/internal/capture/perf"
	"github.com/schedtax/schedtax/internal/gocmd"
)

// A Target says what to build.
type Target struct {
	// Patterns is one package, or the .go files of one. PrepareRun and PrepareTests take more.
	Patterns []string
	// Flags go to the go command, each as "-name=value".
	Flags []string
	// Tool, if set, does the build, and Patterns only names it. It stays the caller's to close.
	Tool *gocmd.Tool
	// Notify, if set, is told when the build will take long.
	Notify func(string)
}

// A Program is a target that is ready to run. Close it when its captures are no longer needed.
type Program struct {
	// Binary is the executable; it is empty for a test, which the go command runs.
	Binary string
	// Prebuilt is set for a binary or a release, whose source is not the user's to change.
	Prebuilt bool

	name     string
	tool     *gocmd.Tool
	ownsTool bool
	patterns []string
	modules  []capture.Module
	notify   func(string)
	// dir is the folder of the first package that was named.
	dir string
	// watched is set for a binary that has no agent, and tested for the tests of several packages.
	watched *perf.Binary
	tested  []string
	// notes qualify every capture of this build.
	notes []string
}

var errInterrupted = errors.New("interrupted before the program started")

// Close deletes the program's temporary files.
func (p *Program) Close() error {
	if !p.ownsTool {
		return nil
	}
	return p.tool.Close()
}

// Build compiles a main package, or PACKAGE@VERSION, with the agent. It writes
// only to a temporary folder and to the go command's caches.
func Build(ctx context.Context, target Target) (*Program, error) {
	return prepare(ctx, target, (*Program).build)
}

// PrepareRun is like Build, but also takes a binary that is already built.
func PrepareRun(ctx context.Context, target Target) (*Program, error) {
	if gocmd.IsBinary(target.Patterns[0]) {
		return openBinary(target)
	}
	return Build(ctx, target)
}

// PrepareTests readies the tests of any number of packages to run with the agent.
func PrepareTests(ctx context.Context, target Target) (*Program, error) {
	if first := target.Patterns[0]; gocmd.IsRelease(first) {
		return nil, fmt.Errorf("%s names a version, which only 'schedtax run' takes; "+
			"clone that source and run schedtax there", first)
	}
	return prepare(ctx, target, (*Program).prepareTests)
}

// Packages lists the packages whose tests will run, if there are several.
func (p *Program) Packages() []string { return p.tested }

func prepare(ctx context.Context, target Target, finish func(*Program, context.Context) error) (*Program, error) {
	p := &Program{name: strings.Join(target.Patterns, " "), tool: target.Tool, notify: target.Notify}
	var err error
	if p.tool == nil {
		p.tool, err = gocmd.Open(ctx, target.Patterns, target.Flags, nil)
		p.ownsTool = err == nil
	}
	if err == nil {
		p.patterns = p.tool.Patterns
		p.Prebuilt = p.tool.Release != ""
		err = finish(p, ctx)
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// load returns the packages that the target names, and notes the modules of their build.
func (p *Program) load(ctx context.Context, listFlags ...string) ([]*gocmd.Package, error) {
	named, all, err := p.tool.Load(ctx, listFlags...)
	if err != nil {
		return nil, err
	}
	if len(named) == 0 {
		return nil, fmt.Errorf("%s matches 0 packages; name exactly one", p.name)
	}
	p.dir = named[0].Dir
	if p.name == "." {
		p.name = named[0].ImportPath
	}
	for _, pkg := range all {
		m := pkg.Module
		if m != nil && !slices.ContainsFunc(p.modules, func(have capture.Module) bool { return have.Path == m.Path }) {
			p.modules = append(p.modules, capture.Module{Path: m.Path, Version: m.Version, Dir: m.Dir, Main: m.Main})
		}
	}
	for _, pkg := range named {
		p.claimAsMain(pkg)
	}
	return named, nil
}

// claimAsMain makes a named package the user's own code, even if it is a
// loose file, a dependency or part of the standard library.
func (p *Program) claimAsMain(pkg *gocmd.Package) {
	if pkg.Module == nil {
		p.modules = append(p.modules, capture.Module{Path: pkg.ImportPath, Dir: pkg.Dir, Main: true})
		return
	}
	for i := range p.modules {
		if p.modules[i].Path == pkg.Module.Path {
			p.modules[i].Main = true
		}
	}
}

func (p *Program) prepareTests(ctx context.Context) error {
	named, err := p.load(ctx, "-test")
	if err != nil {
		return err
	}
	for _, pkg := range named {
		// A package that cannot be read has no name. It is kept, so that go test says what is wrong with it.
		if pkg.HasTests() || pkg.Name == "" {
			p.tested = append(p.tested, pkg.ImportPath)
		}
	}
	if len(p.tested) == 0 {
		return fmt.Errorf("%s has no test files; name a package that has, or use 'schedtax run'", p.name)
	}
	if len(named) == 1 {
		p.tested = nil
	}
	if p.tool.Dir != "" {
		p.tool = p.tool.WithFlags("-outputdir=" + gocmd.Absolute(".")) // This is for -cpuprofile and its kin.
	}
	return p.instrument(ctx, nil)
}

func (p *Program) build(ctx context.Context) error {
	named, err := p.load(ctx)
	if err != nil {
		return err
	}
	main := named[0]
	switch {
	case len(named) > 1:
		return fmt.Errorf("%s matches %d packages; name exactly one", p.name, len(named))
	case main.Name != "main":
		return fmt.Errorf("%s is package %s, not a main package; name the command that uses it, "+
			"or run its tests and benchmarks with 'schedtax test %[1]s'", p.name, main.Name)
	case gocmd.Within(p.tool.GOMODCACHE, main.Dir):
		return fmt.Errorf("%s is in the module cache, where nothing can be added to a build; "+
			"name it as PACKAGE@VERSION, or clone its source and run schedtax there", p.name)
	}
	if first := p.patterns[0]; gocmd.IsGoFile(first) {
		// The go command compares the files' folders as they are spelled.
		p.patterns = append(slices.Clone(p.patterns), strings.TrimSuffix(first, filepath.Base(first))+agent.MainFile)
	}
	p.Binary = filepath.Join(p.tool.Temp, "exe", p.tool.ExecutableName(main))
	p.tool = p.tool.LikeGoRun()
	// The cover tool cannot read the file that links the agent in.
	if p.tool.Flag("cover") == "true" || p.tool.Flag("covermode") != "" || p.tool.Flag("coverpkg") != "" {
		p.tool = p.tool.WithFlags("-cover=false")
		p.notes = append(p.notes, "the program was built without -cover, whose counters would be billed as its work")
	}
	mainFile := gocmd.Files{filepath.Join(main.Dir, agent.MainFile): []byte(agent.MainSource)}
	if err := p.instrument(ctx, mainFile); err != nil {
		return err
	}
	return p.compile(ctx)
}

func (p *Program) compile(ctx context.Context) error {
	_, err := p.tool.Run(ctx, "build", append([]string{"-o", p.Binary}, p.patterns...)...)
	if err == nil {
		return nil
	}
	message := gocmd.Message(err)
	if strings.Contains(message, "# runtime/pprof\n") || strings.Contains(message, "# runtime/trace\n") {
		return p.agentMisfit(errors.New(message))
	}
	return fmt.Errorf("%s does not compile; fix these errors first:\n%s", p.name, message)
}
