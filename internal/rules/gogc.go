package rules

// This file calculates what GOGC does to the collector's cost and to memory.
//
// A cycle must end by the time that the heap reaches its goal:
//
//	goal = live + (live + stacks + globals) * GOGC/100, and at least 4 MiB * GOGC/100
//
// So the number of cycles is the bytes allocated divided by the headroom between
// the live heap and the goal, while the cost of each depends only on what is live.

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	mebibyte    = 1 << 20
	defaultGOGC = 100
	// smallestGoal is the runtime's least heap goal at the default GOGC.
	smallestGoal = 4 * mebibyte
	// cheapMemory is the most extra memory that a setting may take without being called a trade-off. It is
	// below the 32 MB that 'schedtax try' allows, since the peak overshoots the goal.
	cheapMemory = 24 * mebibyte
	// usableMemory is the part of a container's limit that the process may plan to use.
	usableMemory = 0.8
)

// A heap is what is known of the heap's size and of the collector's settings.
type heap struct {
	// live is the bytes in use after a collection, and roots the bytes of stacks and globals that it scans.
	live, roots int64
	// gogc is -1 if the collector is off, and limit is GOMEMLIMIT or zero.
	gogc  int
	limit int64
	// assumed is set if the size comes from a heap profile, and the settings are taken to be the defaults.
	assumed bool
}

// heap returns false if nothing shows the heap's size.
func (s *Subject) heap() (h heap, known bool) {
	if g := s.Gauges; g.HeapGoal > 0 {
		return heap{live: g.LiveHeap, roots: g.Roots, gogc: cmp.Or(g.GOGC, defaultGOGC), limit: g.MemoryLimit,
			assumed: g.GOGC == 0}, true
	}
	h = heap{gogc: defaultGOGC, assumed: true}
	for _, a := range s.Allocators {
		h.live += a.LiveBytes
		known = known || a.Bytes > 0
	}
	return h, known
}

// goalAt returns the heap size by which a collection must end, at some value of GOGC.
func (h heap) goalAt(gogc int) int64 {
	return max(h.live+(h.live+h.roots)*int64(gogc)/100, smallestGoal*int64(gogc)/100)
}

// isLimited reports whether GOMEMLIMIT, and not GOGC, decides when the collector runs.
func (h heap) isLimited() bool {
	return h.limit > 0 && (h.gogc < 0 || float64(h.goalAt(h.gogc)) > usableMemory*float64(h.limit))
}

// A gcSetting is a change that makes collections rarer.
type gcSetting struct {
	env []string
	// extra is how many more bytes the process would use, and fewer is the part of the cycles that would go.
	extra int64
	fewer float64
}

// room returns how many more bytes the process can use within its container's
// limit. The second result is false if it has none.
func (s *Subject) room(h heap) (bytes int64, limited bool) {
	if s.Program.MemoryLimit == 0 {
		return 0, false
	}
	used := max(s.Program.PeakMemory, s.Gauges.HeapGoal, h.live)
	return int64(usableMemory*float64(s.Program.MemoryLimit)) - used, true
}

// rarerCollections picks a setting. It returns false if there is no memory for any.
func (s *Subject) rarerCollections(h heap) (best gcSetting, ok bool) {
	// A step that saves less of the CPU than this is not worth its memory.
	const leastGain = 0.008
	room, inContainer := s.room(h)
	if h.isLimited() {
		// Raise the limit by half, or by as much as the container allows. Less than a tenth is not worth advising.
		extra := h.limit / 2
		if inContainer {
			extra = min(extra, room)
		}
		headroom := max(h.limit-h.live, h.limit/10)
		best = gcSetting{env: []string{memoryLimitSetting(h.limit + extra)}, extra: extra,
			fewer: ratio(extra, headroom+extra)}
		return best, extra >= h.limit/10
	}

	goal := h.goalAt(h.gogc)
	cost := s.collector().Share()
	for _, factor := range []int{2, 3, 4, 6, 8} {
		gogc := factor * h.gogc
		extra := h.goalAt(gogc) - goal
		next := gcSetting{env: []string{fmt.Sprintf("GOGC=%d", gogc)}, extra: extra, fewer: ratio(extra, goal+extra-h.live)}
		tooLarge := inContainer && extra > room || h.limit > 0 && float64(goal+extra) > usableMemory*float64(h.limit)
		// The first step is offered at any size, as a trade-off.
		notWorthIt := ok && (extra > cheapMemory || (next.fewer-best.fewer)*cost < leastGain)
		if tooLarge || notWorthIt {
			break
		}
		best = next
		ok = true
	}
	if ok && inContainer && h.limit == 0 {
		// The live heap may grow under another load, and GOGC alone would then take the process past its limit.
		best.env = append(best.env, memoryLimitSetting(int64(usableMemory*float64(s.Program.MemoryLimit))))
	}
	return best, ok
}

func memoryLimitSetting(bytes int64) string { return fmt.Sprintf("GOMEMLIMIT=%dMiB", bytes/mebibyte) }

// String writes the setting and its cost, as part of a sentence.
func (g gcSetting) String() string {
	return fmt.Sprintf("set %s, which makes %s fewer collections and takes about %s more memory",
		strings.Join(g.env, " "), units.Percent(g.fewer), units.Bytes(g.extra))
}

// planFewerCycles counts the time that goes when a part of the collector's cycles does.
func (s *Subject) planFewerCycles(plan *saving.Plan, fewer float64) {
	collector := s.collector()
	plan.Remove(saving.NearlyAll.Times(fewer), collector.With(goruntime.Marking))
	// The cost of sweeping depends partly on the amount of garbage, which stays the same, so less of it goes.
	plan.Remove(saving.Most.Times(fewer), collector.Without(goruntime.Marking))
	// Allocating is slower during a cycle, and each cycle empties every P's cache of free memory.
	plan.RemoveUpTo(collector.Share(), saving.Little.Times(fewer), s.Charges.OfOverhead(report.Allocation))
}

// forcesCollections reports whether the program asks for its collections
// itself, in which case no setting makes them rarer.
func (s *Subject) forcesCollections() bool {
	return s.CollectionsAreForced() || len(s.Entries.Where(func(e *attribute.Entry) bool {
		return e.Op == goruntime.StopWorld && forcesCollection(e.Via) && e.Share() >= smallestCause
	})) > 0
}
