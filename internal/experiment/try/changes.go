package try

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/rewrite"
)

const (
	// Each change lengthens every round, so only the largest findings get theirs.
	maxFindings = 4
	// From this tax on, fewer Ps are worth a try although no finding names them.
	heavyTax = 0.15
)

// A change is one variant of the program, and what is known of it so far.
type change struct {
	report.Experiment
	variant experiment.Variant
	files   files
	env     []string
	// rewrites made the files, or else an upgrade of module did.
	rewrites []rewrite.Change
	module   string
	// finding tells alternatives, which cure the same finding, from changes that add up.
	finding *report.Finding
	binary  string
	outputs []output
	// delays holds the p99 delay of each recorded run that had requests.
	delays          []float64
	recorded        int
	brought, tested bool
	// differs is set while it is rejected only for being unlike the original's runs so far.
	differs bool
}

func (c *change) reject(outcome report.Outcome, reason error) {
	const maxLines = 12
	lines := strings.Split(reason.Error(), "\n")
	c.Outcome, c.Reason, c.variant.Retired = outcome, strings.Join(lines[:min(len(lines), maxLines)], "\n"), true
}

func (c *change) rejected() bool { return c.Reason != "" }

// bring returns the change that the user asked for. Several flags make one change.
func (t *trial) bring(ctx context.Context) (c *change, err error) {
	c = &change{brought: true, env: t.Env, Experiment: report.Experiment{Kind: "env", Commands: t.Env}}
	parts := slices.Clone(t.Env)
	if t.Against != "" {
		c.Kind, parts = "revision", append(parts, "the work tree against "+t.Against)
		if t.original.files, err = t.readRevision(ctx, t.Against); err == nil && len(t.original.files) == 0 {
			t.warn("the work tree has the same source as %s", t.Against)
		}
	} else if t.Patch != "" {
		c.Kind, parts = "patch", append(parts, t.Patch)
		c.files, err = t.readPatch(ctx, t.Patch)
	}
	c.Change = strings.Join(parts, " and ")
	return c, err
}

// derive adds the changes that a report's findings suggest. A lead may be worth more than it seems, which a run will tell.
func (t *trial) derive(ctx context.Context, r *report.Report) {
	all := slices.DeleteFunc(slices.Concat(r.Findings, r.Leads), func(f report.Finding) bool { return f.Saving.High < report.FindingThreshold })
	findings := all[:min(len(all), maxFindings)]
	source := t.loadSource(ctx, findings)
	upgraded := map[string]bool{}
	for i := range findings {
		f := &findings[i]
		var found []*change
		for _, r := range source.Changes(*f) {
			c := &change{rewrites: []rewrite.Change{r}, Experiment: report.Experiment{Kind: "rewrite", Change: r.Summary, Predicted: f.Saving}}
			if r.Caution != "" {
				c.Cautions = []string{r.Caution}
			}
			var err error
			if c.files, err = rewrite.Apply(r); err != nil {
				c.reject(report.DoesNotBuild, err)
			}
			found = append(found, c)
		}
		if path, version, ok := strings.Cut(cmp.Or(f.Origin, &f.Location).Module, "@"); ok && f.Owner == report.OwnerDependency && !upgraded[path] {
			upgraded[path] = true
			if c, err := t.upgrade(ctx, path, version); c != nil {
				found = append(found, c)
			} else if err != nil {
				t.warn("no later release of %s was tried: %v", path, err)
			}
		}
		for _, c := range found {
			c.finding, c.Rule, c.Location = f, f.Rule, f.Location
			t.add(ctx, c)
		}
		if len(found) == 0 && f.GOMAXPROCS == 0 && f.Uncertain == "" {
			t.warnUntried(f)
		}
	}
	if c := fewerProcs(r, all); c != nil && !slices.ContainsFunc(t.changes, func(c *change) bool { return c.Rule == "excess-procs" }) {
		t.add(ctx, c)
	}
	if len(r.Latency.Findings) > 0 {
		t.warnUntried(&r.Latency.Findings[0])
	} else if len(t.changes)+len(r.Findings) == 0 {
		t.warn("%s", cmp.Or(r.Doubt(), "the diagnosis found nothing worth changing"))
	}
}

func (t *trial) warnUntried(f *report.Finding) {
	t.warn("no mechanical change fits %s; to measure your own, give --patch or --against. The advice is: %s", f.Name(), f.Remedy)
}

func (t *trial) loadSource(ctx context.Context, findings []report.Finding) *rewrite.Source {
	if len(findings) == 0 {
		return nil
	}
	t.Status("reading the source")
	patterns := slices.Clone(t.patterns)
	for _, p := range t.packages {
		if p.DepOnly && !strings.HasSuffix(patterns[0], ".go") {
			patterns = append(patterns, p.ImportPath)
		}
	}
	source, err := rewrite.Load(packages.Config{Context: ctx, Dir: t.dir, BuildFlags: t.flags, Overlay: t.overlay, Tests: t.Test}, patterns...)
	if err != nil {
		t.warn("no rewrite was tried, since the source could not be read: %v", err)
		return new(rewrite.Source)
	}
	return source
}

// fewerProcs takes the GOMAXPROCS that a finding names, or else as many Ps as the useful work fills.
func fewerProcs(r *report.Report, findings []report.Finding) *change {
	c := &change{Experiment: report.Experiment{Kind: "env", Rule: "excess-procs", Cautions: []string{"fewer Ps lower the program's peak capacity, and may raise its p99"}}}
	procs := 0
	if i := slices.IndexFunc(findings, func(f report.Finding) bool { return f.GOMAXPROCS > 0 }); i >= 0 {
		procs, c.Predicted = findings[i].GOMAXPROCS, findings[i].Saving
	} else if r.Tax != nil && r.CPUSeconds != nil && (r.Tax.Share >= heavyTax || len(r.Findings) > 0) {
		procs = min(int(math.Ceil(*r.CPUSeconds*(1-r.Tax.Share)/r.CPUSpan())), r.Program.GOMAXPROCS/2)
	}
	if procs < 1 {
		return nil
	}
	c.Change = fmt.Sprintf("GOMAXPROCS=%d", procs)
	c.env, c.Commands = []string{c.Change}, []string{c.Change}
	return c
}

// add builds a change and enters it, unless another has the same files.
func (t *trial) add(ctx context.Context, c *change) {
	c.Patch = t.patch(c.files)
	if c.Kind != "rewrite" || !slices.ContainsFunc(t.changes, func(other *change) bool { return other.Patch == c.Patch && c.Patch != "" }) {
		t.build(ctx, c)
		t.changes = append(t.changes, c)
	}
}

// combine joins the best winner of each finding, but none that is bought with time. It needs two.
// A likely winner counts too: savings that each drown in noise may stand out together.
func (t *trial) combine(ctx context.Context) *change {
	all := &change{files: files{}, Experiment: report.Experiment{Kind: "combined"}}
	var parts []*change
	var names []string
	var modules [][]string
	for _, c := range t.ranked() {
		rewritten, err := rewrite.Apply(slices.Concat(all.rewrites, c.rewrites)...)
		if c.Outcome != report.Saves && !t.likely(c) || c.Traded() || err != nil || slices.ContainsFunc(parts, func(p *change) bool { return p.finding == c.finding }) {
			continue
		}
		parts, names, all.files = append(parts, c), append(names, c.Change), rewritten
		all.rewrites, all.env = append(all.rewrites, c.rewrites...), append(all.env, c.env...)
		all.Commands, all.Cautions = append(all.Commands, c.Commands...), append(all.Cautions, c.Cautions...)
		if c.module != "" {
			modules = append(modules, strings.Fields(c.Commands[0])[1:])
		}
	}
	if len(parts) < 2 {
		return nil
	}
	all.Change = strings.Join(names, " + ")
	if len(modules) > 0 {
		upgraded, _, err := t.inModuleCopy(ctx, append(modules, t.addSums())...)
		if maps.Copy(all.files, upgraded); err != nil {
			all.reject(report.DoesNotBuild, err)
		}
	}
	t.add(ctx, all)
	return all
}

// likely reports whether a change that is still unclear would save by a looser standard.
func (t *trial) likely(c *change) bool {
	loose := 0.7
	if c.Predicted == nil {
		loose = 0.95 // no finding speaks for it
	}
	return c.Outcome == report.NoChange && c.Rounds > 1 && !c.variant.Retired && c.Saving.Share >= report.FindingThreshold &&
		c.WallRatio.Mean < 1+slower && t.ratio(c, experiment.CPU, loose).High < 1
}
