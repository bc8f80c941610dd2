package try

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/schedtax/schedtax"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/gocmd"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	procsPath = "github.com/schedtax/schedtax/procs"

	// A burst is this many copies of the load at once, after a spell in which package procs lowers GOMAXPROCS.
	burstCopies = 4
	quietSpell  = 3 * time.Second
)

const procsImport = `package main

// This import lowers GOMAXPROCS while the load is light, and restores it as soon as work arrives.
import _ %q
`

// followLoad returns the change that makes GOMAXPROCS follow the load. It copies package
// procs into the user's module, so that the patch adds no dependency and works as it is.
func (t *trial) followLoad(f *report.Finding) (c *candidate, whyNot string) {
	if !t.editable() || t.Test || t.main.Module == nil {
		return nil, "package procs can be added only to the main package of a module"
	}
	home := filepath.Join(t.moduleDir(), "internal", "procs")
	importPath := t.main.Module.Path + "/internal/procs"
	files := gocmd.Files{}
	files[filepath.Join(t.main.Dir, "procs_auto.go")] = fmt.Appendf(nil, procsImport, importPath+"/auto")
	err := fs.WalkDir(schedtax.ProcsSource, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		content, err := schedtax.ProcsSource.ReadFile(name)
		path := filepath.Join(home, strings.TrimPrefix(name, "procs/"))
		files[path] = bytes.ReplaceAll(content, []byte(procsPath), []byte(importPath))
		return err
	})
	if err != nil {
		return nil, err.Error()
	}
	for path := range files {
		if t.tool.Read(path) != nil {
			return nil, "package procs would be copied to " + display(home) + ", and a file of that name exists"
		}
	}
	c = &candidate{change: experiment.Change{Files: files}, followsLoad: true}
	c.Kind = report.KindRewrite
	c.Change = "let GOMAXPROCS follow the load, with a copy of package procs"
	c.Predicted = f.Saving
	return c, ""
}

// checkBurst makes sure that a server whose GOMAXPROCS follows the load is as quick as the original when work returns.
func (t *trial) checkBurst(ctx context.Context, c *candidate) error {
	if !c.followsLoad {
		return nil
	}
	if !t.isServer() {
		c.Unchecked = append(c.Unchecked, "a burst of work after a quiet spell, which needs a --load")
		return nil
	}
	t.Status(fmt.Sprintf("running %d copies of the load at once, after a quiet spell: %s", burstCopies, c.Change))
	t.runner.Load.Copies = burstCopies
	t.runner.Load.Warmup = max(t.runner.Load.Warmup, quietSpell)
	defer func() { t.runner.Load = t.Workload.Load }()

	failed := map[*candidate]error{}
	inBurst := func(c *candidate) *experiment.Variant {
		measure := func(ctx context.Context) (experiment.Sample, error) {
			run, failure, err := t.runOnce(ctx, c.change, quietSpell+burstCopies*t.limit)
			failed[c] = failure
			return run.Sample, err
		}
		return &experiment.Variant{Name: c.Change, Measure: measure}
	}
	before := inBurst(t.original)
	after := inBurst(c)
	race := experiment.Race{Left: mostBudget}
	for range experiment.FewestRounds {
		finished, err := race.Round(ctx, []*experiment.Variant{before, after})
		switch {
		case err != nil:
			return err
		case !finished || failed[t.original] != nil:
			c.Unchecked = append(c.Unchecked, "a burst: the original fails under several copies of the load")
			return nil
		case failed[c] != nil:
			c.reject(report.Breaks, "in a burst after a quiet spell, "+failed[c].Error())
			return nil
		}
	}
	verdict := experiment.Judge(after, before, confidence)
	for _, metric := range []experiment.Metric{experiment.Wall, experiment.P99} {
		if verdict.Worse[metric] {
			longer := units.Percent(verdict.Ratios[metric].Mean - 1)
			cost := fmt.Sprintf("in a burst after a quiet spell, its %s is %s longer", metric, longer)
			c.knownCosts = append(c.knownCosts, cost)
		}
	}
	c.Checked = append(c.Checked, fmt.Sprintf("a burst of %d copies of the load after a quiet spell", burstCopies))
	return nil
}
