package analyze

import (
	"fmt"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules"
	"github.com/schedtax/schedtax/internal/units"
)

// noteSnapshots says what heap and goroutine profiles show, when there is no CPU profile for
// the rules to weigh them against. Goroutine profiles that the user brought are always read out.
func (a *analysis) noteSnapshots() {
	snapshots := a.segments.Where(func(s *evidence.Segment) bool { return s.Census != nil && s.Watched == 0 })
	if len(snapshots) > 0 && (a.Profile == nil || !snapshots[0].IsTimed()) {
		a.noteGoroutines(snapshots[0])
		if len(snapshots) > 1 {
			a.noteGoroutines(snapshots[len(snapshots)-1])
		}
	}
	hasHeap := slices.ContainsFunc(a.segments, func(s *evidence.Segment) bool { return s.Heap != nil })
	if a.Profile != nil || !hasHeap {
		return
	}
	timers := a.subject.Timers
	if len(timers) == 0 || timers[0].LiveBytes == 0 {
		a.warn("the heap profile shows no memory held by timers")
		return
	}
	at := a.places.location(timers[0].Line())
	a.warn("timers armed at %s:%d hold %s MB of the heap; they may be leaking, or may all be in use",
		at.Display, at.Line, units.Number(float64(timers[0].LiveBytes)/1e6))
}

func (a *analysis) noteGoroutines(snapshot *evidence.Segment) {
	var total int64
	var busiest callstack.Frame
	counts := map[callstack.Frame]int64{}
	for _, group := range snapshot.Census.Groups {
		total += group.Alive
		line := a.subject.Owners.NearestUser(group.Site.Frames())
		if line.IsZero() {
			continue
		}
		counts[line] += group.Alive
		if counts[line] > counts[busiest] {
			busiest = line
		}
	}
	if busiest.IsZero() {
		a.warn("%s counts %s goroutines, none in your code", snapshot.Name, units.Count(total))
		return
	}
	a.warn("%s counts %s goroutines; the most at one line of yours is %s, at %s:%d",
		snapshot.Name, units.Count(total), units.Count(counts[busiest]), a.places.location(busiest).Display, busiest.Line)
}

// noteGrowth tells of a leak that costs memory and no CPU, and so is no finding.
func (a *analysis) noteGrowth() {
	// A smaller rise is as likely to be a change in the load.
	const leastAdded = 200
	if slices.ContainsFunc(a.Findings, func(f report.Finding) bool { return f.Rule == "goroutine-leak" }) {
		return
	}
	var family *attribute.Family
	var worst rules.Growth
	for _, f := range a.subject.Families {
		if growth, leaking := rules.GrowthOf(f); leaking && growth.Added() > max(worst.Added(), leastAdded) {
			family = f
			worst = growth
		}
	}
	if family == nil {
		return
	}
	which := "that run " + family.Function
	if family.Start != nil && !family.Start.Line().IsZero() {
		at := a.places.location(family.Start.Line())
		which = fmt.Sprintf("started at %s:%d", at.Display, at.Line)
	}
	a.warn("goroutines %s rose steadily from %s to %s in %s; unless the load was rising, "+
		"they are leaking and will fill the memory",
		which, units.Count(worst.First.Alive), units.Count(worst.Peak.Alive), units.Duration(worst.Length()))
}
