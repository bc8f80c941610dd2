package launch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// The releases of Go that the agent is tested with.
const (
	oldestGo = "go1.22"
	newestGo = "go1.27"
)

// A toolchain is the go command as it behaves in one folder.
type toolchain struct {
	path string
	dir  string
	env  []string
	goEnv
}

type goEnv struct {
	GOROOT, GOVERSION, GOMODCACHE, GOFLAGS, GOEXE string
	GOOS, GOARCH, GOHOSTOS, GOTMPDIR              string
}

func findToolchain(ctx context.Context, dir string, env ...string) (*toolchain, error) {
	path, err := exec.LookPath("go")
	if err != nil {
		return nil, errors.New("no go command on PATH; install Go, or name a binary that is already built")
	}
	t := &toolchain{path: path, dir: dir, env: env}
	out, err := t.output(ctx, "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOFLAGS", "GOEXE", "GOOS", "GOARCH", "GOHOSTOS", "GOTMPDIR")
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(out, &t.goEnv); err != nil {
		return nil, fmt.Errorf("reading 'go env': %w", err)
	}
	if release := t.release(); release != "" && version.Compare(release, oldestGo) < 0 {
		return nil, fmt.Errorf("%s is too old: run and test need %s or later; upgrade Go, or serve net/http/pprof and use 'schedtax attach'", t.GOVERSION, oldestGo)
	}
	if t.GOOS != t.GOHOSTOS {
		return nil, fmt.Errorf("GOOS is %s, and the program must run here on %s; unset GOOS", t.GOOS, t.GOHOSTOS)
	}
	if within(t.GOMODCACHE, t.GOROOT) {
		return t, t.leaveModuleCache()
	}
	return t, nil
}

// release returns "go1.26" for "go1.26.8 X:flags", and "" for a development build.
func (t *toolchain) release() string {
	name, _, _ := strings.Cut(t.GOVERSION, " ")
	return version.Lang(name)
}

// leaveModuleCache reaches a downloaded toolchain through a link.
func (t *toolchain) leaveModuleCache() error {
	link, err := linkOutOfCache(t.GOROOT, t.release())
	if err != nil {
		return fmt.Errorf("%w; install %s and put it on PATH", err, t.GOVERSION)
	}
	t.GOROOT, t.path, t.env = link, filepath.Join(link, "bin", "go"), append(t.env, "GOROOT="+link)
	return nil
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

func (t *toolchain) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.path, args...)
	cmd.Dir = t.dir
	cmd.WaitDelay = time.Second // a compiler or a test's child may hold a pipe open
	cmd.Env = append(cmd.Environ(), t.env...)
	return cmd
}

func (t *toolchain) output(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := t.command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s failed (%w):\n%s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// unsupported explains a failure of the agent to fit this toolchain.
func (t *toolchain) unsupported(cause error) error {
	return fmt.Errorf("the capture agent does not fit %s (it is tested with %s to %s): %w\nupgrade schedtax, or serve net/http/pprof and use 'schedtax attach'",
		t.GOVERSION, oldestGo, newestGo, cause)
}

func within(parent, path string) bool {
	rel, err := filepath.Rel(parent, path)
	return parent != "" && err == nil && filepath.IsLocal(rel)
}
