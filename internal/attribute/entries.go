package attribute

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
)

// Entries is a list of entries.
type Entries []*Entry

// Where returns those that match.
func (list Entries) Where(match func(*Entry) bool) (found Entries) {
	for _, e := range list {
		if match(e) {
			found = append(found, e)
		}
	}
	return found
}

// Only returns those with one of the operations.
func (list Entries) Only(ops ...goruntime.Op) Entries {
	return list.Where(func(e *Entry) bool { return slices.Contains(ops, e.Op) })
}

// Except returns those with none of the operations.
func (list Entries) Except(ops ...goruntime.Op) Entries {
	return list.Where(func(e *Entry) bool { return !slices.Contains(ops, e.Op) })
}

// Charges returns all that they were charged.
func (list Entries) Charges() (charges Charges) {
	for _, e := range list {
		charges = append(charges, e.Charges...)
	}
	return charges
}

// Share returns their whole cost.
func (list Entries) Share() (share float64) {
	for _, e := range list {
		share += e.Charges.Share()
	}
	return share
}

// DearestFirst returns them in order of cost, and of events where they cost the same.
func (list Entries) DearestFirst() Entries {
	shares, events := map[*Entry]float64{}, map[*Entry]int64{}
	for _, e := range list {
		shares[e], events[e] = e.Charges.Share(), e.Events()
	}
	return slices.SortedStableFunc(slices.Values(list), func(x, y *Entry) int {
		return cmp.Or(cmp.Compare(shares[y], shares[x]), cmp.Compare(events[y], events[x]))
	})
}

// Flows sums the waits at them that match.
func (list Entries) Flows(match func(*Flow) bool) *exectrace.Stats {
	sum := new(exectrace.Stats)
	for _, e := range list {
		for _, f := range e.Waits {
			if match(f) {
				sum.Add(&f.Stats)
			}
		}
	}
	return sum
}

// Waits sums the waits at them that ended in one of the ways.
func (list Entries) Waits(kinds ...exectrace.Kind) *exectrace.Stats {
	return list.Flows(func(f *Flow) bool { return slices.Contains(kinds, f.Kind) })
}

// Uses sums their operations.
func (list Entries) Uses() (sum Uses) {
	for _, e := range list {
		u := e.Uses
		sum = Uses{Sent: sum.Sent + u.Sent, Received: sum.Received + u.Received, Closed: sum.Closed + u.Closed,
			Missed: sum.Missed + u.Missed, Armed: sum.Armed + u.Armed, Signals: sum.Signals + u.Signals}
	}
	return sum
}

// InFunction reports whether one of their operations stands in the named function.
func (list Entries) InFunction(name string) bool {
	return name != "" && slices.ContainsFunc(list, func(e *Entry) bool { return e.At().Func == name })
}

// Families returns the families that make a fair part of the operations of any of them.
func (list Entries) Families() map[*Family]bool {
	families := map[*Family]bool{}
	for _, e := range list {
		for _, family := range e.mainFamilies() {
			families[family] = true
		}
	}
	return families
}

// mainFamilies goes by the entry's events, or by its samples if it has none.
func (e *Entry) mainFamilies() []*Family {
	weights := map[*Family]float64{}
	for _, f := range e.Waits {
		if f.Kind == exectrace.Created {
			weights[f.Waker] += float64(f.Count)
		} else {
			weights[f.Waiter] += float64(f.Count)
		}
	}
	for _, f := range e.Wakes {
		weights[f.Waker] += float64(f.Count)
	}
	if delete(weights, nil); len(weights) == 0 {
		weights = e.families
	}
	return notable(weights)
}

// notable returns the keys that weigh a tenth as much as the heaviest, in no order.
func notable[K comparable](weights map[K]float64) (keys []K) {
	var most float64
	for _, weight := range weights {
		most = max(most, weight)
	}
	for key, weight := range weights {
		if 10*weight >= most {
			keys = append(keys, key)
		}
	}
	return keys
}

// Events counts the entry's operations, or the waits and wake-ups among them if only those are known.
func (e *Entry) Events() (events int64) {
	for _, f := range slices.Concat(e.Waits, e.Wakes) {
		events += f.Count
	}
	return max(events, e.Uses.Sent+e.Uses.Received)
}
