package try

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/gocmd"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/rewrite"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// Each change lengthens every round, so only this many findings get theirs.
	maxFindings = 4
	// From this tax on, fewer Ps are worth a try although no finding names them.
	heavyTax = 0.15
)

// propose diagnoses the original, and enters the changes that its findings suggest.
// It takes the leads too, since a lead may be worth more than it seems, which a run will tell.
func (t *trial) propose(ctx context.Context) error {
	t.Status("diagnosing")
	diagnosis, err := t.diagnose(ctx, t.original)
	if err != nil && t.binary != "" {
		return fmt.Errorf("%w; to measure a setting without a diagnosis, give --env", err)
	}
	if err != nil {
		return err
	}
	findings := slices.Concat(diagnosis.Findings, diagnosis.Leads)
	served := 0
	for i := range findings {
		f := &findings[i]
		switch {
		case f.Saving == nil || f.Saving.High < report.FindingThreshold:
			t.leaveUntried(f, "it is predicted to save less than "+units.Percent(report.FindingThreshold))
		case served == maxFindings:
			t.leaveUntried(f, "larger findings took the budget; give it all of that with --only "+f.Rule)
		case t.proposeFor(ctx, f):
			served++
		}
	}
	if c := fewerProcs(diagnosis); c != nil && !slices.ContainsFunc(t.candidates, isAboutProcs) && t.wanted(c) {
		t.enter(ctx, c)
	}
	for i := range diagnosis.Latency.Findings {
		t.leaveUntried(&diagnosis.Latency.Findings[i], "it is about delay, and try looks for savings of CPU")
	}
	switch {
	case len(t.candidates) > 0:
	case t.Only != "":
		t.warn("no change matches --only %q; run try without it to see the changes", t.Only)
	case len(t.untried) == 0:
		t.warn("%s", cmp.Or(diagnosis.Doubt(), "the diagnosis found nothing worth changing"))
	}
	return nil
}

// leaveUntried records why a finding got no change. Its patch, its setting and its upgrade may each
// be declined, and their reasons share one line.
func (t *trial) leaveUntried(f *report.Finding, reason string) {
	if f == t.lastUntried {
		t.untried[len(t.untried)-1].Reason += "; " + reason
		return
	}
	t.lastUntried = f
	t.untried = append(t.untried, report.Untried{Rule: f.Rule, Location: f.Location, Reason: reason, Remedy: f.Remedy})
}

// wanted reports whether --only lets a candidate in.
func (t *trial) wanted(c *candidate) bool {
	return strings.Contains(c.Rule, t.Only) || strings.Contains(c.Change, t.Only)
}

// proposeFor enters the changes for one finding, and reports whether it has any.
func (t *trial) proposeFor(ctx context.Context, f *report.Finding) bool {
	found, whyNot := t.rewritesFor(ctx, f)
	setting := t.settingFor(ctx, f)
	// Such a setting only eases the cost of a line's garbage, so the user is told why the line itself got no patch.
	if len(found) == 0 && setting != nil && f.EnvSaving != nil && t.Only == "" {
		t.leaveUntried(f, whyNot+"; only a setting was tried")
	}
	if setting != nil {
		found = append(found, setting)
	}
	upgrade, whyNoUpgrade := t.upgradeFor(ctx, f)
	if upgrade != nil {
		found = append(found, upgrade)
	}
	if len(found) == 0 {
		t.leaveUntried(f, strings.TrimSuffix(whyNot+"; "+whyNoUpgrade, "; "))
		return false
	}
	before := len(t.candidates)
	for _, c := range found {
		c.finding = f
		c.Rule = f.Rule
		c.Location = f.Location
		if t.wanted(c) {
			t.enter(ctx, c)
		}
	}
	if len(t.candidates) == before && t.Only != "" && whyNoUpgrade != "" {
		t.leaveUntried(f, whyNoUpgrade)
	}
	return len(t.candidates) > before
}

func (t *trial) rewritesFor(ctx context.Context, f *report.Finding) (found []*candidate, whyNot string) {
	if !t.editable() {
		return nil, "a rewrite needs the source; run try on the package, in a clone"
	}
	if f.Lever == report.ProcsLever {
		c, whyNot := t.followLoad(f)
		if c == nil {
			return nil, whyNot
		}
		return []*candidate{c}, ""
	}
	rewrites, whyNot := t.loadSource(ctx).Changes(*f)
	for _, r := range rewrites {
		c := &candidate{rewrites: []rewrite.Change{r}}
		c.Kind = report.KindRewrite
		c.Change = r.Summary
		c.Predicted = f.Saving
		if r.TradeOff != "" {
			c.knownCosts = []string{r.TradeOff}
		}
		if r.Note != "" {
			c.Cautions = []string{r.Note}
		}
		if r.Partial != "" {
			c.Cautions = append(c.Cautions, r.Partial)
		}
		files, err := rewrite.Apply(r)
		if err != nil {
			c.reject(report.DoesNotBuild, err.Error())
		}
		c.change.Files = files
		found = append(found, c)
	}
	return found, whyNot
}

// loadSource reads the user's packages, once.
func (t *trial) loadSource(ctx context.Context) *rewrite.Source {
	if t.source != nil {
		return t.source
	}
	t.Status("reading the source")
	patterns := slices.Clone(t.tool.Patterns)
	for _, pkg := range t.own {
		if pkg != t.main && !gocmd.IsGoFile(patterns[0]) {
			patterns = append(patterns, pkg.ImportPath)
		}
	}
	config := packages.Config{
		Context:    ctx,
		Dir:        t.tool.Dir,
		BuildFlags: t.tool.LikeGoRun().Flags,
		Overlay:    t.tool.Overlay(),
		Tests:      t.Test,
	}
	source, err := rewrite.Load(config, patterns...)
	if err != nil {
		t.warn("no rewrite was tried, since the source could not be read: %v", err)
		source = new(rewrite.Source)
	}
	t.source = source
	return source
}

// settingFor returns the candidate that sets a finding's variables, or nil if it has none that are safe.
func (t *trial) settingFor(ctx context.Context, f *report.Finding) *candidate {
	env := settingsFor(f)
	if len(env) == 0 {
		return nil
	}
	c := newSetting(env)
	c.Predicted = cmp.Or(f.EnvSaving, f.Saving)
	if !slices.Contains(env, rewrite.NewTimers) {
		return c
	}
	c.Cautions = append(c.Cautions, "with the new timers, Stop and Reset take back a tick that is due; "+
		"nothing shows that a dependency, or a program whose source could not be read, does not expect that tick")
	if !t.editable() {
		return c
	}
	// No run can show that the setting is safe, since the code that it breaks may be on a path that is not taken.
	if err := t.loadSource(ctx).CheckNewTimers(); err != nil {
		// The finding's own remedy is to make the setting.
		f.Remedy = "stop each timer or ticker as soon as nothing waits for it"
		t.leaveUntried(f, fmt.Sprintf("%s could change what the program does: %v; "+
			"if you know that it does not, measure it with --env", rewrite.NewTimers, err))
		return nil
	}
	return c
}

// settingsFor returns the variables that a finding recommends.
func settingsFor(f *report.Finding) []string {
	if f.GOMAXPROCS > 0 && len(f.Env) == 0 {
		return []string{fmt.Sprint("GOMAXPROCS=", f.GOMAXPROCS)}
	}
	// A binary has no readings of its heap from which a value could be calculated, but a run can tell.
	if f.Rule == "frequent-gc" && len(f.Env) == 0 && os.Getenv("GOGC") == "" {
		return []string{"GOGC=400"}
	}
	return f.Env
}

func newSetting(env []string) *candidate {
	c := &candidate{change: experiment.Change{Env: env}, knownCosts: costsOfSettings(env)}
	c.Kind = report.KindEnv
	c.Change = strings.Join(env, " ")
	c.Commands = c.change.Environment()
	c.Cautions = cautionsOfSettings(env)
	return c
}

func isAboutProcs(c *candidate) bool {
	return c.Rule == "excess-procs" || strings.Contains(c.Change, "GOMAXPROCS=")
}

// fewerProcs proposes as many Ps as the useful work fills, to a program that pays much for scheduling.
func fewerProcs(r *report.Report) *candidate {
	if r.Tax == nil || r.CPUSeconds == nil || r.Tax.Share < heavyTax {
		return nil
	}
	filled := math.Ceil(*r.CPUSeconds * (1 - r.Tax.Share) / r.CPUSpan())
	procs := min(int(filled), r.Program.GOMAXPROCS/2)
	if procs < 1 {
		return nil
	}
	c := newSetting([]string{fmt.Sprint("GOMAXPROCS=", procs)})
	c.Rule = "excess-procs"
	return c
}

// enter builds a candidate and adds it to the race, unless it is there already.
func (t *trial) enter(ctx context.Context, c *candidate) {
	if len(c.change.Files) > 0 {
		c.Patch = t.patch(c.change.Files)
	}
	isTwin := func(other *candidate) bool {
		// Two findings may pull one lever to slightly different values.
		// The larger finding came first, and stands for both.
		sameLever := c.lever() != "" && other.lever() == c.lever() && other.Change == c.Change
		return sameLever || other.Patch == c.Patch && slices.Equal(other.change.Env, c.change.Env)
	}
	if !c.rejected() && slices.ContainsFunc(t.candidates, isTwin) {
		return
	}
	t.build(ctx, c)
	t.candidates = append(t.candidates, c)
}

// lever returns the setting of a library that the candidate's finding recommends, or "".
func (c *candidate) lever() string {
	if c.finding == nil {
		return ""
	}
	return c.finding.Lever
}

// combine enters the best likely winner of each finding as one change. It needs two, and reports whether it had them.
func (t *trial) combine(ctx context.Context) bool {
	all := new(candidate)
	var parts []*candidate
	var names []string
	for _, c := range t.ranked() {
		overlaps := slices.ContainsFunc(parts, func(part *candidate) bool {
			return part.finding == c.finding || setSameVariable(part.change.Env, c.change.Env)
		})
		// Package procs has a check of its own, which a combination would hide.
		if !t.likelyWinner(c) || overlaps || c.followsLoad {
			continue
		}
		files, err := rewrite.Apply(slices.Concat(all.rewrites, c.rewrites)...)
		if err != nil {
			continue
		}
		parts = append(parts, c)
		names = append(names, c.Change)
		all.change.Files = files
		all.change.Env = append(all.change.Env, c.change.Env...)
		all.rewrites = append(all.rewrites, c.rewrites...)
		all.upgrades = append(all.upgrades, c.upgrades...)
		all.Cautions = append(all.Cautions, c.Cautions...)
	}
	if len(parts) < 2 {
		return false
	}
	all.Kind = report.KindCombined
	all.Change = strings.Join(names, " + ")
	if len(all.upgrades) > 0 {
		all.Commands = t.upgradeCommands(all.upgrades)
		upgraded, err := t.upgradedFiles(ctx, all.upgrades)
		if err != nil {
			all.reject(report.DoesNotBuild, gocmd.Message(err))
		}
		maps.Copy(all.change.Files, upgraded)
	}
	all.Commands = append(all.Commands, all.change.Environment()...)
	t.enter(ctx, all)
	return true
}

// setSameVariable reports whether two lists of settings conflict. Settings of GODEBUG add up.
func setSameVariable(a, b []string) bool {
	return slices.ContainsFunc(a, func(setting string) bool {
		variable := variableOf(setting)
		setsIt := func(other string) bool { return variableOf(other) == variable }
		return variable != "GODEBUG" && slices.ContainsFunc(b, setsIt)
	})
}

// buildSettingsIn gives a candidate that has settings the patch which builds them into the program.
// The variables were measured, since they need no build, so the patch is only checked to compile.
func (t *trial) buildSettingsIn(ctx context.Context, c *candidate) {
	if len(c.change.Env) == 0 || !t.editable() || t.Test || c.brought && c.Kind != report.KindEnv {
		return
	}
	if slices.ContainsFunc(c.change.Env, func(s string) bool { return !gocmd.IsRuntimeVariable(variableOf(s)) }) {
		return
	}
	setting, ok := t.loadSource(ctx).Settings(c.change.Env, t.main.ImportPath)
	if !ok {
		return
	}
	edited, err := rewrite.Apply(append(slices.Clone(c.rewrites), setting)...)
	if err != nil {
		return
	}
	files := gocmd.Files{}
	maps.Copy(files, c.change.Files)
	maps.Copy(files, edited)
	t.Status("building the setting into the program: " + c.Change)
	if _, err := t.compileChange(ctx, experiment.Change{Files: files}); err == nil {
		c.Patch = t.patch(files)
		c.PatchHasSettings = true
	}
}
