package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
)

// A group is the entries of one cause, such as both ends of a channel.
type group []*bill.Entry

// links is what ties an entry to others.
type links struct {
	// events counts the waits and wake-ups at the entry, in all and in each trace.
	events   int64
	perTrace []int64
	// families and partners count them by who was here, and by who was at the other end.
	families map[*exectrace.Family]int64
	partners map[*bill.Entry]int64
	// goroutines holds the functions of the goroutines that were here.
	goroutines map[string]bool
}

func linksOf(e *bill.Entry, traces int) *links {
	k := &links{
		perTrace: make([]int64, traces), families: map[*exectrace.Family]int64{},
		partners: map[*bill.Entry]int64{}, goroutines: map[string]bool{},
	}
	note := func(f *bill.Flow, family *exectrace.Family, partner *bill.Entry) {
		k.events += f.Count
		k.partners[partner] += f.Count
		for t := range k.perTrace {
			k.perTrace[t] += f.CountIn(t)
		}
		if family != nil {
			k.families[family] += f.Count
			k.goroutines[family.Entry] = true
		}
	}
	for _, f := range e.Waits {
		if f.Kind == exectrace.Created {
			note(f, f.ByFamily, nil)
		} else {
			note(f, f.Family, f.From)
		}
	}
	for _, f := range e.Wakes {
		note(f, f.ByFamily, f.To)
	}
	for _, c := range e.Charges {
		if c.Flow == nil {
			k.goroutines[c.Goroutine] = true
		}
	}
	return k
}

// A tie says whether an entry belongs with one that is already in a group.
type tie func(member, other *bill.Entry) bool

// grow adds every free entry that is tied to the group, until none is left.
func (l *ledger) grow(g group, tied tie) group {
	for i := 0; i < len(g); i++ {
		for other := range l.free() {
			if !slices.Contains(g, other) && tied(g[i], other) {
				g = append(g, other)
			}
		}
	}
	return g
}

// with adds the free entries that match.
func (l *ledger) with(g group, match func(*bill.Entry) bool) group {
	for other := range l.free() {
		if !slices.Contains(g, other) && match(other) {
			g = append(g, other)
		}
	}
	return g
}

// wakeEachOther reports whether the wake-ups between two entries matter to either.
func (l *ledger) wakeEachOther(a, b *bill.Entry) bool {
	between := l.links[a].partners[b]
	return between > 0 && 10*between >= min(l.links[a].events, l.links[b].events)
}

// inStep reports whether the same goroutines pass both entries, at the same
// time and about as often, as the stages of a pipeline do.
func (l *ledger) inStep(a, b *bill.Entry) bool {
	x, y := l.links[a], l.links[b]
	if x.events == 0 || y.events == 0 {
		// An operation that never blocks is in no trace. Main may have many phases.
		for name := range x.goroutines {
			if y.goroutines[name] && name != goruntime.MainEntry {
				return true
			}
		}
		return false
	}
	var together int64
	for t := range x.perTrace {
		together += min(x.perTrace[t], y.perTrace[t])
	}
	for family, n := range x.families {
		if m := y.families[family]; m > 0 && max(n, m) <= 20*min(n, m) && 2*together >= min(x.events, y.events) {
			return true
		}
	}
	return false
}

// sameFunction reports whether two operations stand in one function, for one caller.
func sameFunction(a, b *bill.Entry) bool {
	return a.At().Func == b.At().Func && a.User.Func == b.User.Func
}

func sameLine(a, b *bill.Entry) bool { return !a.User.IsZero() && a.User == b.User }

func (g group) charges() (charges []*bill.Charge) {
	for _, e := range g {
		charges = append(charges, e.Charges...)
	}
	return charges
}

func (g group) only(ops ...goruntime.Op) group {
	return slices.DeleteFunc(slices.Clone(g), func(e *bill.Entry) bool { return !slices.Contains(ops, e.Op) })
}

func (g group) except(ops ...goruntime.Op) group {
	return slices.DeleteFunc(slices.Clone(g), func(e *bill.Entry) bool { return slices.Contains(ops, e.Op) })
}

// waits sums the group's flows of some kinds.
func (g group) waits(kinds ...exectrace.Kind) *exectrace.Stats {
	sum := new(exectrace.Stats)
	for _, e := range g {
		for _, f := range e.Waits {
			if len(kinds) == 0 || slices.Contains(kinds, f.Kind) {
				sum.Add(&f.Stats)
			}
		}
	}
	return sum
}

// inFunction reports whether one of the group's operations stands in the named function.
func (g group) inFunction(name string) bool {
	return name != "" && slices.ContainsFunc(g, func(e *bill.Entry) bool { return e.At().Func == name })
}

// runs reports whether goroutines that run the named function pass the group's entries.
func (l *ledger) runs(g group, goroutine string) bool {
	return slices.ContainsFunc(g, func(e *bill.Entry) bool { return l.links[e].goroutines[goroutine] })
}

// lead picks the entry whose line a finding points at. Both ends of a channel
// cost about the same, so among the lines that matter it goes by a fixed
// order, not by cost, and gives the same line on every run.
func (l *ledger) lead(g group, prefer ...goruntime.Op) *bill.Entry {
	byLine := map[bill.Site]float64{}
	var dearest float64
	line := func(e *bill.Entry) bill.Site { return bill.Site{User: e.User} }
	for _, e := range g {
		byLine[line(e)] += e.Share()
		if !e.User.IsZero() {
			dearest = max(dearest, byLine[line(e)])
		}
	}
	rank := func(e *bill.Entry) []int {
		preference := slices.Index(prefer, e.Op)
		return []int{
			oneIf(e.User.IsZero()), oneIf(byLine[line(e)] < dearest/5 || e.Share() < byLine[line(e)]/10),
			oneIf(preference < 0), oneIf(e.Started), preference,
		}
	}
	return slices.MinFunc(g, func(a, b *bill.Entry) int {
		return cmp.Or(slices.Compare(rank(a), rank(b)), strings.Compare(a.User.File, b.User.File),
			a.User.Line-b.User.Line, cmp.Compare(b.Share(), a.Share()))
	})
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func filter(charges []*bill.Charge, match func(*bill.Charge) bool) (matching, rest []*bill.Charge) {
	for _, c := range charges {
		if match(c) {
			matching = append(matching, c)
		} else {
			rest = append(rest, c)
		}
	}
	return matching, rest
}

// blocks reports whether a charge comes of parking or readying a goroutine.
func blocks(c *bill.Charge) bool {
	return c.Flow != nil || c.Has(goruntime.Blocking|goruntime.WakingThread)
}

func hasDetail(flags goruntime.Detail) func(*bill.Charge) bool {
	return func(c *bill.Charge) bool { return c.Has(flags) }
}

func ratio(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }
