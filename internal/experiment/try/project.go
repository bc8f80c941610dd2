package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/gocmd"
	"github.com/schedtax/schedtax/internal/report"
)

// A project is the program that is tried, and the means to build variants of it.
type project struct {
	name string
	// binary is set for a program that is already built. The fields after it are then empty.
	binary string
	tool   *gocmd.Tool
	// main is the package that was named, and own has all the user's packages in its build.
	main *gocmd.Package
	own  []*gocmd.Package
	// root is the folder that the paths in patches start from.
	root string
	// tests is set if the executable is the package's test binary.
	tests bool
}

func openProject(ctx context.Context, target launch.Target, tests bool) (*project, error) {
	p := &project{name: strings.Join(target.Patterns, " "), tests: tests}
	if gocmd.IsBinary(target.Patterns[0]) {
		p.binary = gocmd.Absolute(target.Patterns[0])
		return p, nil
	}
	tool, err := gocmd.Open(ctx, target.Patterns, target.Flags, nil)
	if err != nil {
		return nil, err
	}
	p.tool = tool
	if err := p.load(ctx); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *project) close() {
	if p.tool != nil {
		p.tool.Close()
	}
}

func (p *project) load(ctx context.Context) error {
	// The go command may add to go.work.sum, unless that is overlaid.
	if sums := p.tool.GOWORK + ".sum"; filepath.IsAbs(sums) {
		tool, err := p.tool.WithFiles(gocmd.Files{sums: append(slices.Clone(p.tool.Read(sums)), '\n')})
		if err != nil {
			return err
		}
		p.tool = tool
	}
	named, all, err := p.tool.Load(ctx)
	if err != nil {
		return err
	}
	if len(named) != 1 {
		return fmt.Errorf("%s matches %d packages; name exactly one", p.name, len(named))
	}
	p.main = named[0]
	p.own = p.ownAmong(all)
	if p.name == "." && p.main.ImportPath != "command-line-arguments" {
		p.name = p.main.ImportPath
	}
	p.root = patchRoot(ctx, p.moduleDirs())
	return nil
}

// ownAmong returns the packages that are the user's to change: those of the main modules and of the named package's.
func (p *project) ownAmong(all []*gocmd.Package) []*gocmd.Package {
	return slices.DeleteFunc(slices.Clone(all), func(pkg *gocmd.Package) bool {
		if pkg.Module == nil {
			return pkg.DepOnly
		}
		return !pkg.Module.Main && (p.main.Module == nil || pkg.Module.Path != p.main.Module.Path)
	})
}

// moduleDir returns the folder of the named package's module.
func (p *project) moduleDir() string {
	switch {
	case p.main.Module != nil:
		return p.main.Module.Dir
	case filepath.Base(p.tool.GOMOD) == "go.mod":
		return filepath.Dir(p.tool.GOMOD)
	}
	return p.main.Dir
}

// moduleDirs returns the folders of the user's modules in the build. A workspace may have several.
func (p *project) moduleDirs() []string {
	dirs := []string{p.moduleDir()}
	for _, pkg := range p.own {
		if pkg.Module != nil && !slices.Contains(dirs, pkg.Module.Dir) {
			dirs = append(dirs, pkg.Module.Dir)
		}
	}
	return dirs
}

// editable reports whether the user has the program's source, and so can apply a patch.
func (p *project) editable() bool { return p.tool != nil && p.tool.Release == "" }

// sharedFolders returns the folders that a program's runs share with other processes, and that are never undone.
func (p *project) sharedFolders() []string {
	if p.tool == nil {
		return nil
	}
	return []string{p.tool.Temp, p.tool.GOCACHE, p.tool.GOMODCACHE}
}

func (p *project) modFile() string { return cmp.Or(p.tool.Flag("modfile"), p.tool.GOMOD) }

func (p *project) vendorList() string { return filepath.Join(p.moduleDir(), "vendor", "modules.txt") }

// buildEnv returns the settings of a change that reach the build.
func buildEnv(change experiment.Change) []string {
	return slices.DeleteFunc(slices.Clone(change.Env), func(setting string) bool {
		return !gocmd.Reads(variableOf(setting))
	})
}

func variableOf(setting string) string {
	name, _, _ := strings.Cut(setting, "=")
	return name
}

// toolFor returns the go command as it would be after a change.
func (p *project) toolFor(ctx context.Context, change experiment.Change) (*gocmd.Tool, error) {
	toolchain, err := p.toolchainFor(ctx, change.Files)
	if err != nil {
		return nil, err
	}
	tool, err := p.tool.WithEnv(ctx, append(toolchain, buildEnv(change)...)...)
	if err == nil {
		tool, err = tool.WithFiles(change.Files)
	}
	if err != nil {
		return nil, err
	}
	// After an upgrade, a vendor folder still holds the old release.
	if change.Files[p.modFile()] != nil && change.Files[p.vendorList()] == nil {
		tool = tool.WithFlags("-mod=readonly")
	}
	// The go command looks for default.pgo on disk, and not in the overlay.
	profile := filepath.Join(p.main.Dir, "default.pgo")
	if _, changed := change.Files[profile]; changed && cmp.Or(tool.Flag("pgo"), "auto") == "auto" {
		tool = tool.WithFlags("-pgo=" + cmp.Or(tool.Actual(profile), "off"))
	}
	return tool.WithFlags(change.BuildFlags...), nil
}

// toolchainFor returns the setting that selects the toolchain which the changed files ask for, if
// that is another one. The go command chooses its toolchain before it reads an overlay.
func (p *project) toolchainFor(ctx context.Context, files gocmd.Files) ([]string, error) {
	chooser := p.tool.GOMOD
	if filepath.IsAbs(p.tool.GOWORK) {
		chooser = p.tool.GOWORK
	}
	if files[chooser] == nil {
		return nil, nil
	}
	dir, err := os.MkdirTemp(p.tool.Temp, "toolchain")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, filepath.Base(chooser)), files[chooser], 0o600); err != nil {
		return nil, err
	}
	out, err := runTool(ctx, dir, []string{"GOWORK=", "GOFLAGS="}, "go", "env", "GOVERSION")
	if err != nil {
		return nil, fmt.Errorf("the toolchain that %s asks for cannot be used: %w", filepath.Base(chooser), err)
	}
	if version := strings.TrimSpace(string(out)); version != p.tool.GOVERSION {
		return []string{"GOTOOLCHAIN=" + version}, nil
	}
	return nil, nil
}

// compile builds the program, or the package's tests, and returns the executable.
func (p *project) compile(ctx context.Context, tool *gocmd.Tool) (string, error) {
	dir, err := os.MkdirTemp(tool.Temp, "exe")
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, tool.ExecutableName(p.main))
	args := append([]string{"-o", binary}, tool.Patterns...)
	if p.tests {
		_, err = tool.LikeGoRun().Run(ctx, "test", append([]string{"-c", "-vet=off"}, args...)...)
	} else {
		_, err = tool.LikeGoRun().Run(ctx, "build", args...)
	}
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath(binary); err != nil {
		return "", errors.New("it gives no program: name a main package, or one that has benchmarks with --test")
	}
	return binary, nil
}

// compileChange builds a variant with more flags than its own.
func (p *project) compileChange(ctx context.Context, change experiment.Change, flags ...string) (string, error) {
	tool, err := p.toolFor(ctx, change)
	if err != nil {
		return "", err
	}
	return p.compile(ctx, tool.WithFlags(flags...))
}

// changesSource reports whether a candidate is built from other files than the original.
func (t *trial) changesSource(c *candidate) bool {
	return len(c.change.Files) > 0 || len(t.original.change.Files) > 0
}

// sharesBuild reports whether a candidate runs the original's executable.
func (t *trial) sharesBuild(c *candidate) bool {
	changesBuild := t.changesSource(c) || len(c.change.BuildFlags) > 0 || len(buildEnv(c.change)) > 0
	return c != t.original && c.Kind != report.KindBinary && !changesBuild
}

// build gives a candidate its executable, or rejects it.
func (t *trial) build(ctx context.Context, c *candidate) {
	c.variant.Name = c.Change
	c.variant.Took = t.original.variant.Took
	c.variant.Measure = func(ctx context.Context) (experiment.Sample, error) { return t.measure(ctx, c) }
	switch {
	case c.change.Binary != "" || c.rejected():
	case t.binary != "":
		c.change.Binary = t.binary
	case t.sharesBuild(c):
		c.change.Binary = t.original.change.Binary
	default:
		t.Status("building: " + c.Change)
		binary, err := t.compileChange(ctx, c.change)
		if err == nil && c != t.original {
			err = t.checkOtherPackages(ctx, c)
		}
		if err != nil && ctx.Err() == nil {
			c.reject(report.DoesNotBuild, gocmd.Message(err))
		}
		c.change.Binary = binary
	}
}
