package recording

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
)

// lookAhead is how long a segment waits before it is closed. A hold-up is
// recorded when it ends, and explaining it takes the samples from when it began.
const lookAhead = 2 * time.Second

// A Series converts one process's recordings, which follow one another, to
// segments. It needs no more memory for a long run than for a short one. The zero Series is ready.
type Series struct {
	closed evidence.History
	open   evidence.Segments
	// end is when the latest recording ended.
	end time.Duration
	// alive counts each family's starts less its ends.
	alive evidence.Table[evidence.Family, evidence.Group]
}

// Add converts the next recording. The counters say how much was counted during it, and the gauges are from its end.
func (s *Series) Add(r *Recording, counters evidence.Counters, gauges evidence.Gauges) {
	s.add(r, sitesOf(r), counters, gauges)
}

func (s *Series) add(r *Recording, sites siteList, counters evidence.Counters, gauges evidence.Gauges) {
	c := converter{Recording: r, siteList: sites}
	c.segment.Start = s.end
	c.segment.End = max(r.Length, s.end+1)
	c.segment.Counters = counters
	c.segment.Gauges = gauges
	segment := c.convert()
	if segment.HasCauses {
		segment.Census = s.countGoroutines(&c)
	}
	s.end = segment.End
	s.open = append(s.open, segment)
	for s.open[0].End < s.end-lookAhead {
		s.closeOldest()
	}
}

// Segments closes what is still open, and returns all the segments.
func (s *Series) Segments() evidence.Segments {
	for len(s.open) > 0 {
		s.closeOldest()
	}
	return s.closed.Segments
}

// countGoroutines works out each family's number from the starts and ends that were picked.
func (s *Series) countGoroutines(c *converter) *evidence.Census {
	count := func(born ID, change int64) {
		family := c.family(born)
		s.alive.Row(family, evidence.Group{Family: family}).Alive += change
	}
	for _, w := range c.Waits {
		if w.End == Created {
			count(w.Site, w.Count)
		}
	}
	for _, life := range c.Lives {
		count(life.Born, -life.Count)
	}
	census := &evidence.Census{At: c.segment.End}
	for _, group := range s.alive.Rows {
		// An end whose record was lost would look like a leak, but the runtime's own count cannot be wrong.
		if all := int64(c.segment.Gauges.Goroutines); all > 0 {
			group.Alive = min(group.Alive, all)
		}
		if group.Alive > 0 {
			census.Groups = append(census.Groups, group)
		}
	}
	return census
}

// closeOldest drops most of the oldest open segment's turns that can explain no hold-up, and moves it to the history.
func (s *Series) closeOldest() {
	// These many are kept anyway, to show which functions ordinary requests run.
	const spareTurns = 200
	oldest := s.open[0]
	for i := range oldest.Timelines {
		t := &oldest.Timelines[i]
		needed := s.momentsNearHoldups(t.Span)
		stride := len(t.Turns)/spareTurns + 1
		var kept []evidence.Turn
		for n, turn := range t.Turns {
			if n%stride == 0 || needed[turn.Began.Truncate(evidence.Moment)] {
				kept = append(kept, turn)
			}
		}
		t.Turns = slices.Clip(kept)
	}
	s.closed.Add(oldest)
	s.open = slices.Delete(s.open, 0, 1)
}

// momentsNearHoldups returns the moments of a span that lie in a hold-up, or in the margin that its picture shows.
func (s *Series) momentsNearHoldups(span evidence.Span) map[time.Duration]bool {
	const leastMargin = 2 * evidence.Moment
	moments := map[time.Duration]bool{}
	for _, segment := range s.open {
		for _, t := range segment.Timelines {
			for _, h := range t.Holdups {
				margin := max(h.Length()/4, leastMargin)
				from := max(h.Began-margin, span.Began-leastMargin)
				to := min(h.Ended+margin, span.Ended+leastMargin)
				for at := from.Truncate(evidence.Moment); at <= to; at += evidence.Moment {
					moments[at] = true
				}
			}
		}
	}
	return moments
}
