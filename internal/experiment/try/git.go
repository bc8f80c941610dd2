package try

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/schedtax/schedtax/internal/capture/process"
	"github.com/schedtax/schedtax/internal/format/plain"
	"github.com/schedtax/schedtax/internal/gocmd"
)

// runTool returns a tool's stdout. Its error is what the tool said on stderr.
func runTool(ctx context.Context, dir string, env []string, name string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.Env = append(cmd.Environ(), env...)
	ended, err := process.Run(ctx, process.Job{Cmd: cmd})
	if err == nil && !ended.State.Success() {
		err = errors.New(cmp.Or(strings.TrimSpace(stderr.String()), name+" "+args[0]+": "+ended.State.String()))
	}
	return stdout.Bytes(), err
}

func git(ctx context.Context, dir string, args ...string) ([]byte, error) {
	return runTool(ctx, dir, nil, "git", args...)
}

// repositoryOf returns the top of the git repository that holds dir, or dir itself if none does.
func repositoryOf(ctx context.Context, dir string) string {
	up, _ := git(ctx, dir, "rev-parse", "--show-cdup")
	return filepath.Join(dir, strings.TrimSpace(string(up)))
}

// patchRoot returns a folder from which git apply reaches all the given ones. It refuses a path
// that leads upwards, and inside a repository it takes paths to start from the top.
func patchRoot(ctx context.Context, dirs []string) string {
	common := dirs[0]
	for _, dir := range dirs {
		for !gocmd.Within(common, dir) && filepath.Dir(common) != common {
			common = filepath.Dir(common)
		}
	}
	return repositoryOf(ctx, common)
}

// patch returns changed files in the form that git apply takes.
func (p *project) patch(changed gocmd.Files) string {
	var out strings.Builder
	for _, path := range slices.Sorted(maps.Keys(changed)) {
		name, _ := filepath.Rel(p.root, path)
		name = filepath.ToSlash(name)
		old := p.tool.Read(path)
		from := "a/" + name
		to := "b/" + name
		mode := ""
		if old == nil {
			from = "/dev/null"
			mode = "new file mode 100644\n"
		} else if changed[path] == nil {
			to = "/dev/null"
			mode = "deleted file mode 100644\n"
		}
		if _, hunks, differs := bytes.Cut(diff.Diff(from, old, to, changed[path]), []byte("\n")); differs {
			fmt.Fprintf(&out, "diff --git a/%s b/%[1]s\n%s%s", name, mode, hunks)
		}
	}
	return out.String()
}

// readPatch returns the files as a patch would leave them. Its paths may start
// from the repository, the current folder, the module or the package.
func (p *project) readPatch(ctx context.Context, name string) (gocmd.Files, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	text, err = io.ReadAll(plain.Text(bytes.NewReader(text)))
	if err != nil {
		return nil, err
	}
	// Editors drop the last newline, without which git calls a patch corrupt.
	text = append(bytes.TrimSuffix(text, []byte("\n")), '\n')
	patch := filepath.Join(p.tool.Temp, "change.patch")
	if err := os.WriteFile(patch, text, 0o600); err != nil {
		return nil, err
	}
	bases := []string{p.root, gocmd.Absolute("."), repositoryOf(ctx, p.moduleDir()), p.moduleDir(), p.main.Dir}
	var firstErr error
	for _, strip := range []string{"-p1", "-p0"} {
		for _, base := range slices.Compact(slices.Clone(bases)) {
			changed, err := p.applyToCopy(ctx, patch, base, strip)
			if err == nil {
				return changed, nil
			}
			firstErr = cmp.Or(firstErr, err)
		}
	}
	return nil, fmt.Errorf("%s does not apply to the tree as it is now; make it again with git diff, "+
		"or if it is applied already use --against HEAD:\n%w", name, firstErr)
}

// applyToCopy applies a patch to copies of the files that it names.
func (p *project) applyToCopy(ctx context.Context, patch, base, strip string) (gocmd.Files, error) {
	dir, err := os.MkdirTemp(p.tool.Temp, "tree")
	if err != nil {
		return nil, err
	}
	apply := func(flags ...string) ([]byte, error) {
		args := slices.Concat([]string{"apply", strip, "--ignore-whitespace"}, flags, []string{patch})
		return runTool(ctx, dir, []string{"GIT_CEILING_DIRECTORIES=" + p.tool.Temp}, "git", args...)
	}
	forward, err := apply("--numstat", "-z")
	if err != nil {
		return nil, err
	}
	// Only the reverse lists the old name of a file that is renamed.
	reverse, _ := apply("--numstat", "-z", "-R")
	var names []string
	for _, line := range splitNUL(append(forward, reverse...)) {
		name := strings.SplitN(line, "\t", 3)[2]
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s is outside the tree", name)
		}
		names = append(names, name)
		content := p.tool.Read(filepath.Join(base, name))
		if content == nil {
			continue
		}
		copied := filepath.Join(dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(copied), 0o700), os.WriteFile(copied, content, 0o600))
		if err != nil {
			return nil, err
		}
	}
	if _, err := apply(); err != nil {
		return nil, err
	}
	changed := gocmd.Files{}
	for _, name := range names {
		changed[filepath.Join(base, name)], _ = os.ReadFile(filepath.Join(dir, name))
	}
	return changed, nil
}

// readRevision returns the files that differ at a revision of the package's repository, as they were then.
func (t *trial) readRevision(ctx context.Context, revision string) (gocmd.Files, error) {
	repository := repositoryOf(ctx, t.moduleDir())
	commit, err := git(ctx, repository, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("--against needs a revision of the git repository that holds the package, "+
			"and %s is none: %w", revision, err)
	}
	for _, dir := range t.moduleDirs() {
		if !gocmd.Within(repository, dir) {
			t.warn("%s is outside the repository, so it is the same on both sides", dir)
		}
	}
	then := gocmd.Files{}
	return then, t.readCommit(ctx, repository, strings.TrimSpace(string(commit)), then)
}

// readCommit adds to then the files that differ at a commit, in a repository and in its submodules.
func (p *project) readCommit(ctx context.Context, repository, commit string, then gocmd.Files) error {
	// Unlike git diff, these commands never write to the index.
	tracked, err := git(ctx, repository, "diff-index", "--name-only", "-z", "--ignore-submodules", commit, "--")
	if err != nil {
		return err
	}
	untracked, err := git(ctx, repository, "ls-files", "--others", "--exclude-standard", "-z", "--",
		"*.go", "*.s", "*.c", "*.h", "*.pgo")
	if err != nil {
		return err
	}
	for _, name := range splitNUL(append(tracked, untracked...)) {
		path := filepath.Join(repository, name)
		content, missing := git(ctx, repository, "cat-file", "--filters", commit+":"+name)
		if missing != nil {
			then[path] = nil
		} else if !bytes.Equal(content, p.tool.Read(path)) {
			then[path] = append([]byte{}, content...) // An empty file must not be nil, which means deleted.
		}
	}
	return p.readSubmodules(ctx, repository, commit, then)
}

func (p *project) readSubmodules(ctx context.Context, repository, commit string, then gocmd.Files) error {
	entries, err := git(ctx, repository, "ls-tree", "-r", "-d", "-z", commit)
	if err != nil {
		return err
	}
	for _, entry := range splitNUL(entries) {
		// An entry is "MODE TYPE OBJECT\tNAME", and a submodule's type is commit.
		description, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(description)
		dir := filepath.Join(repository, name)
		if _, err := os.Stat(filepath.Join(dir, ".git")); fields[1] != "commit" || err != nil {
			continue // A submodule that is not checked out is in neither build.
		}
		if err := p.readCommit(ctx, dir, fields[2], then); err != nil {
			return fmt.Errorf("cannot read the submodule %s as it was then; run git fetch in it: %w", name, err)
		}
	}
	return nil
}

func splitNUL(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}
