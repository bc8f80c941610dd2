package rules

import (
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A cause is confined to a stretch that holds this part of its cost and at most half of the time.
	confinedPart = 0.9
	// The time outside that stretch must hold this many samples, or it could not have shown the cause.
	samplesOutside = 50
	// A stretch that ends this far into the capture, or sooner, is the start-up.
	startUpPeriods = attribute.NumPeriods * 3 / 10
	// A stretch that begins this long into the capture, or later, is not the start-up, however long the capture is.
	latestStartUp = 10 * time.Second
)

// placeInTime says when a cause arose, if it was confined to one stretch.
// In a server, one that was over soon after the start is only a lead.
func (s *Subject) placeInTime(f *Finding) {
	var charges attribute.Charges
	for _, c := range s.Charges {
		if f.estimate.Taken[c] > 0 && (c.Category == report.Scheduler || len(f.overhead) > 0) {
			charges = append(charges, c)
		}
	}
	cost := charges.When()
	first, last := shortestStretch(cost)
	if last == 0 || last-first > attribute.NumPeriods/2 {
		return
	}
	all := s.Charges.When()
	cpuOutside := all.Sum(0, first) + all.Sum(last, attribute.NumPeriods)
	costOutside := cost.Sum(0, first) + cost.Sum(last, attribute.NumPeriods)
	shareInside := cost.Sum(first, last) / all.Sum(first, last)
	// If the cause is a similar share of the little that ran outside the stretch, the program was simply idle then.
	if cpuOutside*float64(s.Samples) < samplesOutside || costOutside/cpuOutside > shareInside/4 {
		return
	}

	span := attribute.PeriodSpan(s.Segments.Span(), first, last)
	from := span.Began - s.Segments.Span().Began
	f.When = &report.Stretch{FromSeconds: span.Began.Seconds(), ToSeconds: span.Ended.Seconds()}
	if s.Program.Origin.KeepsRunning() {
		f.AddNote("nearly all of this cost arose between %s and %s", s.clock(span.Began), s.clock(span.Ended))
		return
	}
	if span.Began == 0 {
		f.AddNote("nearly all of this cost arose in the first %s", units.Duration(span.Ended))
	} else {
		f.AddNote("nearly all of this cost arose between %s and %s after the start",
			units.Duration(span.Began), units.Duration(span.Ended))
	}
	if last <= startUpPeriods && from < latestStartUp && s.isServer() {
		f.doubt("it arose only while the server was starting; --warmup " +
			span.Ended.Round(100*time.Millisecond).String() + " leaves that out")
	}
}

// clock writes a moment of the capture as a time of day, if that is known.
func (s *Subject) clock(at time.Duration) string {
	if s.Program.Started.IsZero() {
		return units.Duration(at)
	}
	return s.Program.Started.Add(at).Local().Format("15:04:05 MST")
}

// shortestStretch returns the fewest periods in a row that hold nearly all of a
// cost. Both results are zero if its time is unknown.
func shortestStretch(cost attribute.Periods) (first, last int) {
	total := cost.Sum(0, attribute.NumPeriods)
	for length := 1; length <= attribute.NumPeriods && total > 0; length++ {
		for first := 0; first+length <= attribute.NumPeriods; first++ {
			if cost.Sum(first, first+length) >= confinedPart*total {
				return first, first + length
			}
		}
	}
	return 0, 0
}

// isOverBefore reports whether nearly all of one cost had arisen before most of
// another did. It is false if the time of either is unknown.
func isOverBefore(early, late attribute.Charges) bool {
	_, last := shortestStretch(early.When())
	cost := late.When()
	return last > 0 && cost.Sum(last, attribute.NumPeriods) > cost.Sum(0, last)
}

// isServer reports whether the program waits for sockets, or ran until it was told to stop.
func (s *Subject) isServer() bool {
	onSockets := s.Entries.Only(goruntime.Network).Flows(func(f *attribute.Flow) bool {
		return f.Kind == evidence.Polled && goruntime.IsSocket(f.At.Frames())
	})
	return s.Program.Stopped || onSockets.Count >= often
}
