package try

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// patch returns the changes in the form that git apply takes.
func (w *workspace) patch(changed files) string {
	var out strings.Builder
	for _, path := range slices.Sorted(maps.Keys(changed)) {
		name, _ := filepath.Rel(w.root, path)
		name = filepath.ToSlash(name)
		old, from, to, mode := w.read(path), "a/"+name, "b/"+name, ""
		if old == nil {
			from, mode = "/dev/null", "new file mode 100644\n"
		} else if changed[path] == nil {
			to, mode = "/dev/null", "deleted file mode 100644\n"
		}
		if _, hunks, differs := bytes.Cut(diff.Diff(from, old, to, changed[path]), []byte("\n")); differs {
			fmt.Fprintf(&out, "diff --git a/%s b/%[1]s\n%s%s", name, mode, hunks)
		}
	}
	return out.String()
}

// readPatch returns the files as a patch would leave them. Its paths may start
// from the repository, the current folder, the module or the package.
func (w *workspace) readPatch(ctx context.Context, name string) (files, error) {
	text, err := os.ReadFile(name)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	patch := filepath.Join(w.temp, "change.patch")
	// Editors drop the last newline, without which git calls a patch corrupt.
	if err := cmp.Or(err, os.WriteFile(patch, append(bytes.TrimSuffix(text, []byte("\n")), '\n'), 0o600)); err != nil {
		return nil, err
	}
	var first error
	for _, strip := range []string{"-p1", "-p0"} {
		for _, base := range []string{w.root, absolute("."), filepath.Dir(w.goEnv.GOMOD), w.dir} {
			changed, err := w.applyToCopy(ctx, patch, base, strip)
			if err == nil {
				return changed, nil
			}
			first = cmp.Or(first, err)
		}
	}
	return nil, fmt.Errorf("%s does not apply to the tree as it is now; make it again with git diff, or if it is applied already use --against HEAD:\n%w", name, first)
}

func (w *workspace) applyToCopy(ctx context.Context, patch, base, strip string) (files, error) {
	dir, err := os.MkdirTemp(w.temp, "tree")
	if err != nil {
		return nil, err
	}
	apply := func(args ...string) ([]byte, error) {
		return run(ctx, dir, []string{"GIT_CEILING_DIRECTORIES=" + w.temp}, "git", slices.Concat([]string{"apply", strip, "--ignore-whitespace"}, args, []string{patch})...)
	}
	// Only the reverse lists the old name of a file that is renamed.
	forward, err := apply("--numstat", "-z")
	reverse, _ := apply("--numstat", "-z", "-R")
	var names []string
	for _, line := range splitNUL(append(forward, reverse...)) {
		name := strings.SplitN(line, "\t", 3)[2]
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s is outside the tree", name)
		}
		if names = append(names, name); w.read(filepath.Join(base, name)) != nil {
			copied := filepath.Join(dir, name)
			err = errors.Join(err, os.MkdirAll(filepath.Dir(copied), 0o700), os.WriteFile(copied, w.read(filepath.Join(base, name)), 0o600))
		}
	}
	if err == nil {
		_, err = apply()
	}
	changed := files{}
	for _, name := range names {
		changed[filepath.Join(base, name)], _ = os.ReadFile(filepath.Join(dir, name))
	}
	return changed, err
}

// readRevision returns the files that differ at a revision, as they were then.
func (w *workspace) readRevision(ctx context.Context, revision string) (files, error) {
	git := func(args ...string) ([]byte, error) { return run(ctx, w.root, nil, "git", args...) }
	out, err := git("rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("--against needs a revision of the git repository that holds the package, and %s is none: %w", revision, err)
	}
	// Unlike git diff, these never write to the index.
	commit := strings.TrimSpace(string(out))
	tracked, err := git("diff-index", "--name-only", "-z", "--ignore-submodules", commit, "--")
	untracked, _ := git("ls-files", "--others", "--exclude-standard", "-z", "--", "*.go", "*.s", "*.c", "*.h")
	then := files{}
	for _, name := range splitNUL(append(tracked, untracked...)) {
		text, missing := git("cat-file", "--filters", commit+":"+name)
		if path := filepath.Join(w.root, name); missing != nil {
			then[path] = nil
		} else if !bytes.Equal(text, w.read(path)) {
			then[path] = append([]byte{}, text...)
		}
	}
	return then, err
}

func splitNUL(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}
