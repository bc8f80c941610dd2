package analyze

import (
	"fmt"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

// addSnapshotNotes says what heap and goroutine profiles show, when there is no
// CPU profile for the rules to weigh them against. Goroutine profiles that the
// user brought are always read out.
func (a *analysis) addSnapshotNotes() {
	if n := len(a.evidence.Goroutines); n > 0 && (a.Profile == nil || a.evidence.Program.Origin == capture.FromFiles) {
		a.noteGoroutines(0)
		if n > 1 {
			a.noteGoroutines(n - 1)
		}
	}
	if a.Profile != nil {
		return
	}
	if timers := a.bill.Timers; len(timers) > 0 && timers[0].LiveBytes > 0 {
		at := a.places.location(timers[0].Line())
		a.warn("timers armed at %s:%d hold %s MB of the heap; they may be leaking, or may all be in use",
			at.Display, at.Line, units.Number(float64(timers[0].LiveBytes)/1e6))
	} else if len(a.evidence.Heaps) > 0 {
		a.warn("the heap profile shows no memory held by timers")
	}
}

// noteGrowth tells of a leak that costs memory, and so is no finding.
func (a *analysis) noteGrowth() {
	if slices.ContainsFunc(a.Findings, func(f report.Finding) bool { return f.Rule == "goroutine-leak" }) {
		return
	}
	const leastGrowth = 200
	var worst *attribute.Family
	var from, to attribute.Headcount
	for _, family := range a.bill.Families() {
		if first, peak, leaking := rules.Growth(family); leaking && peak.Alive-first.Alive > max(to.Alive-from.Alive, leastGrowth) {
			worst, from, to = family, first, peak
		}
	}
	if worst == nil {
		return
	}
	which := "that run " + worst.Function
	if worst.Start != nil && !worst.Start.Line().IsZero() {
		at := a.places.location(worst.Start.Line())
		which = fmt.Sprintf("started at %s:%d", at.Display, at.Line)
	}
	a.warn("goroutines %s rose steadily from %s to %s in %s; unless the load was rising, they are leaking and will fill the memory",
		which, units.Count(max(from.Alive, 0)), units.Count(to.Alive), units.Duration(to.At-from.At))
}

func (a *analysis) noteGoroutines(index int) {
	snapshot := a.evidence.Goroutines[index]
	var total int64
	var busiest callstack.Frame
	counts := map[callstack.Frame]int64{}
	for _, s := range snapshot.Samples {
		total += s.Count
		if f := a.places.owners.NearestUser(s.Stack); !f.IsZero() {
			if counts[f] += s.Count; counts[f] > counts[busiest] {
				busiest = f
			}
		}
	}
	if busiest.IsZero() {
		a.warn("%s counts %s goroutines, none in your code", snapshot.Name, units.Count(total))
		return
	}
	a.warn("%s counts %s goroutines; the most at one line of yours is %s, at %s:%d",
		snapshot.Name, units.Count(total), units.Count(counts[busiest]), a.places.location(busiest).Display, busiest.Line)
}
