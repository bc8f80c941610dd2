package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// The thresholds that the rules share.
const (
	// brief is how soon a goroutine that found nothing to do waits again, even with cold caches.
	brief = 10 * time.Microsecond
	// tiny is the running time up to which an item or a job is too small to be worth a switch of goroutines.
	tiny = 50 * time.Microsecond
	// batchWork is how much work a recommended batch holds. Handing that over costs only a
	// few per cent of it, even when the hand-off wakes a thread.
	batchWork = 150 * time.Microsecond
	// often is the fewest events that make a pattern.
	often = 100

	// mostly is the part of some events that must share a trait for it to count.
	mostly = 0.7
	// fairPart is the least part of a cause's cost or events that says something about the whole cause.
	fairPart = 0.1
	// noticeablePart is the least part that shows that something happens at all, and is not a stray sample.
	noticeablePart = 0.02
	// outnumbers is the factor by which one count must exceed another for the other to be negligible.
	outnumbers = 4
)

// A Subject is what the rules look at: a program's bill, and what is known of its build and its machine.
type Subject struct {
	*attribute.Bill
	Program capture.Program
}

// handOffOps pass items or signals between goroutines. A finding points at the first of them that matters.
var handOffOps = []goruntime.Op{
	goruntime.Send, goruntime.Select, goruntime.TrySelect, goruntime.Receive,
	goruntime.Close, goruntime.CondSignal, goruntime.CondWait,
}

// ratio divides, and gives zero if the whole is zero.
func ratio[T int64 | float64 | time.Duration](part, whole T) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// countsEvents reports whether any events were counted. A CPU profile alone counts none.
func (s *Subject) countsEvents() bool { return s.Watched > 0 }

// counted writes a count of events, with the time in which they were counted.
func (s *Subject) counted(count int64, what string) string {
	switch s.Counting {
	case evidence.InGlimpses:
		rate := units.Number(float64(count) / s.Watched.Seconds())
		return fmt.Sprintf("roughly %s %s a second or more, as seen in short windows", rate, what)
	case evidence.AtRandom:
		return fmt.Sprintf("about %s %s in %s", units.Number(float64(count)), what, units.Duration(s.Watched))
	}
	return fmt.Sprintf("%s %s in %s of tracing", units.Count(count), what, units.Duration(s.Watched))
}

// shareOfEvents returns the share of CPU that count events take, if each takes some time.
func (s *Subject) shareOfEvents(each time.Duration, count int64) float64 {
	return float64(each) / float64(max(s.PerEvent(1, count), 1))
}

// work returns the charges that match and are neither the scheduler's nor the collector's.
func (s *Subject) work(match func(*attribute.Charge) bool) attribute.Charges {
	return s.Charges.Where(func(c *attribute.Charge) bool { return c.Category == report.Work && match(c) })
}

// workOf returns all the work of the goroutines that perform the operations of some entries.
func (s *Subject) workOf(entries attribute.Entries) attribute.Charges {
	families := entries.Families()
	return s.work(func(c *attribute.Charge) bool { return families[c.Family] })
}

// collector returns all of the garbage collector's time.
func (s *Subject) collector() attribute.Charges { return s.Charges.In(report.GC) }

// monitor returns the cost of the runtime's monitor thread, which sleeps only while the whole process does.
func (s *Subject) monitor() attribute.Charges { return s.Entries.Only(goruntime.Monitor).Charges() }

// inSameFunctions returns the entries with one of the operations, of any
// cause, that share a function with the given ones.
func (s *Subject) inSameFunctions(entries attribute.Entries, ops ...goruntime.Op) attribute.Entries {
	functions := entries.Functions()
	return s.Entries.Where(func(e *attribute.Entry) bool { return functions[e.At().Func] && slices.Contains(ops, e.Op) })
}

// mainEntry picks the entry that a finding points at. Both ends of a channel cost about the same, so among
// the lines that matter it goes by the order of the preferred operations, and gives the same line on every run.
func mainEntry(entries attribute.Entries, prefer ...goruntime.Op) *attribute.Entry {
	// A line matters if it costs this part of what the most expensive line does.
	const leastOfLargest = 0.25
	shares := map[*attribute.Entry]float64{}
	lineShares := map[callstack.Frame]float64{}
	var largest float64
	for _, e := range entries {
		shares[e] = e.Share()
		lineShares[e.User] += shares[e]
		if !e.User.IsZero() {
			largest = max(largest, lineShares[e.User])
		}
	}
	// The comparisons below are in order of importance. The last ones only break ties.
	isMinor := func(e *attribute.Entry) bool {
		return lineShares[e.User] < leastOfLargest*largest || shares[e] < fairPart*lineShares[e.User]
	}
	return slices.MinFunc(entries, func(a, b *attribute.Entry) int {
		return cmp.Or(
			falseFirst(a.User.IsZero(), b.User.IsZero()),
			falseFirst(isMinor(a), isMinor(b)),
			falseFirst(!slices.Contains(prefer, a.Op), !slices.Contains(prefer, b.Op)),
			falseFirst(a.OnBehalf, b.OnBehalf),
			cmp.Compare(slices.Index(prefer, a.Op), slices.Index(prefer, b.Op)),
			strings.Compare(a.User.File, b.User.File),
			cmp.Compare(a.User.Line, b.User.Line),
			cmp.Compare(shares[b], shares[a]),
		)
	})
}

// falseFirst compares two booleans for sorting, so that false comes before true.
func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// siteOf returns the site of a charge that has no entry.
func siteOf(c *attribute.Charge) attribute.Site {
	if c.At() == c.User {
		return attribute.Site{User: c.User}
	}
	return attribute.Site{User: c.User, Origin: c.At()}
}

// addCallers lists the user's functions that lead to a stack's innermost
// line of the user's. The fix often belongs in one of those callers.
func (s *Subject) addCallers(f *Finding, stack callstack.Stack) {
	const maxCallers = 4
	for _, frame := range stack {
		if s.Owners.Of(frame).User && len(f.Others) < maxCallers {
			f.AddOther(frame, "calls it")
		}
	}
}

// isTick reports whether a timer ended a wait, itself or through a context's deadline.
func isTick(f *attribute.Flow) bool {
	byDeadline := f.Kind == evidence.Woken && f.Waker != nil && f.Waker.Start != nil &&
		f.Waker.Start.Op == goruntime.TimerFire
	return f.Kind == evidence.Timer || byDeadline
}

// isPaced reports whether timers, not other goroutines, drive most of what happens at some entries.
func isPaced(entries attribute.Entries) bool {
	wakeUps := entries.Waits(evidence.Woken, evidence.Timer, evidence.Polled).Count
	return 2*entries.Flows(isTick).Count > max(wakeUps, entries.Uses().Sent)
}

// batchSize returns a round number of items that make a batch worth its hand-off.
func batchSize(workPerItem time.Duration) int {
	const sizeIfWorkUnknown = 100
	if workPerItem <= 0 {
		return sizeIfWorkUnknown
	}
	sizes := []int{10, 20, 50, 100, 200, 500, 1000}
	i, _ := slices.BinarySearch(sizes, int(batchWork/workPerItem))
	return sizes[min(i, len(sizes)-1)]
}
