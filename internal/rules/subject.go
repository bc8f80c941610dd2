package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/source"
	"github.com/schedtax/schedtax/internal/units"
)

// The thresholds that the rules share.
const (
	// brief is how soon a goroutine that found nothing to do waits again, even with cold caches.
	brief = 10 * time.Microsecond
	// tiny is the most work in an item or a job that is not worth a switch of its own.
	tiny = 50 * time.Microsecond
	// batchWork is the work in a batch whose hand-off costs a few per cent, even when it wakes a thread.
	batchWork = 150 * time.Microsecond
	// mostly is the part of some events that must share a trait for it to count.
	mostly = 0.7
	// often is the fewest events that make a pattern.
	often = 100
)

// A Subject is what the rules look at: a program's bill, and its source as far as that is at hand.
type Subject struct {
	*attribute.Bill
	Source *source.Finder
}

// handOffOps pass items or signals between goroutines. A finding points at the first of them that matters.
var handOffOps = []goruntime.Op{
	goruntime.Send, goruntime.Select, goruntime.TrySelect, goruntime.Receive, goruntime.Close, goruntime.CondSignal, goruntime.CondWait,
}

func ratio[T int64 | float64](part, whole T) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// seen words a count of events, with the time in which they were counted.
func (s *Subject) seen(count int64, what string) string {
	if len(s.Evidence.Recordings) > 0 && s.Evidence.Recordings[0].Watched > 0 { // breakpoints slow the fastest events
		return fmt.Sprintf("roughly %s %s a second or more, going by short windows", units.Number(float64(count)/s.Watched.Seconds()), what)
	}
	if len(s.Evidence.Recordings) > 0 {
		return fmt.Sprintf("about %s %s in %s", units.Number(float64(count)), what, units.Duration(s.Watched))
	}
	return fmt.Sprintf("%s %s in %s of tracing", units.Count(count), what, units.Duration(s.Watched))
}

// work returns the program's own work that matches.
func (s *Subject) work(match func(*attribute.Charge) bool) attribute.Charges {
	return s.Charges.In(report.Work).Where(match)
}

// workOf returns the work of the goroutines that pass some entries.
func (s *Subject) workOf(entries attribute.Entries) attribute.Charges {
	families := entries.Families()
	return s.work(func(c *attribute.Charge) bool { return families[c.Family] })
}

// beside returns the entries, of any cause, that stand in the same function as one of the given ones.
func (s *Subject) beside(entries attribute.Entries, ops ...goruntime.Op) attribute.Entries {
	return s.Entries.Only(ops...).Where(func(e *attribute.Entry) bool { return entries.InFunction(e.At().Func) })
}

// monitor returns the cost of the runtime's monitor thread, which sleeps only while the whole process does.
func (s *Subject) monitor() attribute.Charges { return s.Entries.Only(goruntime.Monitor).Charges() }

// lead picks the entry that a finding points at. Both ends of a channel cost about the same, so
// among the lines that matter it goes by a fixed order, and gives the same line on every run.
func lead(entries attribute.Entries, prefer ...goruntime.Op) *attribute.Entry {
	byLine, shares := map[callstack.Frame]float64{}, map[*attribute.Entry]float64{}
	var dearest float64
	for _, e := range entries {
		shares[e] = e.Charges.Share()
		if byLine[e.User] += shares[e]; !e.User.IsZero() {
			dearest = max(dearest, byLine[e.User])
		}
	}
	flaws := func(e *attribute.Entry) (list []int) {
		preference := slices.Index(prefer, e.Op)
		for _, flaw := range []bool{e.User.IsZero(), byLine[e.User] < dearest/4 || shares[e] < byLine[e.User]/10, preference < 0, e.Remote} {
			list = append(list, map[bool]int{true: 1}[flaw])
		}
		return append(list, preference)
	}
	return slices.MinFunc(entries, func(a, b *attribute.Entry) int {
		return cmp.Or(slices.Compare(flaws(a), flaws(b)), strings.Compare(a.User.File, b.User.File), a.User.Line-b.User.Line, cmp.Compare(shares[b], shares[a]))
	})
}

// isTick reports whether a timer ended a wait, itself or through a deadline.
func isTick(f *attribute.Flow) bool {
	return f.Kind == exectrace.Timer || f.Kind == exectrace.Woken && f.Waker != nil && f.Waker.Start != nil && f.Waker.Start.Op == goruntime.TimerFire
}

// isPaced reports whether timers, not other goroutines, drive most of what happens at some entries.
func isPaced(entries attribute.Entries) bool {
	return 2*entries.Flows(isTick).Count > max(entries.Waits(exectrace.Woken, exectrace.Timer, exectrace.Polled).Count, entries.Uses().Sent)
}

// batchSize returns a round number of items that make a batch worth its hand-off.
func batchSize(workPerItem time.Duration) int {
	if workPerItem <= 0 {
		return 100
	}
	sizes := []int{10, 20, 50, 100, 200, 500, 1000}
	i, _ := slices.BinarySearch(sizes, int(batchWork/workPerItem))
	return sizes[min(i, len(sizes)-1)]
}

// A loop is a for statement, and the frame of a sample that is inside it.
type loop struct {
	*source.Loop
	frame callstack.Frame
}

// loopAround returns the innermost loop among a stack's first few callers, if their source shows one.
func (s *Subject) loopAround(stack callstack.Stack) (l loop, sourceKnown bool) {
	const maxCalls = 4
	stack = stack[goruntime.Locate(stack).Caller:]
	for i, frame := range stack[:min(len(stack), maxCalls)] {
		fn := s.Source.Function(frame)
		if fn == nil {
			return loop{}, i > 0
		}
		if found := fn.LoopAt(frame.Line); found != nil {
			return loop{found, frame}, true
		}
	}
	return loop{}, len(stack) > 0
}

// fullStack returns a stack of an entry that has all its callers, which a recorded site lacks.
func fullStack(e *attribute.Entry) callstack.Stack {
	if c := e.Charges.Where(func(c *attribute.Charge) bool { return c.At() == e.At() }).Dearest(); c != nil {
		return c.Stack
	}
	return e.Stack
}

// loopWork returns the work of the loop round an operation: all that is sampled
// inside it if the source is known, and else the work of the operation's function.
func (s *Subject) loopWork(e *attribute.Entry, l loop) attribute.Charges {
	if l.Loop == nil {
		return s.work(func(c *attribute.Charge) bool { return c.At().Func == e.At().Func })
	}
	last := l.Line + strings.Count(l.Text, "\n")
	return s.work(func(c *attribute.Charge) bool {
		return slices.ContainsFunc(c.Stack, func(f callstack.Frame) bool { return f.File == l.frame.File && l.Line <= f.Line && f.Line <= last })
	})
}

// onlyWaits reports whether the loop round an operation is there to wait. It also
// returns the part of the loop's work that is its looking, and whether the source agrees.
func (s *Subject) onlyWaits(e *attribute.Entry) (waits bool, looking attribute.Charges, sure bool) {
	stack := fullStack(e)
	l, known := s.loopAround(stack)
	// What the loop calls when it does find something is real work.
	looking = s.loopWork(e, l).Without(goruntime.InKernel).Where(func(c *attribute.Charge) bool {
		return c.Has(goruntime.OnAtomic|goruntime.Uncontended|goruntime.OnClock) || slices.ContainsFunc(stack, func(f callstack.Frame) bool { return f.Func == c.At().Func })
	})
	switch cost := e.Charges.Share(); {
	case l.Loop != nil:
		return !l.Advances() && l.CanIdle(l.frame.Line) && (l.frame == e.At() || looking.Share() < 10*cost), looking, true
	case known:
		return false, looking, true
	default:
		return looking.Share() < cost/2, looking, false
	}
}

// findsNothing reports whether a channel operation runs over and over with no item to show for it.
func (s *Subject) findsNothing(cause *attribute.Cause, e *attribute.Entry) bool {
	if u := e.Uses; u.Sent+u.Received+u.Closed+u.Missed > 0 {
		return u.Missed+u.Closed > 4*(u.Sent+u.Received)
	}
	// A hand-off costs both of its ends about the same. With no counts, any send could be the other end.
	const lopsided = 8
	otherEnds := s.Entries.Where(func(other *attribute.Entry) bool {
		return other != e && other.Op.IsChannel() && (slices.Contains(cause.Entries, other) || other.Op == goruntime.Send && other.Events() == 0)
	})
	blocking := e.Charges.Where((*attribute.Charge).Blocks).Share()
	return e.Charges.Share()-blocking > lopsided*(blocking+otherEnds.Share())
}
