// Package launch builds a program or a test with the capture agent, and runs it.
package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/agent"
	"github.com/schedtax/schedtax/internal/capture"
)

// A Target says what to build.
type Target struct {
	// Patterns is one package, or the .go files of one.
	Patterns []string
	// Flags go to the go command, each as "-name=value".
	Flags []string
}

// A Program is a target that is ready to run. Close it when its captures are no longer needed.
type Program struct {
	// Binary is the executable; it is empty for a test, which the go command runs.
	Binary string

	name     string
	temp     string
	tool     *toolchain
	pkg      *listed
	modules  []capture.Module
	patterns []string
	flags    []string
}

// Close deletes the program's temporary files.
func (p *Program) Close() error { return os.RemoveAll(p.temp) }

// Build compiles a main package with the agent. It writes only to a temporary
// folder and to the go command's caches.
func Build(ctx context.Context, target Target) (*Program, error) {
	p, err := load(ctx, target)
	if err != nil {
		return nil, err
	}
	if p.pkg.Name != "main" {
		return nil, fmt.Errorf("%s is package %s, not a main package; name the command that uses it, or run its tests and benchmarks with 'schedtax test %[1]s'", p.name, p.pkg.Name)
	}
	if within(p.tool.GOMODCACHE, p.pkg.Dir) {
		return nil, fmt.Errorf("%s is in the module cache, where nothing can be added to a build; clone its source and run schedtax there", p.name)
	}
	mainFile := filepath.Join(p.pkg.Dir, agent.MainFile)
	if first := p.patterns[0]; strings.HasSuffix(first, ".go") {
		// The go command compares the files' folders as they are spelled.
		p.patterns = append(slices.Clone(p.patterns), strings.TrimSuffix(first, filepath.Base(first))+agent.MainFile)
	}
	if err = p.writeOverlay(map[string][]byte{mainFile: []byte(agent.MainSource)}); err == nil {
		err = p.compile(ctx)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// PrepareTest readies a package's tests to run with the agent.
func PrepareTest(ctx context.Context, target Target) (*Program, error) {
	p, err := load(ctx, target, "-test")
	if err != nil {
		return nil, err
	}
	if len(p.pkg.TestGoFiles)+len(p.pkg.XTestGoFiles) == 0 {
		return nil, fmt.Errorf("%s has no test files; name a package that has, or use 'schedtax run'", p.name)
	}
	if err := p.writeOverlay(nil); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func load(ctx context.Context, target Target, listFlags ...string) (*Program, error) {
	p := &Program{name: strings.Join(target.Patterns, " ")}
	if strings.Contains(p.name, "@") && !strings.HasSuffix(p.name, ".go") && !exists(p.name) {
		return nil, fmt.Errorf("%s names a version, which schedtax cannot add its agent to; clone that source and run schedtax there", p.name)
	}
	var dir string
	var err error
	dir, p.patterns = relocate(target.Patterns)
	if p.tool, err = findToolchain(ctx, dir); err != nil {
		return nil, err
	}
	p.flags = slices.Clone(target.Flags)
	if p.flag("mod") == "mod" {
		p.flags = append(p.flags, "-mod=readonly") // go.mod and go.sum are never written
	}
	p.pkg, p.modules, err = p.tool.list(ctx, slices.Concat(listFlags, p.flags), p.patterns)
	if err == nil && p.name == "." {
		p.name = p.pkg.ImportPath
	}
	return p, err
}

// flag returns the value that a build flag has, from GOFLAGS or the command line.
func (p *Program) flag(name string) (value string) {
	for _, f := range slices.Concat(strings.Fields(p.tool.GOFLAGS), p.flags) {
		if v, ok := strings.CutPrefix(strings.TrimLeft(f, "-"), name+"="); ok {
			value = v
		}
	}
	return value
}

// writeOverlay adds the agent and the extra files to any overlay of the user's.
func (p *Program) writeOverlay(extra map[string][]byte) error {
	files, err := agent.Overlay(p.tool.GOROOT)
	if err != nil {
		return p.tool.unsupported(err)
	}
	maps.Copy(files, extra)
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	if own := p.flag("overlay"); own != "" {
		text, err := os.ReadFile(own)
		if err == nil {
			err = json.Unmarshal(text, &overlay)
		}
		if err != nil {
			return fmt.Errorf("reading the overlay %s: %w", own, err)
		}
	}
	if p.temp, err = os.MkdirTemp("", "schedtax-"); err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder that you may write to", err)
	}
	for name, content := range files {
		copied := filepath.Join(p.temp, fmt.Sprintf("%d-%s", len(overlay.Replace), filepath.Base(name)))
		if err := os.WriteFile(copied, content, 0o600); err != nil {
			return err
		}
		overlay.Replace[name] = copied
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return err
	}
	file := filepath.Join(p.temp, "overlay.json")
	p.flags = append(p.flags, "-overlay="+file)
	return os.WriteFile(file, text, 0o600)
}

func (p *Program) compile(ctx context.Context) error {
	name := path.Base(p.pkg.ImportPath)
	if first := p.patterns[0]; strings.HasSuffix(first, ".go") {
		name = strings.TrimSuffix(filepath.Base(first), ".go")
	}
	p.Binary = filepath.Join(p.temp, "exe", name+p.tool.GOEXE)
	out, err := p.tool.command(ctx, slices.Concat([]string{"build", "-o", p.Binary}, p.flags, p.patterns)...).CombinedOutput()
	text := strings.TrimSpace(string(out))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return errors.New("interrupted while building")
	case strings.Contains(text, "# runtime/pprof\n") || strings.Contains(text, "# runtime/trace\n"):
		return p.tool.unsupported(errors.New(text))
	default:
		return fmt.Errorf("%s does not compile; fix these errors first:\n%s", p.name, text)
	}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
