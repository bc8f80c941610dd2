package bill

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
)

// starters finds a line of the user's for goroutines that live wholly in a
// dependency: the line that started them, or else one that they exchange
// wake-ups with.
type starters struct {
	bill       *Bill
	partners   map[string]callstack.Stack
	byFunction map[string][]starter
}

// A starter is a stack with a user frame, and its part of a function's goroutines.
type starter struct {
	stack  callstack.Stack
	weight float64
}

// Chains of creators and partners are followed this far.
const maxHops = 8

func (b *Bill) findStarters() *starters {
	b.sumFlows()
	s := &starters{bill: b, partners: map[string]callstack.Stack{}, byFunction: map[string][]starter{}}
	for range maxHops {
		s.spreadPartners()
	}
	activity := map[*exectrace.Family]float64{}
	var families []*exectrace.Family
	for _, f := range b.Flows {
		for _, family := range []*exectrace.Family{f.Family, f.ByFamily} {
			if family == nil || family.System {
				continue
			}
			if activity[family] == 0 {
				families = append(families, family)
			}
			activity[family] += float64(f.Count)
		}
	}
	for _, family := range families {
		stack := s.ofFamily(family)
		if stack == nil {
			continue
		}
		names := []string{family.Entry}
		if family.Creator != nil && family.Creator.Via == goruntime.WaitGroupGo && family.Entry != goruntime.WaitGroupEntry {
			names = append(names, goruntime.WaitGroupEntry)
		}
		for _, name := range names {
			s.byFunction[name] = append(s.byFunction[name], starter{stack, activity[family]})
		}
	}
	for name, list := range s.byFunction {
		s.byFunction[name] = heaviest(list)
	}
	return s
}

// heaviest keeps the starters that matter, with weights that add up to one.
func heaviest(list []starter) []starter {
	slices.SortStableFunc(list, func(a, b starter) int { return cmp.Compare(b.weight, a.weight) })
	least := list[0].weight / 20
	list = slices.DeleteFunc(list[:min(len(list), 8)], func(s starter) bool { return s.weight < least })
	var total float64
	for _, s := range list {
		total += s.weight
	}
	for i := range list {
		list[i].weight /= total
	}
	return list
}

// spreadPartners goes one hop along the flows, which are sorted busiest first.
func (s *starters) spreadPartners() {
	learn := func(family *exectrace.Family, own, other *exectrace.Stack, otherFamily *exectrace.Family) {
		// Whom the user's handler meets says nothing of the server that runs it.
		if family == nil || family.System || other == nil || s.partners[family.Entry] != nil || s.hasUser(framesOf(own)) {
			return
		}
		if s.hasUser(other.Frames) {
			s.partners[family.Entry] = other.Frames[other.Caller:]
		} else if stack := s.ofFamily(otherFamily); stack != nil {
			s.partners[family.Entry] = stack
		}
	}
	for _, f := range s.bill.Flows {
		// A guess, a shared lock or the collector says nothing of whom a goroutine works for.
		if f.Count > f.Guessed && f.Op != goruntime.Lock && f.Op != goruntime.OtherWait && !inGC(f.At) && !inGC(f.By) {
			learn(f.Family, f.At, f.By, f.ByFamily)
			learn(f.ByFamily, f.By, f.At, f.Family)
		}
	}
}

func (s *starters) hasUser(stack callstack.Stack) bool {
	return !s.bill.Owners.NearestUser(stack).IsZero()
}

func (s *starters) ofFamily(family *exectrace.Family) callstack.Stack {
	for f, hops := family, 0; f != nil && !f.System && hops < maxHops; f, hops = f.Parent, hops+1 {
		switch {
		case f.Callback:
			return s.ofCallback(f.Entry)
		case f.Creator == nil:
			return s.partners[f.Entry]
		case s.hasUser(f.Creator.Frames):
			return f.Creator.Frames[f.Creator.Caller:]
		}
	}
	return nil
}

func (s *starters) ofCallback(function string) callstack.Stack {
	if armer := s.bill.armerOf(function); armer != nil {
		return armer.Stack
	}
	return nil
}

// ofFunction returns the starters of the goroutines that run a function. A
// sample does not say which of them it is from.
func (s *starters) ofFunction(function string) []starter {
	if goruntime.IsDeadline(function) {
		return []starter{{s.ofCallback(function), 1}}
	}
	if list := s.byFunction[function]; list != nil {
		return list
	}
	return []starter{{weight: 1}}
}
