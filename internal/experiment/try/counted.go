package try

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/experiment/counts"
	"github.com/schedtax/schedtax/internal/gocmd"
	"github.com/schedtax/schedtax/internal/report"
)

// A countedBuild is an executable that counts how often the statements of the user's packages run.
type countedBuild struct {
	binary string
	layout *counts.Layout
	// failure says why the executable could not be built or run.
	failure error
}

// compareCounts adds to the evidence how often a candidate runs the code that it shares with the original.
func (t *trial) compareCounts(ctx context.Context, c *candidate, e *evidence) error {
	const (
		// Two runs of the original show which counts are steady. If the evidence
		// then speaks against the candidate, it must still do so after more.
		firstOriginals = 2
		mostOriginals  = 4
		mostChanged    = 2
	)
	if t.binary != "" || c.Kind == report.KindBinary {
		c.Unchecked = append(c.Unchecked, "how often its code ran, which needs the source")
		return nil
	}
	t.Status("counting how often the unchanged code runs: " + c.Change)
	if err := t.countBoth(ctx, c, firstOriginals, 1); err != nil {
		return err
	}
	if failure := cmp.Or(t.original.counted.failure, c.counted.failure); failure != nil {
		reason, _, _ := strings.Cut(gocmd.Message(failure), ";")
		reason = strings.Join(strings.Fields(reason), " ")
		c.Unchecked = append(c.Unchecked, "how often its code ran: with counters, "+reason)
		return nil
	}
	if !t.countsSpeakAgainst(c, e) {
		return nil
	}
	if err := t.countBoth(ctx, c, mostOriginals, mostChanged); err != nil {
		return err
	}
	t.countsSpeakAgainst(c, e)
	return nil
}

// countsSpeakAgainst reports whether every counted run of a candidate differs from the original's
// in a way that matters. It leaves in e the comparison of a run that does not, or else of the last.
func (t *trial) countsSpeakAgainst(c *candidate, e *evidence) bool {
	for _, run := range c.counts {
		e.counts = new(counts.Compare(t.original.counts, run))
		differs := e.counts.Differing > 0 || e.counts.Diversion != "" || e.counts.LessBulk
		if finding := e.weigh(); !differs || finding.breaks == "" && finding.doubt == "" {
			return false
		}
	}
	return true
}

func (t *trial) countBoth(ctx context.Context, c *candidate, originalRuns, changedRuns int) error {
	if err := t.countUpTo(ctx, t.original, originalRuns); err != nil {
		return err
	}
	return t.countUpTo(ctx, c, changedRuns)
}

// countUpTo runs a candidate with counters until it has the given number of counts, or that fails.
func (t *trial) countUpTo(ctx context.Context, c *candidate, runs int) error {
	if c.counted == nil && t.sharesBuild(c) {
		shared := *t.original.counted
		c.counted = &shared
	} else if c.counted == nil {
		c.counted = t.buildCounted(ctx, c)
	}
	for len(c.counts) < runs && c.counted.failure == nil {
		path := filepath.Join(t.runner.Temp(), "counts")
		setting, err := counts.Prepare(path)
		if err != nil {
			return err
		}
		change := c.change
		change.Binary = c.counted.binary
		change.Env = append(slices.Clone(change.Env), setting)
		_, c.counted.failure, err = t.runOnce(ctx, change, t.limit)
		if err != nil || c.counted.failure != nil {
			return err
		}
		run, err := c.counted.layout.Read(path)
		if err != nil {
			return err
		}
		c.counts = append(c.counts, run)
	}
	return nil
}

// buildCounted adds counters to the user's packages only, so the dependencies come from the build cache.
func (t *trial) buildCounted(ctx context.Context, c *candidate) *countedBuild {
	tool, err := t.toolFor(ctx, c.change)
	if err != nil {
		return &countedBuild{failure: err}
	}
	_, all, err := tool.Load(ctx)
	if err != nil {
		return &countedBuild{failure: err}
	}
	var paths []string
	for _, pkg := range t.ownAmong(all) {
		names := pkg.GoFiles
		if t.Test && !pkg.DepOnly {
			names = slices.Concat(names, pkg.TestGoFiles, pkg.XTestGoFiles)
		}
		for _, name := range names {
			paths = append(paths, filepath.Join(pkg.Dir, name))
		}
	}
	build := &countedBuild{layout: t.instrumenter.Instrument(tool, paths)}
	tool, build.failure = tool.WithFiles(build.layout.Files)
	if build.failure == nil {
		build.binary, build.failure = t.compile(ctx, tool)
	}
	return build
}
