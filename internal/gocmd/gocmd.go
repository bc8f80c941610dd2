// Package gocmd drives the go command for run, test, try and tune. Every edit
// reaches the go command as an overlay, so the user's tree is never written.
package gocmd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// OldestGo is the first release of Go that can build a program for schedtax.
const OldestGo = "go1.22"

// Settings holds the parts of "go env" that schedtax reads.
type Settings struct {
	GOROOT, GOVERSION, GOFLAGS, GOEXE string
	GOOS, GOARCH, GOHOSTOS            string
	GOMOD, GOWORK                     string
	GOCACHE, GOMODCACHE, GOTMPDIR     string
}

// A Tool is the go command, set up to build one target. Close it when its builds are no longer needed.
type Tool struct {
	Settings
	// Dir is the folder that the go command runs in. It is empty for the current one.
	Dir string
	// Patterns names the target as it is spelled in Dir.
	Patterns []string
	// Flags are the build flags, each as "-name=value".
	Flags []string
	// Temp is a folder for overlays and executables, which Close deletes.
	Temp string
	// Release is the folder of the module's source if the target is PACKAGE@VERSION.
	Release string

	path string
	env  []string
	// overlay holds the files that the go command sees in place of those on disk, and copies says where each is.
	overlay Files
	copies  map[string]string
}

// Open finds the go command for a package, the .go files of one, or PACKAGE@VERSION,
// which it downloads. Env is added to the go command's environment.
func Open(ctx context.Context, patterns, flags, env []string) (*Tool, error) {
	t := &Tool{Flags: slices.Clone(flags), env: slices.Clone(env)}
	t.Dir, t.Patterns = relocate(slices.Clone(patterns))
	if IsRelease(patterns[0]) {
		t.Dir = os.TempDir() // The current module must not choose the toolchain.
	}
	if err := t.findToolchain(ctx); err != nil {
		return nil, err
	}
	if t.Flag("mod") == "mod" {
		t.Flags = append(t.Flags, "-mod=readonly") // go.mod and go.sum are never written.
	}
	if err := t.makeTemp(); err != nil {
		return nil, err
	}
	err := t.adoptUsersOverlay()
	if err == nil && IsRelease(patterns[0]) {
		err = t.fetchRelease(ctx)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close deletes the temporary files of the tool, and of every tool that was derived from it.
func (t *Tool) Close() error { return os.RemoveAll(t.Temp) }

// WithFlags returns a tool that also passes the given build flags.
func (t *Tool) WithFlags(flags ...string) *Tool {
	derived := *t
	derived.Flags = slices.Concat(t.Flags, flags)
	return &derived
}

// WithEnv returns a tool with more variables in its environment. They may select another toolchain.
func (t *Tool) WithEnv(ctx context.Context, env ...string) (*Tool, error) {
	derived := *t
	derived.env = slices.Concat(t.env, env)
	if len(env) == 0 {
		return &derived, nil
	}
	return &derived, derived.findToolchain(ctx)
}

// Reads reports whether an environment variable may change what the go command builds.
func Reads(variable string) bool {
	isGos := strings.HasPrefix(variable, "GO") || strings.HasPrefix(variable, "CGO_")
	return isGos && !IsRuntimeVariable(variable) || slices.Contains([]string{"CC", "CXX", "PKG_CONFIG"}, variable)
}

// IsRuntimeVariable reports whether a variable is one that the Go runtime reads as a program starts.
func IsRuntimeVariable(variable string) bool {
	return slices.Contains([]string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG", "GOTRACEBACK"}, variable)
}

// findToolchain asks the go command on PATH which toolchain it uses in t.Dir.
func (t *Tool) findToolchain(ctx context.Context) error {
	var err error
	t.path, err = exec.LookPath("go")
	if err != nil {
		return errors.New("no go command on PATH; install Go, or name a binary that is already built")
	}
	linkedRoot := t.GOROOT
	t.env = slices.DeleteFunc(t.env, func(setting string) bool { return setting == "GOROOT="+linkedRoot })
	out, err := t.Output(ctx, "env", "-json", "GOROOT", "GOVERSION", "GOFLAGS", "GOEXE", "GOOS", "GOARCH", "GOHOSTOS",
		"GOMOD", "GOWORK", "GOCACHE", "GOMODCACHE", "GOTMPDIR")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, &t.Settings); err != nil {
		return fmt.Errorf("reading 'go env': %w", err)
	}
	if language := t.language(); language != "" && version.Compare(language, OldestGo) < 0 {
		return fmt.Errorf("%s is too old: run and test need %s or later; "+
			"upgrade Go, or serve net/http/pprof and use 'schedtax attach'", t.GOVERSION, OldestGo)
	}
	if t.GOOS != t.GOHOSTOS {
		return fmt.Errorf("GOOS is %s, and the program must run here on %s; unset GOOS", t.GOOS, t.GOHOSTOS)
	}
	if Within(t.GOMODCACHE, t.GOROOT) {
		return t.leaveModuleCache()
	}
	return nil
}

// language returns "go1.26" for "go1.26.8 X:flags", and "" for a development build.
func (t *Tool) language() string {
	name, _, _ := strings.Cut(t.GOVERSION, " ")
	return version.Lang(name)
}

// leaveModuleCache reaches a downloaded toolchain through a link.
func (t *Tool) leaveModuleCache() error {
	link, err := linkOutOfCache(t.GOROOT, t.language())
	if err != nil {
		return fmt.Errorf("%w; install %s and put it on PATH", err, t.GOVERSION)
	}
	t.GOROOT = link
	t.path = filepath.Join(link, "bin", "go")
	t.env = append(t.env, "GOROOT="+link)
	return nil
}

// makeTemp honours GOTMPDIR, which people set when they may not run programs from /tmp.
func (t *Tool) makeTemp() error {
	variable := "TMPDIR"
	if t.GOTMPDIR != "" {
		variable = "GOTMPDIR"
	}
	// The path is absolute because the program may change its working directory.
	temp, err := os.MkdirTemp(Absolute(cmp.Or(t.GOTMPDIR, os.TempDir())), "schedtax-")
	if err != nil {
		return fmt.Errorf("%w; set %s to a folder that you may write to", err, variable)
	}
	t.Temp = temp
	return nil
}

// Command returns the go command with exactly these arguments.
func (t *Tool) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.path, args...)
	cmd.Dir = t.Dir
	cmd.WaitDelay = time.Second // A compiler or a test's child may hold a pipe open.
	cmd.Env = append(cmd.Environ(), t.env...)
	return cmd
}

// An Error is a failure of the go command.
type Error struct {
	Verb string
	// Stderr is what the go command said. It names the user's files, not the overlay's copies.
	Stderr string
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("go %s failed (%v):\n%s", e.Verb, e.Err, e.Stderr) }

func (e *Error) Unwrap() error { return e.Err }

// Message returns the go command's own words for an error, if it has any.
func Message(err error) string {
	if failure, ok := errors.AsType[*Error](err); ok && failure.Stderr != "" {
		return failure.Stderr
	}
	return err.Error()
}

// Output runs the go command with exactly these arguments, and returns its stdout.
func (t *Tool) Output(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := t.Command(ctx, args...)
	cmd.Stderr = &stderr
	if t.Temp != "" {
		cmd.Env = append(cmd.Env, "GOTMPDIR="+t.Temp) // An interrupted build then leaves nothing behind.
	}
	out, err := cmd.Output()
	if err != nil {
		return out, &Error{Verb: args[0], Stderr: t.RestoreNames(strings.TrimSpace(stderr.String())), Err: err}
	}
	return out, nil
}

// Run is like Output, but puts the build flags after the verb.
func (t *Tool) Run(ctx context.Context, verb string, args ...string) ([]byte, error) {
	return t.Output(ctx, slices.Concat([]string{verb}, t.Flags, args)...)
}

// Absolute returns the absolute form of a path.
func Absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// Within reports whether path is the folder parent, or lies under it.
func Within(parent, path string) bool {
	relative, err := filepath.Rel(parent, path)
	return parent != "" && err == nil && filepath.IsLocal(relative)
}
