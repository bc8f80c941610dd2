package delay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/delay/timeline"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/source"
	"github.com/schedtax/schedtax/internal/units"
)

// A Finding is the report's finding, and the frames that its places were made from.
type Finding struct {
	report.Finding
	Line callstack.Frame
	// Others are the other lines of the cause, on which a comment may accept it.
	Others []callstack.Frame
	cause  *cause
}

// at starts a finding about what a site does at one of the user's lines.
func (d *diagnosis) at(line callstack.Frame, site *timeline.Site, headline string) *Finding {
	f := &Finding{Finding: report.Finding{Headline: headline, Owner: report.OwnerModule, Related: []report.Related{}}, Line: line}
	if site != nil {
		if i := goruntime.Locate(site.Stack).Caller; i < len(site.Stack) && !d.Owners.Of(site.Stack[i]).User {
			f.Owner, f.Origin = report.OwnerDependency, new(d.Locate(site.Stack[i]))
			if f.Origin.Module == source.Std {
				f.Owner = report.OwnerStandardLibrary
			}
			f.Notes = append(f.Notes, fmt.Sprintf("it happens in %s, at %s:%d", f.Origin.Func, f.Origin.Display, f.Origin.Line))
		}
	}
	if line.IsZero() && f.Origin == nil {
		f.Owner = report.OwnerProcess
	}
	return f
}

func (f *Finding) measured(format string, args ...any) {
	f.Measured = append(f.Measured, fmt.Sprintf(format, args...))
}

func (d *diagnosis) relate(f *Finding, line callstack.Frame, what string) {
	if !line.IsZero() && (line.File != f.Line.File || line.Line != f.Line.Line) {
		f.Related, f.Others = append(f.Related, report.Related{Location: d.Locate(line), What: what}), append(f.Others, line)
	}
}

// finding adds what every rule says: how long, how often, and to whom.
func (d *diagnosis) finding(c *cause) *Finding {
	f := c.rule.describe(d, c)
	f.Rule, f.cause, f.Location = c.rule.Name, c, d.Locate(f.Line)
	f.Delay = &report.Delay{P99Seconds: c.p99.Seconds(), MaxSeconds: c.longest.Seconds(), Episodes: len(c.episodes)}
	f.Measured = slices.Insert(f.Measured, 0, fmt.Sprintf("%s in the %s that was watched, lasting %s in all; they held up about %s of requests",
		units.Plural(len(c.episodes), "episode"), units.Duration(d.watched), units.Duration(c.length), units.Percent(min(countOver(c.waits, timeline.LongWait)/d.requests, 1))))
	var waiters poll[callstack.Frame]
	var unseen, all float64
	for _, w := range c.waits {
		waiters.add(d.line(w.Site, w.Root), time.Duration(w.Count*float64(w.Length())))
		if all += w.Count; w.least < w.Length() {
			unseen += w.Count
		}
	}
	if at := d.Locate(waiters.winner()); at.File != "" {
		f.Notes = append(f.Notes, fmt.Sprintf("most of those held up wait or start at %s:%d", at.Display, at.Line))
	}
	if unseen >= all/2 {
		f.Estimated = append(f.Estimated, "timers or sockets were noticed late; the p99 takes requests to have gone on arriving evenly meanwhile")
	}
	return f
}

// share returns the cause's mean share of its episodes.
func (c *cause) share() string {
	var sum float64
	for _, e := range c.episodes {
		sum += e.share * ratio(e.Length(), c.length)
	}
	return units.Percent(min(sum, 1))
}

func (c *cause) worst() *episode {
	return slices.MaxFunc(c.episodes, func(a, b *episode) int { return cmp.Compare(a.Length(), b.Length()) })
}

func longest(held []holder) (length time.Duration) {
	for _, h := range held {
		length = max(length, h.Duration)
	}
	return length
}
