package rules

import (
	"fmt"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// notableGC is the least share of CPU at which the collector is looked at.
	notableGC = 0.07
	// heavyGC is the share from which it is a finding. Most programs spend
	// somewhat less, and are none the worse for it.
	heavyGC = 0.15
	// halfOfCycles is the part of the collections that a fix is taken to remove when no setting can be calculated.
	halfOfCycles = 0.5
)

var frequentGC = Rule{
	Name: "frequent-gc", Summary: "a small heap that makes the garbage collector run all the time", WholeProcess: true,
	general: true,
	scan: func(s *Subject) []*Finding {
		cost := s.collector().Share()
		if cost < notableGC || s.forcesCollections() {
			return nil
		}
		f := s.finding(attribute.Site{}, fmt.Sprintf("the garbage collector takes %s of CPU", units.Percent(cost)))
		f.overhead = s.collector()
		s.noteAllocators(f)
		h, known := s.heap()
		if !known {
			s.adviseOnUnknownHeap(f)
			return []*Finding{f}
		}
		setting, ok := s.rarerCollections(h)
		if !ok {
			f.Headline += ", and there is no memory to spare for making it run less often"
			f.Remedy = "allocate less, or raise the memory limit and then GOGC"
			f.doubt("a higher GOGC would take the process too close to its memory limit")
			s.planFewerCycles(f.plan, halfOfCycles)
			return []*Finding{f}
		}

		f.Env = setting.env
		f.ExtraMemory = setting.extra
		f.TradeOff = setting.extra > cheapMemory
		f.Remedy = setting.String()
		if !f.TradeOff {
			f.Headline = "the heap is so small that the garbage collector runs all the time"
		}
		s.describeHeap(f, h)
		if cost < heavyGC {
			f.doubt(fmt.Sprintf("the collector takes %s of CPU, which is usual for a Go program", units.Percent(cost)))
		}
		s.planFewerCycles(f.plan, setting.fewer)
		return []*Finding{f}
	},
}

// adviseOnUnknownHeap completes the finding from a CPU profile alone. Doubling
// GOGC halves the cycles whatever the heap's size.
func (s *Subject) adviseOnUnknownHeap(f *Finding) {
	f.Remedy = "if there is memory to spare, double GOGC (its default is 100): that halves the number of collections, " +
		"and the heap may grow by half"
	f.TradeOff = true
	f.AddNote("the evidence does not show the heap's size; with a heap profile, " +
		"schedtax calculates the value and its cost in memory")
	if s.collector().Share() < heavyGC {
		f.doubt("the collector's share is usual for a Go program")
	}
	s.planFewerCycles(f.plan, halfOfCycles)
}

func (s *Subject) describeHeap(f *Finding, h heap) {
	if cycles := s.Counters.GCCycles; cycles > 0 {
		f.AddMeasured("%s in %s, with at most %s of the heap in use after each",
			units.Plural(cycles, "collection"), units.Duration(s.Wall), units.Bytes(h.live))
	} else {
		f.AddEstimated("about %s of the heap is in use after each collection", units.Bytes(h.live))
	}
	if h.assumed {
		f.AddNote("the calculation takes GOGC to be at its default of 100, and GOMEMLIMIT not to be set")
	}
	if !h.isLimited() {
		f.AddNote("the extra memory grows with the heap, so under a much larger load or input set GOMEMLIMIT too")
	}
}

// noteAllocators lists the lines that feed the collector the most, since allocating less there helps too.
func (s *Subject) noteAllocators(f *Finding) {
	const maxListed = 3
	collector := s.collector()
	for _, charges := range attribute.GroupBy(collector, func(c *attribute.Charge) callstack.Frame { return c.User }) {
		if part := charges.Share() / collector.Share(); part >= fairPart && len(f.Others) < maxListed {
			f.AddOther(charges[0].User, "causes about "+units.Percent(part)+" of the collections")
		}
	}
}
