package try

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/capture/process"
)

// files holds the contents that some files have in a variant, by absolute path. Nil deletes one.
type files map[string][]byte

// A workspace builds variants of the user's program. Every change, go.mod's
// included, reaches the go command as an overlay, so nothing in the tree is written.
type workspace struct {
	// dir is where the go command runs, and root is where the paths in patches start.
	dir, root, temp string
	patterns, flags []string
	// overlay is the user's own, which lies under every change.
	overlay files
	goEnv   struct{ GOMOD, GOWORK, GOFLAGS, GOVERSION, GOEXE string }
}

// A goPackage is the part of 'go list -json' that try needs.
type goPackage struct {
	ImportPath, Dir                    string
	DepOnly                            bool
	Imports, TestGoFiles, XTestGoFiles []string
	Module                             *struct{ Main bool }
}

func openWorkspace(ctx context.Context, target launch.Target, temp string) (*workspace, error) {
	w := &workspace{temp: temp, overlay: files{}, patterns: target.Patterns}
	w.dir, _ = os.Getwd()
	// A path may lead into another module, which the go command only builds from inside.
	if info, err := os.Stat(w.patterns[0]); err == nil && info.IsDir() {
		w.dir, w.patterns = absolute(w.patterns[0]), []string{"."}
	} else if err == nil {
		w.dir, w.patterns = filepath.Dir(absolute(w.patterns[0])), nil
		for _, file := range target.Patterns {
			w.patterns = append(w.patterns, absolute(file))
		}
	}
	out, err := run(ctx, w.dir, nil, "go", "env", "-json")
	if err := cmp.Or(err, json.Unmarshal(out, &w.goEnv)); err != nil {
		return nil, err
	}
	// Stamping a binary runs git status, which may write to the index.
	w.flags = append([]string{"-buildvcs=false"}, target.Flags...)
	if w.flag("mod") == "mod" {
		w.flags = append(w.flags, "-mod=readonly")
	}
	if w.root = w.dir; filepath.Base(w.goEnv.GOMOD) == "go.mod" {
		w.root = filepath.Dir(w.goEnv.GOMOD)
	}
	if up, err := run(ctx, w.root, nil, "git", "rev-parse", "--show-cdup"); err == nil {
		w.root = filepath.Join(w.root, strings.TrimSpace(string(up)))
	}
	return w, w.readOverlay()
}

func absolute(path string) string {
	path, _ = filepath.Abs(path)
	return path
}

// flag returns the value that a build flag has, from GOFLAGS or the command line.
func (w *workspace) flag(name string) (value string) {
	for _, flag := range slices.Concat(strings.Fields(w.goEnv.GOFLAGS), w.flags) {
		if v, ok := strings.CutPrefix(strings.TrimLeft(flag, "-"), name+"="); ok {
			value = v
		}
	}
	return value
}

func (w *workspace) readOverlay() error {
	if w.flag("overlay") == "" {
		return nil
	}
	var overlay struct{ Replace map[string]string }
	text, err := os.ReadFile(w.flag("overlay"))
	err = cmp.Or(err, json.Unmarshal(text, &overlay))
	for path, actual := range overlay.Replace {
		if w.overlay[absolute(path)] = nil; actual != "" && err == nil {
			w.overlay[absolute(path)], err = os.ReadFile(actual)
		}
	}
	return err
}

// read returns a file as the user's own build sees it, or nil.
func (w *workspace) read(path string) []byte {
	text, overlaid := w.overlay[path]
	if !overlaid {
		text, _ = os.ReadFile(path)
	}
	return text
}

// buildFlags returns the flags that show the go command the tree with the changed files, which it copies to dir.
func (w *workspace) buildFlags(changed files, dir string) (flags []string, copies map[string]string, err error) {
	all := maps.Clone(w.overlay)
	maps.Copy(all, changed)
	if sums := w.goEnv.GOWORK + ".sum"; filepath.IsAbs(sums) && all[sums] == nil {
		all[sums] = append(w.read(sums), '\n') // the go command may add to this file, unless it is overlaid
	}
	copies = map[string]string{}
	for path, text := range all {
		if copies[path] = ""; text != nil {
			copies[path] = filepath.Join(dir, fmt.Sprint(len(copies), filepath.Base(path)))
			err = errors.Join(err, os.WriteFile(copies[path], text, 0o600))
		}
	}
	overlay := filepath.Join(dir, "overlay.json")
	flags = append(slices.Clone(w.flags), "-overlay="+overlay)
	// After an upgrade, a vendor folder still holds the old release.
	if changed[w.modFile()] != nil && changed[w.vendorList()] == nil {
		flags = append(flags, "-mod=readonly")
	}
	text, _ := json.Marshal(map[string]any{"Replace": copies})
	return flags, copies, errors.Join(err, os.WriteFile(overlay, text, 0o600))
}

// goCommand runs "go VERB" on the tree as it would be with the changed files. Its error names the user's files, not the copies.
func (w *workspace) goCommand(ctx context.Context, changed files, verb string, args ...string) ([]byte, error) {
	dir, err := os.MkdirTemp(w.temp, "go")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	flags, copies, err := w.buildFlags(changed, dir)
	if err != nil {
		return nil, err
	}
	out, err := run(ctx, w.dir, []string{"GOTMPDIR=" + dir}, "go", slices.Concat([]string{verb}, flags, args)...)
	for path, copied := range copies {
		if relative, _ := filepath.Rel(w.dir, copied); err != nil && copied != "" {
			err = errors.New(strings.NewReplacer(cmp.Or(relative, copied), path, copied, path).Replace(err.Error()))
		}
	}
	return out, err
}

func (w *workspace) modFile() string { return cmp.Or(w.flag("modfile"), w.goEnv.GOMOD) }

func (w *workspace) vendorList() string {
	return filepath.Join(filepath.Dir(w.goEnv.GOMOD), "vendor", "modules.txt")
}

// build returns an executable: the program, or the package's tests.
func (w *workspace) build(ctx context.Context, changed files, tests bool) (string, error) {
	dir, err := os.MkdirTemp(w.temp, "exe")
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, filepath.Base(w.dir)+w.goEnv.GOEXE)
	verb, args := "build", append([]string{"-o", binary}, w.patterns...)
	if tests {
		verb, args = "test", append([]string{"-c", "-vet=off"}, args...)
	}
	if _, err = w.goCommand(ctx, changed, verb, args...); err != nil {
		return "", err
	}
	if _, err := exec.LookPath(binary); err != nil {
		return "", errors.New("it gives no program: name a main package, or one that has benchmarks with --test")
	}
	return binary, nil
}

// ownPackages returns the user's packages in the build. The one that was named is last.
func (w *workspace) ownPackages(ctx context.Context, changed files) (own []goPackage, err error) {
	out, err := w.goCommand(ctx, changed, "list", append([]string{"-e", "-deps", "-json=ImportPath,Dir,DepOnly,Imports,TestGoFiles,XTestGoFiles,Module"}, w.patterns...)...)
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var p goPackage
		if err = decoder.Decode(&p); !p.DepOnly || p.Module != nil && p.Module.Main {
			own = append(own, p)
		}
	}
	return own, err
}

// run returns a tool's stdout. Its error is what the tool said on stderr.
func run(ctx context.Context, dir string, env []string, name string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	ended, err := process.Run(ctx, process.Job{Cmd: cmd})
	if err == nil && !ended.State.Success() {
		err = errors.New(cmp.Or(strings.TrimSpace(stderr.String()), name+" "+args[0]+": "+ended.State.String()))
	}
	return stdout.Bytes(), err
}
