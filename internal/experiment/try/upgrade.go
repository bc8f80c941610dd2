package try

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/schedtax/schedtax/internal/gocmd"
	"github.com/schedtax/schedtax/internal/report"
)

// upgradeFor returns an upgrade of the dependency that a finding is in. If there could be one but is none, it says why.
func (t *trial) upgradeFor(ctx context.Context, f *report.Finding) (c *candidate, whyNot string) {
	module, have, ok := strings.Cut(cmp.Or(f.Origin, &f.Location).Module, "@")
	// --only may name the rule, a part of the change, or all of it with its version.
	asked := strings.Contains(f.Rule+" go get "+module, t.Only) || strings.Contains(t.Only, module)
	switch {
	case !ok || f.Owner != report.OwnerDependency || !t.editable() || !asked:
		return nil, ""
	case t.NoUpgrade:
		return nil, "--no-upgrade rules out a later release of " + module
	case slices.ContainsFunc(t.candidates, func(c *candidate) bool { return c.upgraded(module) }):
		return nil, "the upgrade of " + module + " is tried for another finding"
	}
	t.Status("looking for a later release of " + module)
	versions, err := t.laterVersions(ctx, module, have)
	if err != nil {
		reason, _, _ := strings.Cut(gocmd.Message(err), "\n")
		return nil, fmt.Sprintf("no later release of %s was tried: %s", module, reason)
	}
	if len(versions) == 0 {
		return nil, module + " has no later release"
	}
	t.Status(fmt.Sprintf("about to download and run new third-party code: %s, up to %s, and what that requires; "+
		"Ctrl-C stops this, and --no-upgrade turns it off", module, versions[len(versions)-1]))
	return t.newestThatBuilds(ctx, module, versions), ""
}

// newestThatBuilds returns the upgrade to the newest version that builds, or else to the newest of all.
func (t *trial) newestThatBuilds(ctx context.Context, module string, versions []string) *candidate {
	tried := map[int]*candidate{}
	fails := func(i int) bool {
		tried[i] = t.newUpgrade(ctx, module+"@"+versions[i])
		t.build(ctx, tried[i])
		return tried[i].rejected()
	}
	newest := len(versions) - 1
	if !fails(newest) {
		return tried[newest]
	}
	// What a release has dropped seldom comes back, so halving finds the last one that has it.
	c := tried[sort.Search(newest, fails)-1]
	if c == nil {
		return tried[newest]
	}
	c.Cautions = append(c.Cautions, "the program does not build with the latest release, "+versions[newest])
	return c
}

func (t *trial) newUpgrade(ctx context.Context, release string) *candidate {
	c := &candidate{upgrades: []string{release}}
	c.Kind = report.KindUpgrade
	c.Change = "go get " + release
	c.Commands = t.upgradeCommands(c.upgrades)
	files, err := t.upgradedFiles(ctx, c.upgrades)
	if err != nil {
		c.reject(report.DoesNotBuild, gocmd.Message(err))
		return c
	}
	c.change.Files = files
	before := goLine(t.tool.Read(t.modFile()))
	if after := goLine(files[t.modFile()]); after != before {
		c.Cautions = append(c.Cautions, fmt.Sprintf("it raises the go line of go.mod from %s to %s, "+
			"which can change the language's rules and the defaults of GODEBUG", before, after))
	}
	return c
}

// goLine returns the version of Go that a go.mod file names.
func goLine(goMod []byte) string {
	file, err := modfile.ParseLax("go.mod", goMod, nil)
	if err != nil || file.Go == nil {
		return "none"
	}
	return file.Go.Version
}

func (p *project) upgradeCommands(releases []string) []string {
	commands := []string{"go get " + strings.Join(releases, " ")}
	if p.tool.Read(p.vendorList()) != nil {
		commands = append(commands, "go mod vendor")
	}
	return commands
}

func (p *project) laterVersions(ctx context.Context, path, have string) ([]string, error) {
	_, out, err := p.inModuleCopy(ctx, []string{"list", "-mod=mod", "-m", "-u", "-versions", "-json", path})
	if err != nil {
		return nil, err
	}
	var module struct {
		Versions        []string
		Update, Replace *struct{ Version string }
	}
	if err := json.Unmarshal(out, &module); err != nil {
		return nil, err
	}
	if module.Replace != nil {
		return nil, errors.New("go.mod replaces it")
	}
	if module.Update == nil {
		return nil, nil
	}
	// The latest may be a commit of a module with no releases, or come before releases that are marked incompatible.
	latest := module.Update.Version
	versions := slices.DeleteFunc(module.Versions, func(v string) bool {
		return semver.Compare(v, have) <= 0 || semver.Compare(v, latest) >= 0 || semver.Prerelease(v) != ""
	})
	return append(versions, latest), nil
}

// upgradedFiles returns go.mod and go.sum as go get would leave them, with the checksums that new imports need.
func (p *project) upgradedFiles(ctx context.Context, releases []string) (gocmd.Files, error) {
	get := append([]string{"get"}, releases...)
	addSums := []string{"list", "-e", "-mod=mod", "-deps", "-test", "-tags=" + p.tool.Flag("tags")}
	addSums = append(addSums, p.tool.Patterns...)
	files, _, err := p.inModuleCopy(ctx, get, addSums)
	return files, err
}

// inModuleCopy runs go commands that may edit go.mod and go.sum, on copies. It
// returns those files, and the last command's output.
func (p *project) inModuleCopy(ctx context.Context, commands ...[]string) (gocmd.Files, []byte, error) {
	modCopy := filepath.Join(p.tool.Temp, "copy.mod")
	sumFile := strings.TrimSuffix(p.modFile(), ".mod") + ".sum"
	copies := map[string]string{p.modFile(): modCopy, sumFile: filepath.Join(p.tool.Temp, "copy.sum")}
	for path, copied := range copies {
		if err := os.WriteFile(copied, p.tool.Read(path), 0o600); err != nil {
			return nil, nil, err
		}
	}
	env := []string{"GOWORK=off"}
	if release, _, _ := strings.Cut(p.tool.GOVERSION, "-"); version.IsValid(release) {
		env = append(env, "GOTOOLCHAIN="+release) // Another compiler would be a second change.
	}
	var out []byte
	for _, args := range commands {
		var err error
		out, err = runTool(ctx, p.tool.Dir, env, "go", slices.Insert(slices.Clone(args), 1, "-modfile="+modCopy)...)
		if err != nil {
			return nil, nil, err
		}
	}
	changed := gocmd.Files{}
	for path, copied := range copies {
		changed[path], _ = os.ReadFile(copied)
	}
	return changed, out, nil
}
