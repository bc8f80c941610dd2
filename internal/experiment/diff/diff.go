// Package diff compares the reports of a program before and after a change.
package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/experiment/stats"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// Runs whose lengths differ by this factor are unlike.
	unlikeLength = 1.3
	// Useful work that differs by this factor casts doubt on the load.
	unlikeWork = 2
)

// A comparison is one result in the making.
type comparison struct {
	*report.Diff
	before, after Runs
}

// Compare returns what changed from one side to the other.
func Compare(before, after Runs) *report.Diff {
	c := &comparison{before: before, after: after, Diff: &report.Diff{
		Schema: report.Schema, Before: before.describe(), After: after.describe(),
		Findings: []report.DiffFinding{}, Warnings: append([]string{}, slices.Concat(before.Warnings, after.Warnings)...),
	}}
	c.CPUSeconds = c.change(cpuSeconds, timeNoise)
	c.WallSeconds = c.change(wallSeconds, timeNoise)
	c.CPURate = c.change(cpuRate, timeNoise)
	c.Tax = c.change(taxShare, shareNoise(before, after, loneTaxNoise))
	c.addFindings()
	c.addSaving()
	c.noteUncovered()
	c.warnOfEvidence()
	c.warnOfSetting()
	return c.Diff
}

func (c *comparison) change(read measure, lone noise) *report.DiffChange {
	return compare(c.before.values(read), c.after.values(read), lone)
}

func (c *comparison) any(is func(*report.Report) bool) bool {
	return c.before.any(is) || c.after.any(is)
}

func (c *comparison) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (c *comparison) addSaving() {
	var cpu *report.DiffChange
	c.Basis, cpu = c.chooseBasis()
	for _, change := range []*report.DiffChange{c.CPUSeconds, c.WallSeconds, c.CPURate, c.CPUPerOp} {
		if change != nil && change.P == nil {
			change.Significant = c.beyondLoneNoise(change)
		}
	}
	if cpu != nil {
		c.Saving = &report.DiffSaving{Share: -cpu.Growth(), Significant: cpu.Significant}
	}
	fixed := c.predicted(func(f report.DiffFinding) bool { return f.Status == report.DiffFixed })
	shrunk := c.predicted(func(f report.DiffFinding) bool {
		return f.Status == report.DiffChanged && f.After.Share < f.Before.Share
	})
	c.Predicted = cmp.Or(fixed, shrunk)
}

// beyondLoneNoise judges a time with no test behind it. Lone runs of the same
// code differ widely, so it must double or halve, unless a finding went or came to match.
func (c *comparison) beyondLoneNoise(change *report.DiffChange) bool {
	const alone, withFinding = 2, 1.2
	matching := report.DiffNew
	if change.Delta() < 0 {
		matching = report.DiffFixed
	}
	explained := slices.ContainsFunc(c.Findings, func(f report.DiffFinding) bool { return f.Status == matching })
	if explained {
		return apart(change, withFinding)
	}
	return apart(change, alone)
}

// predicted sums what was predicted before for some findings, or is nil if there are none.
func (c *comparison) predicted(include func(report.DiffFinding) bool) *report.Saving {
	var sum report.Saving
	for _, f := range c.Findings {
		if include(f) {
			sum = report.Saving{Share: min(sum.Share+f.Before.Share, 1), Low: min(sum.Low+f.Before.Low, 1), High: min(sum.High+f.Before.High, 1)}
		}
	}
	if sum.Share == 0 {
		return nil
	}
	return &sum
}

// chooseBasis picks the measure of CPU that stands for equal work on both sides.
func (c *comparison) chooseBasis() (report.Basis, *report.DiffChange) {
	if c.sameBenchmarks() {
		c.CPUPerOp = c.change(cpuPerOp, timeNoise)
		if c.CPUPerOp != nil {
			c.warn("a benchmark runs for a set time, so CPU is compared per operation: its ns/op times the CPU rate of the whole run")
			return report.ByOperation, c.CPUPerOp
		}
	}
	why := c.whyUnlike()
	switch {
	case c.CPUSeconds == nil:
		return report.BySharesOnly, nil
	case c.any(lostAReplica):
		c.warn("a replica failed, and its CPU is missing from the total, so only shares of CPU are compared")
		return report.BySharesOnly, nil
	case why == "":
		if work := c.change(workSeconds, timeNoise); work != nil && apart(work, unlikeWork) {
			c.warn("useful work went from %s to %s CPU-s; the saving holds only if both sides had the same input",
				units.Number(work.Before), units.Number(work.After))
		}
		return report.ByTotal, c.CPUSeconds
	case c.CPURate == nil:
		c.warn("%s, and their length is not recorded, so only shares of CPU are compared", why)
		return report.BySharesOnly, nil
	}
	c.warn("%s, so CPU is compared as a rate; that is fair only if the same work arrived each second", why)
	return report.ByRate, c.CPURate
}

// sameBenchmarks reports whether every run timed the same operations. A lone
// benchmark may have another name, as when the fix stands beside the original.
func (c *comparison) sameBenchmarks() bool {
	names := benchmarkNames(c.before.Reports[0])
	return len(names) > 0 && !c.any(func(r *report.Report) bool {
		others := benchmarkNames(r)
		return len(others) != len(names) || len(names) > 1 && !slices.Equal(others, names)
	})
}

// whyUnlike returns why the sides' totals do not stand for the same work, if they do not.
func (c *comparison) whyUnlike() string {
	switch wall := c.WallSeconds; {
	case c.any(func(r *report.Report) bool { return len(r.Program.Benchmarks) > 0 }):
		return "the runs did not time the same benchmarks"
	case c.any(isExcerpt):
		return "the captures cover a stretch of time, not a whole job"
	// A fix shortens a run too, but then the tax or a finding shows it.
	case wall != nil && apart(wall, unlikeLength) && apart(c.CPUSeconds, unlikeLength) && !c.schedulingChanged():
		return fmt.Sprintf("the runs differ in length (%s s and %s s) and the tax does not explain it", units.Number(wall.Before), units.Number(wall.After))
	}
	return ""
}

func lostAReplica(r *report.Report) bool {
	return slices.ContainsFunc(r.Replicas, func(replica report.Replica) bool { return replica.Failure != "" })
}

func isExcerpt(r *report.Report) bool {
	return r.Program.Stopped || slices.Contains([]string{"attach", "watch", "files"}, r.Program.Origin)
}

func apart(c *report.DiffChange, factor float64) bool {
	return c != nil && c.Significant && max(c.Before, c.After) >= factor*min(c.Before, c.After)
}

// schedulingChanged reports whether the tax or a finding differs enough to
// change the length of a run.
func (c *comparison) schedulingChanged() bool {
	const noticeable = 1.15
	// The same work takes CPU in inverse proportion to the share that is left for it.
	if t := c.Tax; t != nil && apart(&report.DiffChange{Before: 1 - t.Before, After: 1 - t.After, Significant: t.Significant}, noticeable) {
		return true
	}
	return slices.ContainsFunc(c.Findings, func(f report.DiffFinding) bool {
		return f.Status == report.DiffFixed || f.Status == report.DiffNew || f.Status == report.DiffChanged
	})
}

func (c *comparison) warnOfEvidence() {
	for _, side := range []report.DiffSide{c.Before, c.After} {
		if side.Doubt != "" {
			c.warn("the evidence in %s is thin: %s", side.Name, side.Doubt)
		}
	}
	switch runs := min(c.Before.Runs, c.After.Runs); {
	case runs > 1 && runs < stats.RankTestRuns && c.Saving != nil && !c.Saving.Significant && math.Abs(c.Saving.Share) > loneTimeNoise:
		c.warn("CPU differs by %s, but %d runs are too few to tell that from noise; take %d or more a side",
			units.Percent(math.Abs(c.Saving.Share)), runs, stats.RankTestRuns)
	case runs == 1:
		c.warn("one run a side cannot tell a change in CPU from noise, unless it is large; "+
			"'schedtax try --against REV' measures it, or give a folder of %d or more runs a side", stats.RankTestRuns)
	}
}

// settings are the facts that change the figures though the code does not.
var settings = []struct {
	name string
	read func(*report.Report) string
}{
	{"program", func(r *report.Report) string { return r.Program.Name }},
	{"benchmark", func(r *report.Report) string { return strings.Join(benchmarkNames(r), " ") }},
	{"number of replicas", func(r *report.Report) string { return strconv.Itoa(max(len(r.Replicas), 1)) }},
	{"Go version", func(r *report.Report) string { return r.Program.GoVersion }},
	{"OS", func(r *report.Report) string { return r.Program.OS }},
	{"number of CPUs", func(r *report.Report) string { return ifKnown(r.Program.CPUs) }},
	{"GOMAXPROCS", func(r *report.Report) string { return ifKnown(r.Program.GOMAXPROCS) }},
}

func ifKnown(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func (c *comparison) warnOfSetting() {
	for _, setting := range settings {
		var seen []string
		for _, r := range slices.Concat(c.before.Reports, c.after.Reports) {
			if value := setting.read(r); value != "" && !slices.Contains(seen, value) {
				seen = append(seen, value)
			}
		}
		if len(seen) > 1 {
			c.warn("the runs differ in %s: %s", setting.name, strings.Join(seen, ", "))
		}
	}
}
