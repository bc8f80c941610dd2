package delay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

// newFinding starts a finding about what a site does at one of the user's lines. Either may be missing.
func (d *diagnosis) newFinding(line callstack.Frame, site *evidence.Site, headline string) *rules.Finding {
	place := attribute.Site{User: line}
	if origin := site.At(); !origin.IsZero() && !d.Owners.Of(origin).User {
		place.Origin = origin
	}
	f := rules.NewFinding(place, headline)
	f.SetOwner(d.Owners)
	return f
}

// finding adds to a rule's own description what every rule says: how long, how often, and to whom.
func (d *diagnosis) finding(c *cause) *rules.Finding {
	f := c.rule.describe(d, c)
	f.Rule = c.rule.Name
	f.Location = d.Locate(f.Site.Line())
	f.Delay = &report.Delay{
		P99Seconds: c.p99.Seconds(), MaxSeconds: c.longest.Seconds(), Episodes: len(c.episodes),
		Inferred: areInferred(c.waits, c.p99),
	}
	heldUp := min(countOver(c.waits, evidence.LongWait)/d.requests, 1)
	extent := fmt.Sprintf("%s in the %s that was watched, lasting %s in all; they held up %s of requests",
		units.Plural(len(c.episodes), "episode"), units.Duration(d.watched), units.Duration(c.length), units.Percent(heldUp))
	f.Measured = slices.Insert(f.Measured, 0, extent)

	var waiters tally[callstack.Frame]
	for _, w := range c.waits {
		waiters.add(d.line(w.Site, w.Root), w.Count*float64(w.Length()))
	}
	if at := d.Locate(waiters.heaviest()); at.File != "" {
		f.AddNote("most of those held up wait or start at %s:%d", at.Display, at.Line)
	}
	if f.Delay.Inferred {
		f.AddEstimated("timers or sockets were noticed late, " +
			"and the delay takes requests to have gone on arriving evenly meanwhile")
	}
	return f
}

// share writes the mean of its episodes' shares as a percentage. Each episode is weighted by its length.
func (c *cause) share() string {
	var sum float64
	for _, e := range c.episodes {
		sum += e.share * ratio(e.Length(), c.length)
	}
	return units.Percent(min(sum, 1))
}

// worst returns the episode in which a request waited the longest.
func (c *cause) worst() *episode {
	return slices.MaxFunc(c.episodes, func(a, b *episode) int { return cmp.Compare(a.longestWait(), b.longestWait()) })
}
