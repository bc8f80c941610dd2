package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"strings"
)

// isRelease reports whether a pattern is PACKAGE@VERSION.
func isRelease(pattern string) bool {
	_, err := os.Stat(pattern)
	return err != nil && strings.Contains(pattern, "@") && !build.IsLocalImport(filepath.ToSlash(pattern)) && !filepath.IsAbs(pattern)
}

// buildRelease builds PACKAGE@VERSION as go run does, with no regard to the module in the current
// folder. An empty module requires it, and reaches its source through a link so that the agent can be added.
func (p *Program) buildRelease(ctx context.Context) (err error) {
	if p.flag("modfile") != "" || p.flag("mod") == "vendor" {
		return fmt.Errorf("%s is built by its own go.mod, so -modfile and -mod=vendor cannot apply; leave them out", p.name)
	}
	release := p.patterns[0]
	p.patterns[0], _, _ = strings.Cut(release, "@")
	p.Prebuilt, p.flags = true, append(p.flags, "-mod=mod")
	p.tool.dir, p.tool.env = filepath.Join(p.temp, "module"), append(p.tool.env, "GOWORK=off")
	if err := os.Mkdir(p.tool.dir, 0o700); err != nil {
		return err
	}
	var out []byte
	for _, args := range [][]string{{"mod", "init", "schedtax.invalid/run"}, {"get", release}, {"list", "-e", "-json=Module", p.patterns[0]}} {
		if out, err = p.tool.output(ctx, args...); err != nil {
			return fmt.Errorf("cannot fetch %s; check its path and version: %w", release, err)
		}
	}
	var pkg listed
	if json.Unmarshal(out, &pkg) != nil || pkg.Module == nil {
		return fmt.Errorf("%s is not one package of a module; name the command's own package", release)
	}
	m := pkg.Module
	link, err := linkOutOfCache(m.Dir, filepath.Base(m.Path)+"-"+m.Version)
	if err != nil {
		return fmt.Errorf("%w; clone the source of %s and run schedtax there", err, release)
	}
	if _, err := os.Stat(filepath.Join(m.Dir, "go.mod")); err != nil { // it is older than modules
		p.ownOverlay[filepath.Join(link, "go.mod")] = m.GoMod
		if err := p.useOverlay(overlayFile{p.ownOverlay}); err != nil {
			return err
		}
	}
	// The release may have asked for a newer toolchain.
	if p.tool, err = findToolchain(ctx, p.tool.dir, "GOWORK=off"); err != nil {
		return err
	}
	// The go line decides the defaults of GODEBUG, which must be the release's.
	if _, err := p.tool.output(ctx, "mod", "edit", "-replace="+m.Path+"="+link, "-go="+cmp.Or(m.GoVersion, "1.16")); err != nil {
		return err
	}
	return p.build(ctx)
}
