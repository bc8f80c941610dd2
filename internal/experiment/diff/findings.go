package diff

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/experiment/stats"
	"github.com/schedtax/schedtax/internal/report"
)

var listOrder = []report.DiffStatus{report.DiffNew, report.DiffFixed, report.DiffChanged, report.DiffUnclear, report.DiffSame, report.DiffAccepted}

func (c *comparison) addFindings() {
	split := len(c.before.Reports)
	for _, t := range follow(slices.Concat(c.before.Reports, c.after.Reports)) {
		before, after := t[:split], t[split:]
		if !before.usual() && !after.usual() {
			continue // it shows in a minority of runs
		}
		latest := t.last()
		f := report.DiffFinding{
			Rule: latest.Rule, Location: latest.Location, Headline: latest.Headline,
			Before: before.saving(), After: after.saving(),
		}
		if old := before.last(); old != nil && (old.Line != f.Line || baseName(old.File) != baseName(f.File)) {
			f.MovedFrom = &old.Location
		}
		f.Status, f.Note = c.status(before, after)
		if f.Status == report.DiffAccepted {
			c.AcceptedGrowth += max(stats.Median(after.each(cost))-stats.Median(before.each(cost)), 0)
		}
		c.Findings = append(c.Findings, f)
	}
	slices.SortStableFunc(c.Findings, func(a, b report.DiffFinding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(listOrder, a.Status), slices.Index(listOrder, b.Status)),
			cmp.Compare(cmp.Or(b.After, b.Before).Share, cmp.Or(a.After, a.Before).Share),
		)
	})
}

func (c *comparison) status(before, after track) (status report.DiffStatus, note string) {
	switch latest := after.last(); {
	case latest != nil && latest.accepted:
		return report.DiffAccepted, latest.Reason
	case latest == nil:
		return c.oneSided(report.DiffFixed, before, c.before, c.after)
	case before.last() == nil:
		return c.oneSided(report.DiffNew, after, c.after, c.before)
	case compare(before.each(share), after.each(share), shareNoise(c.before, c.after, loneSavingNoise)).Significant:
		return report.DiffChanged, ""
	}
	return report.DiffSame, ""
}

// oneSided gives its status to a finding that only one side has, unless the
// other side may just have missed it.
func (c *comparison) oneSided(status report.DiffStatus, found track, with, without Runs) (report.DiffStatus, string) {
	failed := without.any(func(r *report.Report) bool { return r.Program.Failure != "" })
	switch doubt := without.describe().Doubt; {
	case failed || doubt != "" && !tooSmallToHide(found, with, without):
		return report.DiffUnclear, without.Name + " may have missed it: " + doubt
	case found.saving().Share < 2*report.FindingThreshold && (c.Tax == nil || !c.Tax.Significant):
		return report.DiffUnclear, "it is near the threshold for a finding, and the tax did not change"
	}
	return status, ""
}

// tooSmallToHide covers a fix so good that it leaves few samples: a whole job
// that now takes less than half of what the finding alone wasted.
func tooSmallToHide(found track, with, without Runs) bool {
	cpu := compare(with.values(cpuSeconds), without.values(cpuSeconds), timeNoise)
	stillSuspected := without.any(func(r *report.Report) bool {
		return slices.ContainsFunc(r.Suspects, func(f report.Finding) bool { return likeness(found.last().Finding, f) > 0 })
	})
	return cpu != nil && !without.any(isExcerpt) && !stillSuspected && cpu.After < found.saving().Share*cpu.Before/2
}

// noteUncovered tells apart a new finding whose line costs no more than it did.
func (c *comparison) noteUncovered() {
	const slack = 1.5
	if c.Saving == nil || c.Saving.Share <= 0 {
		return
	}
	for i, f := range c.Findings {
		line := c.change(billedAt(f.Location), timeNoise)
		if f.Status == report.DiffNew && line != nil && line.Before > 0 && line.After*(1-c.Saving.Share) <= slack*line.Before {
			c.Findings[i].Note = "this line cost about as much before; it stands out now that the program uses less CPU"
		}
	}
}

// billedAt reads the tax that a report's bill charges to one line.
func billedAt(where report.Location) measure {
	return func(r *report.Report) (share float64, ok bool) {
		if r.Tax == nil {
			return 0, false
		}
		for _, line := range r.Tax.Lines {
			if lineLikeness(where, line.Location) > sameText {
				share += line.Share()
			}
		}
		return share, true
	}
}

// usual reports whether at least half of the runs have the finding.
func (t track) usual() bool { return 2*len(t.seen()) >= len(t) }

// each reads a figure from every run, as zero where the finding is absent.
func (t track) each(read func(*sighting) float64) []float64 {
	values := make([]float64, len(t))
	for i, s := range t {
		if s != nil {
			values[i] = read(s)
		}
	}
	return values
}

// saving returns the median prediction of the runs that have the finding, if any do.
func (t track) saving() *report.Saving {
	seen := track(t.seen())
	if len(seen) == 0 {
		return nil
	}
	return &report.Saving{
		Share: stats.Median(seen.each(share)),
		Low:   stats.Median(seen.each(func(s *sighting) float64 { return s.Saving.Low })),
		High:  stats.Median(seen.each(func(s *sighting) float64 { return s.Saving.High })),
	}
}

func share(s *sighting) float64 { return s.Saving.Share }

func cost(s *sighting) float64 {
	if s.Cost == nil {
		return 0
	}
	return s.Cost.Measured + s.Cost.Estimated
}
