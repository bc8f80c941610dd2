package rules

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// A cause worth a finding has an entry at least this dear.
	seedShare = 0.004
	// Entries beyond this many are too cheap to matter, and would slow the search.
	maxEntries = 500
)

// A ledger is a bill, and what the findings so far have claimed of it.
type ledger struct {
	*bill.Bill
	source   Source
	entries  []*bill.Entry
	links    map[*bill.Entry]*links
	claimed  map[*bill.Entry]bool
	taken    map[*bill.Charge]float64 // the fraction of a charge that a saving counts
	polled   map[string]int64         // network waits, by each package that they pass through
	findings []*Finding

	// traced is the traces' total length, and wall that of the profiles.
	traced, wall time.Duration
}

func newLedger(b *bill.Bill, source Source) *ledger {
	l := &ledger{
		Bill: b, source: source, polled: polledByPackage(b), entries: b.Entries[:min(len(b.Entries), maxEntries)],
		links: map[*bill.Entry]*links{}, claimed: map[*bill.Entry]bool{}, taken: map[*bill.Charge]float64{},
	}
	for _, e := range b.Entries { // a flow can lead to one beyond maxEntries
		l.links[e] = linksOf(e, len(b.Evidence.Traces))
	}
	for _, t := range b.Evidence.Traces {
		l.traced += t.Span
	}
	for _, p := range b.Profiles {
		l.wall += p.Duration
	}
	return l
}

func (l *ledger) hasTraces() bool { return l.traced > 0 }

// left returns the share of a charge that no saving has counted.
func (l *ledger) left(c *bill.Charge) float64 { return c.Share * (1 - l.taken[c]) }

func (l *ledger) sum(charges []*bill.Charge) (share float64) {
	for _, c := range charges {
		share += l.left(c)
	}
	return share
}

// cost returns the uncounted share of some entries.
func (l *ledger) cost(entries ...*bill.Entry) (share float64) {
	for _, e := range entries {
		share += l.sum(e.Charges)
	}
	return share
}

// free yields the unclaimed entries with one of the operations, dearest first.
func (l *ledger) free(ops ...goruntime.Op) iter.Seq[*bill.Entry] {
	return func(yield func(*bill.Entry) bool) {
		for _, e := range l.entries {
			if !l.claimed[e] && (len(ops) == 0 || slices.Contains(ops, e.Op)) && !yield(e) {
				return
			}
		}
	}
}

// costly yields the free entries that are worth starting a search from.
func (l *ledger) costly(ops ...goruntime.Op) iter.Seq[*bill.Entry] {
	return func(yield func(*bill.Entry) bool) {
		for e := range l.free(ops...) {
			if l.cost(e) >= seedShare && !yield(e) {
				return
			}
		}
	}
}

// seeds is costly less the network's plumbing. It is for the rules whose
// pattern an ordinary client or server shows too.
func (l *ledger) seeds(ops ...goruntime.Op) iter.Seq[*bill.Entry] {
	return func(yield func(*bill.Entry) bool) {
		for e := range l.costly(ops...) {
			if !l.isNetworkPlumbing(e) && !yield(e) {
				return
			}
		}
	}
}

// charges returns the bill's charges of a category that match.
func (l *ledger) charges(category report.Category, match func(*bill.Charge) bool) (found []*bill.Charge) {
	for _, c := range l.Charges {
		if c.Category == category && (match == nil || match(c)) {
			found = append(found, c)
		}
	}
	return found
}

// work returns the program's own work that matches.
func (l *ledger) work(match func(*bill.Charge) bool) []*bill.Charge {
	return l.charges(report.Work, match)
}

// seen words a count of events, with the time in which the traces saw them.
func (l *ledger) seen(count int64, what string) string {
	return fmt.Sprintf("%s %s in %s of tracing", units.Count(count), what, units.Duration(l.traced))
}

// perEvent returns how much of a share of CPU falls to each of count traced
// events, or zero if that cannot be told.
func (l *ledger) perEvent(share float64, count int64) time.Duration {
	if count == 0 || l.wall == 0 {
		return 0
	}
	return time.Duration(share * float64(l.CPU) * l.traced.Seconds() / l.wall.Seconds() / float64(count))
}

// shareOfEvents is the inverse of perEvent.
func (l *ledger) shareOfEvents(count int64, price time.Duration) float64 {
	if whole := l.perEvent(1, count); whole > 0 {
		return float64(price) / float64(whole)
	}
	return 0
}

// census sums a family's counts over the traces.
func (l *ledger) census(family *exectrace.Family) (total exectrace.Census) {
	for _, t := range l.Evidence.Traces {
		if c := t.Families[family]; c != nil {
			total.Created += c.Created
			total.Exited += c.Exited
			total.Run += c.Run
			total.Life.Merge(&c.Life)
		}
	}
	return total
}

// threadSwitches returns how often, during the profiles, a thread went to sleep
// and how often the OS pushed one aside. Both are zero without an agent.
func (l *ledger) threadSwitches() (voluntary, involuntary int64) {
	for _, p := range l.Profiles {
		if p.Before != nil && p.After != nil {
			voluntary += p.After.Voluntary - p.Before.Voluntary
			involuntary += p.After.Involuntary - p.Before.Involuntary
		}
	}
	return voluntary, involuntary
}
