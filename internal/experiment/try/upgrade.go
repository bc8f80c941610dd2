package try

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/schedtax/schedtax/internal/report"
)

// upgrade returns the newest release of a dependency that builds, or else the
// newest of all. It returns nil if there is no later one.
func (t *trial) upgrade(ctx context.Context, path, have string) (*change, error) {
	t.Status("looking for a later release of " + path)
	versions, err := t.laterVersions(ctx, path, have)
	if len(versions) == 0 {
		return nil, err
	}
	tried := map[int]*change{}
	fails := func(i int) bool {
		get := path + "@" + versions[i]
		c := &change{module: path, Experiment: report.Experiment{Kind: "upgrade", Change: "go get " + get, Commands: []string{"go get " + get}}}
		if t.read(t.vendorList()) != nil {
			c.Commands = append(c.Commands, "go mod vendor")
		}
		var err error
		if c.files, _, err = t.inModuleCopy(ctx, []string{"get", get}, t.addSums()); err != nil {
			c.reject(report.DoesNotBuild, err)
		}
		tried[i] = c
		return !t.build(ctx, c)
	}
	newest := len(versions) - 1
	if !fails(newest) {
		return tried[newest], nil
	}
	// What a release has dropped seldom comes back, so halving finds the last that has it.
	c := cmp.Or(tried[sort.Search(newest, fails)-1], tried[newest])
	if c != tried[newest] {
		c.Cautions = append(c.Cautions, "the program does not build with the latest release, "+versions[newest])
	}
	return c, nil
}

func (t *trial) laterVersions(ctx context.Context, path, have string) ([]string, error) {
	_, out, err := t.inModuleCopy(ctx, []string{"list", "-mod=mod", "-m", "-u", "-versions", "-json", path})
	var module struct {
		Versions        []string
		Update, Replace *struct{ Version string }
	}
	if err := cmp.Or(err, json.Unmarshal(out, &module)); err != nil {
		return nil, err
	}
	if module.Replace != nil {
		return nil, errors.New("go.mod replaces it")
	}
	if module.Update == nil {
		return nil, nil
	}
	// The latest may be a commit of a module with no releases, or come before releases that are marked incompatible.
	versions := slices.DeleteFunc(module.Versions, func(v string) bool {
		return semver.Compare(v, have) <= 0 || semver.Compare(v, module.Update.Version) >= 0 || semver.Prerelease(v) != ""
	})
	return append(versions, module.Update.Version), nil
}

// addSums returns the go command that adds the checksums which a new release's imports need.
func (w *workspace) addSums() []string {
	return append([]string{"list", "-e", "-mod=mod", "-deps", "-test", "-tags=" + w.flag("tags")}, w.patterns...)
}

// inModuleCopy runs go commands that may edit go.mod and go.sum, on copies. It
// returns those, and the last command's output.
func (w *workspace) inModuleCopy(ctx context.Context, commands ...[]string) (changed files, out []byte, err error) {
	sumFile := strings.TrimSuffix(w.modFile(), ".mod") + ".sum"
	copies := map[string]string{w.modFile(): filepath.Join(w.temp, "copy.mod"), sumFile: filepath.Join(w.temp, "copy.sum")}
	for path, copied := range copies {
		err = cmp.Or(err, os.WriteFile(copied, w.read(path), 0o600))
	}
	env := []string{"GOWORK=off"}
	if release, _, _ := strings.Cut(w.goEnv.GOVERSION, "-"); version.IsValid(release) {
		env = append(env, "GOTOOLCHAIN="+release) // another compiler would be a second change
	}
	for _, args := range commands {
		if err == nil {
			out, err = run(ctx, w.dir, env, "go", slices.Insert(slices.Clone(args), 1, "-modfile="+copies[w.modFile()])...)
		}
	}
	changed = files{}
	for path, copied := range copies {
		changed[path], _ = os.ReadFile(copied)
	}
	return changed, out, err
}
