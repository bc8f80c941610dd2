package rules

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var pointerHeavyHeap = Rule{
	Name: "pointer-heavy-heap", Summary: "many live objects that the collector must follow on every cycle",
	scan: func(s *Subject) []*Finding {
		const (
			// With fewer live objects than this, a cycle takes only a millisecond or two,
			// so the fault is the number of cycles.
			leastObjects = 200_000
			// One function must keep this part of the live objects for its data to be the thing to change.
			leastPart = 0.5
		)
		marking := s.collector().With(goruntime.Marking)
		h, known := s.heap()
		if marking.Share() < heavyGC || !known || s.forcesCollections() {
			return nil
		}
		keeper, objects, all := s.mainKeeper()
		part := ratio(objects, all)
		// The collector skips objects without pointers, though it still visits each one that a pointer leads to.
		if objects < leastObjects || part < leastPart || keeper.Line().IsZero() ||
			s.TimersAt(&attribute.Entry{Site: keeper.Site}) != nil {
			return nil
		}

		f := s.finding(keeper.Site, "objects made here stay alive, "+
			"and the garbage collector follows every one of them on each cycle")
		f.AddMeasured("about %s objects from this function are alive, %s of all that are, in a heap of %s",
			units.Number(float64(objects)), units.Percent(part), units.Bytes(h.live))
		f.Remedy = "keep fewer pointers: store values, not pointers to them, in slices and maps; " +
			"and replace strings and pointers inside them with numbers, fixed arrays or indexes into one large slice"
		f.callerRemedy = "keep fewer entries in the library's store, " +
			"or use a store that packs its entries into large byte slices"
		if setting, ok := s.rarerCollections(h); ok {
			f.Env = setting.env
			f.ExtraMemory = setting.extra
			bySetting := saving.For(s.Bill)
			s.planFewerCycles(bySetting, setting.fewer)
			f.EnvSaving = new(saving.Widen(bySetting.Estimate(nil).Saving, false))
			f.AddNote("or, with no change to the code, %s", setting)
		}
		s.addCallers(f, keeper.Stack)
		f.overhead = marking
		f.plan.Remove(saving.NearlyAll.Times(part), marking)
		f.plan.Remove(saving.Little.Times(part), s.collector().Without(goruntime.Marking))
		return []*Finding{f}
	},
}

// mainKeeper finds the function that keeps the most objects alive. One structure is often built by
// several of its lines. It returns the one of them that keeps the most bytes, the number of the
// function's live objects, and the number of all live objects.
func (s *Subject) mainKeeper() (keeper *attribute.Allocator, objects, all int64) {
	byFunction := map[string]int64{}
	for _, a := range s.Allocators {
		byFunction[a.Line().Func] += a.LiveObjects
		all += a.LiveObjects
	}
	if all == 0 {
		return nil, 0, 0
	}
	keeper = slices.MaxFunc(s.Allocators, func(a, b *attribute.Allocator) int {
		return cmp.Or(cmp.Compare(byFunction[a.Line().Func], byFunction[b.Line().Func]),
			cmp.Compare(a.LiveBytes, b.LiveBytes))
	})
	return keeper, byFunction[keeper.Line().Func], all
}
