package gocmd

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// IsRelease reports whether a pattern is PACKAGE@VERSION.
func IsRelease(pattern string) bool {
	_, err := os.Stat(pattern)
	return err != nil && strings.Contains(pattern, "@") && !isPath(pattern)
}

// fetchRelease prepares to build PACKAGE@VERSION as go run does, with no regard to the module in the
// current folder. An empty module requires it, and reaches its source through a link that can be overlaid.
func (t *Tool) fetchRelease(ctx context.Context) error {
	release := t.Patterns[0]
	if t.Flag("modfile") != "" || t.Flag("mod") == "vendor" {
		return fmt.Errorf("%s is built by its own go.mod, so -modfile and -mod=vendor cannot apply; "+
			"leave them out", release)
	}
	t.Patterns[0], _, _ = strings.Cut(release, "@")
	t.Flags = append(t.Flags, "-mod=mod")
	t.Dir = filepath.Join(t.Temp, "module")
	t.env = append(t.env, "GOWORK=off")
	if err := os.Mkdir(t.Dir, 0o700); err != nil {
		return err
	}
	module, err := t.require(ctx, release)
	if err != nil {
		return err
	}
	t.Release, err = linkOutOfCache(module.Dir, filepath.Base(module.Path)+"-"+module.Version)
	if err != nil {
		return fmt.Errorf("%w; clone the source of %s and run schedtax there", err, release)
	}
	// The release may have asked for a newer toolchain.
	if err := t.findToolchain(ctx); err != nil {
		return err
	}
	// A release that is older than modules has no go.mod, and gets the one that the go command made up.
	if goMod := filepath.Join(t.Release, "go.mod"); t.Read(goMod) == nil {
		if err := t.addFiles(Files{goMod: t.Read(module.GoMod)}); err != nil {
			return err
		}
	}
	// The go line decides the defaults of GODEBUG, which must be the release's.
	goLine := cmp.Or(module.GoVersion, "1.16")
	_, err = t.Output(ctx, "mod", "edit", "-replace="+module.Path+"="+t.Release, "-go="+goLine)
	return err
}

// require makes the empty module in t.Dir, and returns the module that holds the release's package.
func (t *Tool) require(ctx context.Context, release string) (*Module, error) {
	steps := [][]string{
		{"mod", "init", "schedtax.invalid/run"},
		{"get", release},
		{"list", "-e", "-json=Module", t.Patterns[0]},
	}
	var out []byte
	for _, args := range steps {
		var err error
		out, err = t.Output(ctx, args...)
		if err != nil {
			return nil, fmt.Errorf("cannot fetch %s; check its path and version: %w", release, err)
		}
	}
	var pkg Package
	if json.Unmarshal(out, &pkg) != nil || pkg.Module == nil {
		return nil, fmt.Errorf("%s is not one package of a module; name the command's own package", release)
	}
	return pkg.Module, nil
}

// linkOutOfCache gives a folder a second path, since the go command refuses to overlay
// one inside the module cache. The link is kept, as reports name files under it.
func linkOutOfCache(dir, name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder for a link to %s (%w)", dir, err)
	}
	sum := sha256.Sum256([]byte(dir))
	link := filepath.Join(cache, "schedtax", fmt.Sprintf("%s-%x", name, sum[:4]))
	err = errors.Join(os.MkdirAll(filepath.Dir(link), 0o777), os.Symlink(dir, link))
	if target, _ := os.Readlink(link); target != dir {
		return "", fmt.Errorf("cannot link to %s (%w)", dir, err)
	}
	return link, nil
}
