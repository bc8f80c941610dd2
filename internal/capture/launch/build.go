// Package launch builds a program or a test with the capture agent, and runs it.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/agent"
	"github.com/schedtax/schedtax/internal/capture/perf"
)

// A Target says what to build.
type Target struct {
	// Patterns is one package, or the .go files of one. PrepareRun and PrepareTests take more.
	Patterns []string
	// Flags go to the go command, each as "-name=value".
	Flags []string
	// Notify, if set, is told when the build will take long.
	Notify func(string)
}

// A Program is a target that is ready to run. Close it when its captures are no longer needed.
type Program struct {
	// Binary is the executable; it is empty for a test, which the go command runs.
	Binary string
	// Prebuilt is set for a binary or a release, whose source is not the user's to change.
	Prebuilt bool

	name       string
	temp       string
	tool       *toolchain
	pkg        *listed
	modules    []capture.Module
	patterns   []string
	flags      []string
	ownOverlay map[string]string
	notify     func(string)
	// watched is set for a binary that has no agent, and tested for the tests of several packages.
	watched *perf.Binary
	tested  []string
	// notes qualify every capture of this build.
	notes []string
}

var errInterrupted = errors.New("interrupted before the program started")

// Close deletes the program's temporary files.
func (p *Program) Close() error { return os.RemoveAll(p.temp) }

// Build compiles a main package with the agent. It writes only to a temporary
// folder and to the go command's caches.
func Build(ctx context.Context, target Target) (*Program, error) {
	return prepare(ctx, target, (*Program).build)
}

// PrepareRun is like Build, but also takes PACKAGE@VERSION, or a binary that is already built.
func PrepareRun(ctx context.Context, target Target) (*Program, error) {
	switch first := target.Patterns[0]; {
	case isBinary(first):
		return openBinary(target)
	case isRelease(first):
		return prepare(ctx, target, (*Program).buildRelease)
	}
	return Build(ctx, target)
}

// PrepareTest readies one package's tests to run with the agent.
func PrepareTest(ctx context.Context, target Target) (*Program, error) {
	return prepare(ctx, target, func(p *Program, ctx context.Context) error { return p.prepareTests(ctx, false) })
}

// PrepareTests is like PrepareTest, but takes any number of packages.
func PrepareTests(ctx context.Context, target Target) (*Program, error) {
	return prepare(ctx, target, func(p *Program, ctx context.Context) error { return p.prepareTests(ctx, true) })
}

// Packages lists the packages whose tests will run, if there are several.
func (p *Program) Packages() []string { return p.tested }

func prepare(ctx context.Context, target Target, finish func(*Program, context.Context) error) (*Program, error) {
	p := &Program{name: strings.Join(target.Patterns, " "), flags: slices.Clone(target.Flags), notify: target.Notify, ownOverlay: map[string]string{}}
	err := p.locate(ctx, target.Patterns)
	if err == nil {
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

// locate decides where the go command runs, which one it is, and its flags.
func (p *Program) locate(ctx context.Context, patterns []string) (err error) {
	var dir string
	if dir, p.patterns = relocate(slices.Clone(patterns)); isRelease(patterns[0]) {
		dir = os.TempDir() // the current module must not choose the toolchain
	}
	if p.tool, err = findToolchain(ctx, dir); err != nil {
		return err
	}
	if p.flag("mod") == "mod" {
		p.flags = append(p.flags, "-mod=readonly") // go.mod and go.sum are never written
	}
	if err := p.makeTemp(); err != nil {
		return err
	}
	return p.adoptOwnOverlay()
}

// load lists the packages. It returns them all, and notes the first.
func (p *Program) load(ctx context.Context, several bool, listFlags ...string) (named []*listed, err error) {
	if err := checkPattern(p.patterns[0]); err != nil {
		return nil, err
	}
	if named, p.modules, err = p.tool.list(ctx, slices.Concat(listFlags, p.flags), p.patterns); err != nil {
		return nil, err
	}
	if len(named) == 0 || len(named) > 1 && !several {
		return nil, fmt.Errorf("%s matches %d packages; name exactly one", p.name, len(named))
	}
	if p.pkg = named[0]; p.name == "." {
		p.name = p.pkg.ImportPath
	}
	return named, nil
}

func (p *Program) prepareTests(ctx context.Context, several bool) error {
	named, err := p.load(ctx, several, "-test")
	if err != nil {
		return err
	}
	for _, pkg := range named {
		if len(pkg.TestGoFiles)+len(pkg.XTestGoFiles) > 0 || pkg.Name == "" { // go test says what is wrong with a package that cannot be read
			p.tested = append(p.tested, pkg.ImportPath)
		}
	}
	if len(p.tested) == 0 {
		return fmt.Errorf("%s has no test files; name a package that has, or use 'schedtax run'", p.name)
	}
	if len(named) == 1 {
		p.tested = nil
	}
	if p.tool.dir != "" {
		p.flags = append(p.flags, "-outputdir="+absolute(".")) // for -cpuprofile and its kin
	}
	return p.instrument(ctx, nil)
}

func (p *Program) build(ctx context.Context) error {
	if _, err := p.load(ctx, false); err != nil {
		return err
	}
	if p.pkg.Name != "main" {
		return fmt.Errorf("%s is package %s, not a main package; name the command that uses it, or run its tests and benchmarks with 'schedtax test %[1]s'", p.name, p.pkg.Name)
	}
	if within(p.tool.GOMODCACHE, p.pkg.Dir) {
		return fmt.Errorf("%s is in the module cache, where nothing can be added to a build; name it as PACKAGE@VERSION, or clone its source and run schedtax there", p.name)
	}
	name := path.Base(p.pkg.ImportPath)
	if unversioned, major, _ := module.SplitPathVersion(p.pkg.ImportPath); strings.HasPrefix(major, "/") {
		name = path.Base(unversioned)
	}
	if first := p.patterns[0]; isGoFile(first) {
		name = strings.TrimSuffix(filepath.Base(first), ".go")
		// The go command compares the files' folders as they are spelled.
		p.patterns = append(slices.Clone(p.patterns), strings.TrimSuffix(first, filepath.Base(first))+agent.MainFile)
	}
	p.Binary = filepath.Join(p.temp, "exe", name+p.tool.GOEXE)
	mainFile := map[string][]byte{filepath.Join(p.pkg.Dir, agent.MainFile): []byte(agent.MainSource)}
	p.addRunFlags()
	if err := p.instrument(ctx, mainFile); err != nil {
		return err
	}
	return p.compile(ctx)
}

func (p *Program) compile(ctx context.Context) error {
	cmd := p.tool.command(ctx, slices.Concat([]string{"build", "-o", p.Binary}, p.flags, p.patterns)...)
	cmd.Env = append(cmd.Env, "GOTMPDIR="+p.temp) // so that an interrupted build leaves nothing
	out, err := cmd.CombinedOutput()
	text := strings.TrimSpace(string(out))
	switch {
	case err == nil:
		return nil
	case strings.Contains(text, "# runtime/pprof\n") || strings.Contains(text, "# runtime/trace\n"):
		return p.tool.unsupported(errors.New(text))
	default:
		return fmt.Errorf("%s does not compile; fix these errors first:\n%s", p.name, cmp.Or(text, err.Error()))
	}
}
