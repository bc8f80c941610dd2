package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var chattyChannel = Rule{
	Name: "chatty-channel", Summary: "a hand-off between goroutines for each tiny item", general: true,
	judge: func(s *Subject, cause *attribute.Cause) *Finding {
		entries := s.withoutProtocols(cause.Entries)
		handOffs := entries.Only(handOffOps...)
		if len(handOffs) == 0 || handOffs.Share() < entries.Share()/3 {
			return nil
		}
		items, work := s.itemsThrough(handOffs)
		if work > tiny || !s.carriesItems(cause, handOffs, items) {
			return nil
		}

		at := s.mainHandOff(handOffs)
		f := s.finding(at.Site, "items cross between goroutines one at a time here, and each carries little work")
		if items > 0 {
			f.AddMeasured("%s, with %s of work for each", s.counted(items, "hand-offs"), units.Duration(work))
		}
		if outnumbers*blockingCost(handOffs) < handOffs.Share() {
			f.WontHelp = []string{"a bigger buffer: these operations rarely block"}
		}
		f.BatchSize = batchSize(work)
		size := units.Count(int64(f.BatchSize))
		f.Remedy = "if sender and receiver need not run at once, call the function directly; else send about " + size +
			" items at a time in a slice, flushing it before the sender waits for anything, " +
			"or use github.com/schedtax/schedtax/queue"

		if s.adviseBuffering(f, at, entries) {
			return f
		}
		if isPipe(at) {
			f.Remedy = "wrap the pipe's writer in a bufio.Writer, flushed before it waits or closes, " +
				"and its reader in a bufio.Reader, so that about " + size + " writes cross at once"
		} else {
			s.adviseFewerCalls(f, at, "hands work to another goroutine")
		}
		s.doubtBatching(f, at)
		if !s.countsEvents() && !s.showsSender(at) {
			f.doubt("a CPU profile does not show what wakes this line, which may be a timer and not a sender; " +
				"'schedtax run' or 'schedtax attach' does")
		}
		if s.relaysMessages(handOffs, items) {
			f.doubt("the items arrive from the network one at a time and go out to it again, " +
				"so a batch would make each of them wait")
		}
		if s.takesAllAtOnce(handOffs) {
			adviseGathering(f, handOffs)
			return f
		}
		f.plan.RemovePerItem(entries.Except(goruntime.TimerArm, goruntime.TimerStop, goruntime.TimerFire))
		if f.callerRemedy != "" {
			s.planFewerCalls(f, at, entries.Share())
		}
		return f
	},
}

// showsSender reports whether the samples have a line that may be sending to an entry, or it sends itself.
func (s *Subject) showsSender(at *attribute.Entry) bool {
	// The side that wakes the other costs at least this part of what the side that waits does.
	const leastPart = 0.05
	if at.Op != goruntime.Receive && at.Op != goruntime.Select {
		return true
	}
	senders := s.Entries.Only(handOffOps...).Except(goruntime.Receive).Where(func(e *attribute.Entry) bool {
		return e.At() != at.At()
	})
	// A sender may belong to another channel, so it shows nothing if timers are seen to send more.
	ticks := s.Charges.Where(func(c *attribute.Charge) bool { return c.Stack.Has("time.sendTime") })
	return senders.Share() >= max(leastPart*at.Share(), ticks.Share())
}

// blockingCost returns the part of some entries' cost that is parking and waking goroutines.
func blockingCost(entries attribute.Entries) float64 {
	return entries.Charges().Where((*attribute.Charge).Blocks).Share()
}

// carriesItems reports whether some hand-offs are a stream of items from one goroutine to another.
func (s *Subject) carriesItems(cause *attribute.Cause, handOffs attribute.Entries, items int64) bool {
	// A queue that one goroutine fills and drains itself wakes nobody, apart from a stray wake-up at its start or end.
	const strayWakeUps, strayBlocking = 1e-4, 0.2
	// Goroutines that each pass this few items, and exist to wait side by side, are separate jobs and not a stream.
	const itemsPerJob = 8
	uses := handOffs.Uses()
	woken := handOffs.Waits(evidence.Woken).Count
	mostlyEmpty := uses.Missed+uses.Closed > outnumbers*(uses.Sent+uses.Received+woken)
	ownQueue := woken < often && ratio(woken, items) < strayWakeUps &&
		len(handOffs.Families()) == 1 && blockingCost(handOffs) < strayBlocking*handOffs.Share()
	j := s.jobsOf(cause)
	areWaitingJobs := j.overlapWaits() && items <= itemsPerJob*j.created
	return !isPaced(handOffs) && !mostlyEmpty && !ownQueue && !areWaitingJobs
}

// mainHandOff prefers a write to a library's stream, since the writer decides how often the reader wakes.
func (s *Subject) mainHandOff(handOffs attribute.Entries) *attribute.Entry {
	writes := handOffs.Where(func(e *attribute.Entry) bool {
		_, ok := s.unbufferedWriter(e)
		return ok
	})
	if writes.Share() > fairPart*handOffs.Share() {
		return writes[0]
	}
	return mainEntry(handOffs, handOffOps...)
}

func isPipe(e *attribute.Entry) bool {
	return strings.HasPrefix(e.Origin.Func, "io.(*pipe)") || strings.HasPrefix(e.Origin.Func, "net.(*pipe)")
}

// adviseBuffering completes a finding about writes to a library's io.Writer, and reports whether that is what they are.
func (s *Subject) adviseBuffering(f *Finding, at *attribute.Entry, entries attribute.Entries) bool {
	write, ok := s.unbufferedWriter(at)
	if !ok {
		return false
	}
	f.callerRemedy = shortName(write) + " hands work to another goroutine on every call: if it carries a stream, " +
		"not a message for each call, wrap it in a bufio.Writer, flushed before you wait or close"
	f.plan.RemovePerItem(entries)
	// The system calls go with the writes, on whichever goroutine they are made.
	systemCalls := s.Charges.In(report.Work).With(goruntime.InKernel)
	f.plan.Remove(saving.Most, systemCalls.Where(func(c *attribute.Charge) bool { return c.User == at.User }))
	f.plan.Remove(saving.Perhaps, systemCalls)
	return true
}

// takesAllAtOnce reports whether the cost is that of waking a goroutine that already takes everything
// that is queued. Either it is woken by a signal that carries no item, or its source shows it draining.
func (s *Subject) takesAllAtOnce(handOffs attribute.Entries) bool {
	signals := handOffs.Only(goruntime.TrySelect).Uses().Signals
	if signals > 0 && 2*signals >= handOffs.Uses().Sent {
		return true
	}
	blocking := blockingCost(handOffs)
	writesOut := outnumbers*s.workOf(handOffs).With(goruntime.InKernel).Share() >= blocking
	if !writesOut || blocking <= handOffs.Share()/2 {
		return false
	}
	woken := handOffs.Waits(evidence.Woken).Count
	return slices.ContainsFunc(handOffs, func(e *attribute.Entry) bool {
		return e.Op != goruntime.Send && e.Waited(evidence.Woken).Count > woken/3 &&
			s.Source.Function(e.At()).TakesAllAtOnce()
	})
}

// adviseGathering rewords a finding whose receiver batches already, so that only waking it less often can help.
func adviseGathering(f *Finding, handOffs attribute.Entries) {
	f.Headline = "a goroutine that already takes all that is queued is woken here for nearly every item"
	f.Remedy = "if a short delay is acceptable, let it wait a millisecond after each wake-up, " +
		"so that more items gather; github.com/schedtax/schedtax/batch does that"
	f.callerRemedy = "set the library's flush delay or batch size, if it has one"
	f.Uncertain = "the change makes each item wait longer, and saves nothing if senders wait for a reply"
	f.BatchSize = 0
	f.WontHelp = []string{"sending slices: the items do not cross one by one"}
	f.plan.Remove(saving.Most, handOffs.Charges().Where((*attribute.Charge).Blocks))
}

// itemsThrough returns how many items passed some hand-offs, and the work for each. Either is zero if it is unknown.
func (s *Subject) itemsThrough(handOffs attribute.Entries) (items int64, work time.Duration) {
	// plainHandOff is the cost of a hand-off that does not wait. If they seem to cost
	// many times that, most were not counted, as happens in a trace.
	const plainHandOff = 60 * time.Nanosecond
	const implausible = 40 * plainHandOff
	for _, e := range handOffs {
		items = max(items, e.Uses.Sent, e.Uses.Received, e.Waited(evidence.Woken).Count)
	}
	workShare := s.workOf(handOffs).Share()
	plainShare := handOffs.Share() - blockingCost(handOffs)
	uses := handOffs.Uses()
	undercounted := uses.Sent+uses.Received == 0 && (items == 0 || s.PerEvent(plainShare, items) > implausible)
	if undercounted && plainShare > handOffs.Share()/3 {
		return 0, time.Duration(float64(plainHandOff) * workShare / plainShare)
	}
	// The samples include any other work that these goroutines do in other phases of the program. The running
	// time that follows their wake-ups does not, so it is used if it is smaller or there are no samples.
	woken := handOffs.Waits(evidence.Woken)
	if woken.Count >= often && (s.Wall == 0 || workShare == 0 || woken.Run.Total < s.PerEvent(workShare, 1)) {
		return items, woken.Run.Total / time.Duration(items)
	}
	return items, s.PerEvent(workShare, items)
}
