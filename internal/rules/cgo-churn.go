package rules

import (
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var cgoChurn = Rule{
	Name: "cgo-churn", Summary: "one short C call for each item",
	scan: func(s *Subject) (found []*Finding) {
		inC := s.Charges.With(goruntime.InC).Where(func(c *attribute.Charge) bool { return c.Category != report.GC })
		for _, charges := range attribute.GroupBy(inC, (*attribute.Charge).Line) {
			if charges.Share() < report.FindingThreshold {
				break
			}
			found = append(found, s.shortCCalls(charges))
		}
		return found
	},
}

// shortCCalls returns nil unless crossing to C and back is a large part of one line's C calls.
func (s *Subject) shortCCalls(charges attribute.Charges) *Finding {
	// The runtime's part of a crossing takes about 30 ns, so this share means calls of well under a microsecond.
	const leastCrossing = 0.15
	// A sample in C code, or in switching to its stack, has cgocall as its innermost frame.
	crossing := charges.Where(func(c *attribute.Charge) bool {
		return c.Op == goruntime.Syscall || !c.Has(goruntime.InKernel)
	})
	if crossing.Share() < leastCrossing*charges.Share() {
		return nil
	}
	sample := charges.Largest()
	f := s.finding(attribute.Site{User: sample.User},
		"this line crosses into C for each item, and the crossing costs about as much as the C code does")
	for _, frame := range sample.Stack {
		if s.isDependency(frame) && f.Site.Origin.IsZero() {
			f.Site.Origin = frame
		}
	}
	entries := s.Entries.Only(goruntime.Syscall).Where(func(e *attribute.Entry) bool { return e.User == sample.User })
	var each time.Duration
	if calls := entries.Waits(evidence.Syscall).Count; calls > 0 {
		each = s.PerEvent(charges.Share(), calls)
		f.AddMeasured("%s, with %s of CPU in each", s.counted(calls, "C calls"), units.Duration(each))
	}
	f.AddMeasured("%s of CPU is the runtime's own part of the crossings", units.Percent(crossing.Share()))
	f.BatchSize = batchSize(each)
	f.Remedy = "do more in each call: gather about " + units.Count(int64(f.BatchSize)) +
		" items in a Go slice and loop over them in C, or do this small step in Go"
	f.callerRemedy = "the cost falls only with fewer calls into C: " +
		"use a bulk form of the call if the library has one, or a library written in Go"
	f.WontHelp = []string{"more goroutines: each call pays for its own crossing"}
	s.addCallers(f, sample.Stack)
	f.overhead = charges
	f.plan.Remove(saving.NearlyAll, crossing)
	// Switching stacks costs about as much again, and is sampled as if it were C code.
	f.plan.RemoveUpTo(crossing.Share(), saving.Most, charges.In(report.Work))
	return f
}
