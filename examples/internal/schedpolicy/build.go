package schedpolicy

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const versionHint = "the policies are written for the runtime of Go 1.26 and 1.27"

// Build compiles a main package under the policy, in a new folder inside dir,
// and returns the executable. A policy's first build compiles the runtime and
// the standard library again; later ones find them in the build cache.
func (p Policy) Build(ctx context.Context, pkg, dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if dir, err = os.MkdirTemp(dir, p.Name); err != nil {
		return "", err
	}
	goroot, err := editableGoroot(ctx, dir)
	if err != nil {
		return "", err
	}
	overlay, err := p.writeOverlay(goroot, dir)
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, "program.exe")
	cmd := exec.CommandContext(ctx, filepath.Join(goroot, "bin", "go"),
		"build", "-trimpath", "-tags=schedpolicy", "-overlay", overlay, "-o", program, pkg)
	cmd.Env = append(os.Environ(), "GOROOT="+goroot, "GOTOOLCHAIN=local")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build, which must run inside the examples folder (%s): %w\n%s", versionHint, err, output)
	}
	return program, nil
}

// editableGoroot returns a path to the toolchain that -overlay accepts. The go
// command refuses overlays on paths inside the module cache, which is where
// GOTOOLCHAIN puts the toolchains it fetches; those get a link in dir.
func editableGoroot(ctx context.Context, dir string) (string, error) {
	output, err := exec.CommandContext(ctx, "go", "env", "-json", "GOROOT", "GOMODCACHE").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	var env struct{ GOROOT, GOMODCACHE string }
	if err := json.Unmarshal(output, &env); err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	if inCache, err := filepath.Rel(env.GOMODCACHE, env.GOROOT); err != nil || !filepath.IsLocal(inCache) {
		return env.GOROOT, nil
	}
	link := filepath.Join(dir, "goroot")
	if err := os.Symlink(env.GOROOT, link); err != nil {
		return "", fmt.Errorf("the toolchain is in the module cache, where -overlay cannot reach it: install Go in a folder of its own (%w)", err)
	}
	return link, nil
}

// writeOverlay saves the edited files in dir, and returns the file that lists them.
func (p Policy) writeOverlay(goroot, dir string) (string, error) {
	copies := map[string]string{}
	for _, e := range slices.Concat(counting, p.edits) {
		original := filepath.Join(goroot, "src", "runtime", e.file)
		latest, edited := copies[original]
		if !edited {
			latest = original
		}
		source, err := os.ReadFile(latest)
		if err != nil {
			return "", err
		}
		if source, err = e.apply(source); err != nil {
			return "", err
		}
		copies[original] = filepath.Join(dir, e.file)
		if err := os.WriteFile(copies[original], source, 0o644); err != nil {
			return "", err
		}
	}
	listing, err := json.Marshal(map[string]any{"Replace": copies})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, listing, 0o644)
}
