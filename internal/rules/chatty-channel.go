package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var chattyChannel = Rule{
	Name: "chatty-channel", Summary: "a hand-off between goroutines for each tiny item", General: true,
	Judge: func(s *Subject, cause *attribute.Cause) *Finding {
		entries := s.own(cause.Entries)
		handOffs := entries.Only(handOffOps...)
		uses, woken := handOffs.Uses(), handOffs.Waits(exectrace.Woken)
		blocking := handOffs.Charges().Where((*attribute.Charge).Blocks).Share()
		items, work := s.itemsThrough(handOffs)
		switch {
		case len(handOffs) == 0, handOffs.Share() < entries.Share()/3, isPaced(handOffs), work > tiny:
			return nil
		case uses.Missed+uses.Closed > 4*(uses.Sent+uses.Received+woken.Count):
			return nil // most of the operations carry nothing
		case woken.Count < often && len(handOffs.Families()) == 1 && blocking < handOffs.Share()/5 && ratio(woken.Count, items) < 1e-4:
			return nil // a goroutine's own queue hands nothing over
		case s.jobsOf(cause).overlapWaits() && 8*s.jobsOf(cause).created >= items:
			return nil
		}
		at := lead(handOffs, handOffOps...)
		if writes := handOffs.Where(func(e *attribute.Entry) bool { _, ok := s.unbufferedWriter(e); return ok }); writes.Share() > handOffs.Share()/10 {
			at = writes[0] // a stream's writer decides how often its reader wakes
		}
		f := s.finding(at.Site, "items cross between goroutines one at a time here, and each carries little work")
		if items > 0 {
			f.measured("%s, with %s of work for each", s.seen(items, "hand-offs"), units.Duration(work))
		}
		if blocking < handOffs.Share()/4 {
			f.WontHelp = []string{"a bigger buffer: these operations rarely block"}
		}
		f.BatchSize = batchSize(work)
		size := units.Count(int64(f.BatchSize))
		f.Remedy = "if the two sides need not overlap, call the function directly; else send about " + size +
			" items at a time in a slice, flushing it before the sender waits for anything, or use github.com/schedtax/schedtax/queue"
		s.adviseCaller(f, at, "hands work to another goroutine", "if items can wait for one another, gather about "+size+" into each call, message or entry",
			"look for an option that batches, or send it fewer, larger requests")
		if strings.HasPrefix(at.Origin.Func, "io.(*pipe)") || strings.HasPrefix(at.Origin.Func, "net.(*pipe)") {
			f.Remedy, f.forCaller = "wrap the pipe's writer in a bufio.Writer, flushed before it waits or closes, and its reader in a bufio.Reader, so that about "+size+" writes cross at once", ""
		}
		if write, ok := s.unbufferedWriter(at); ok {
			f.forCaller = shortName(write) + " hands work to another goroutine on every call: if it carries a stream, not a message for each call, wrap it in a bufio.Writer, flushed before you wait or close"
			// The system calls go with the writes, on whichever goroutine they are made.
			f.plan.RemovePerItem(entries).Remove(saving.Most, s.work(func(c *attribute.Charge) bool { return c.User == at.User && c.Has(goruntime.InKernel) }))
			f.plan.Remove(saving.Perhaps, s.Charges.In(report.Work).With(goruntime.InKernel))
			return f
		}
		s.doubtForNetwork(f, at)
		if s.coalesces(handOffs, blocking) {
			f.Headline = "a goroutine that already takes all that is queued is woken here for nearly every item"
			f.Remedy = "if a short delay is acceptable, let it wait a millisecond after each wake-up, so that more items gather; github.com/schedtax/schedtax/batch does that"
			f.forCaller = "look for an option that sets a flush delay or a batch size, or pass more in each call"
			f.Uncertain, f.BatchSize, f.WontHelp = "the saving is bought with latency, and is lost if senders wait for a reply", 0, []string{"sending slices: the items do not cross one by one"}
			f.plan.Remove(saving.Most, handOffs.Charges().Where((*attribute.Charge).Blocks))
			return f
		}
		f.plan.RemovePerItem(entries.Except(goruntime.TimerArm, goruntime.TimerStop, goruntime.TimerFire))
		if f.forCaller != "" {
			s.planFewerCalls(f, at, entries.Share())
		}
		return f
	},
}

// coalesces reports whether the cost is that of waking a goroutine that takes everything
// at once. It is told by a signal that carries no item, or its source shows it draining.
func (s *Subject) coalesces(handOffs attribute.Entries, blocking float64) bool {
	if doorbell := handOffs.Only(goruntime.TrySelect).Uses(); doorbell.Signals > 0 && 2*doorbell.Signals >= handOffs.Uses().Sent {
		return true
	}
	writes := s.workOf(handOffs).With(goruntime.InKernel).Share() >= blocking/4
	return writes && blocking > handOffs.Share()/2 && slices.ContainsFunc(handOffs, func(e *attribute.Entry) bool {
		return e.Op != goruntime.Send && 3*attribute.Entries{e}.Waits(exectrace.Woken).Count > handOffs.Waits(exectrace.Woken).Count && s.Source.Function(e.At()).TakesAllAtOnce()
	})
}

// itemsThrough returns how many items passed some hand-offs, and the work for each. Both are zero if that is unknown.
func (s *Subject) itemsThrough(handOffs attribute.Entries) (items int64, work time.Duration) {
	for _, e := range handOffs {
		items = max(items, e.Uses.Sent, e.Uses.Received, attribute.Entries{e}.Waits(exectrace.Woken).Count)
	}
	// A trace misses the hand-offs that do not wait, so go by what they cost.
	const plainHandOff = 60 * time.Nanosecond
	plain := handOffs.Charges().Where(func(c *attribute.Charge) bool { return !c.Blocks() }).Share()
	share := s.workOf(handOffs).Share()
	if uses := handOffs.Uses(); uses.Sent+uses.Received == 0 && plain > handOffs.Share()/3 && (items == 0 || s.PerEvent(plain, items) > 40*plainHandOff) {
		return 0, time.Duration(float64(plainHandOff) * share / plain)
	}
	// The goroutines may have other work, in other phases, which their runs after a wake-up leave out.
	if woken := handOffs.Waits(exectrace.Woken); woken.Count >= often && (s.Wall == 0 || share == 0 || woken.Run.Total < s.PerEvent(share, 1)) {
		return items, woken.Run.Total / time.Duration(items)
	}
	return items, s.PerEvent(share, items)
}
