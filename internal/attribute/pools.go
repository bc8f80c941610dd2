package attribute

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	// threadWake is a typical price for waking a thread, and plainSwitch for going to a goroutine that is ready.
	threadWake  = 5 * time.Microsecond
	plainSwitch = 200 * time.Nanosecond
	// No event costs more than maxPrice. What a pool holds beyond that was caused by something that was not seen.
	maxPrice = 250 * time.Microsecond
	// A line is expected to have events if it switched goroutines in at least unseenSamples samples and
	// unseenShare of the CPU. If it has none, it ran when events were not being counted.
	unseenSamples = 8
	unseenShare   = 0.02
)

// schedulerStack stands in for the stacks of a pool that are too small to show.
var schedulerStack = callstack.Stack{{Func: "runtime.schedule"}, {Func: "runtime.mcall"}}

// addPoolRates notes how much some of the flow's events feed each pool. perSecond turns their counts into rates.
func (f *Flow) addPoolRates(s *evidence.Stats, perSecond float64) {
	add := func(pool goruntime.Pool, events float64) { f.poolRates[pool] += events * perSecond }
	count := float64(s.Count)
	switches := count
	switch f.Kind {
	case evidence.Woken, evidence.Timer, evidence.Polled:
		add(goruntime.Parking, count)
	case evidence.Created:
		add(goruntime.Exiting, count)
	case evidence.Yielded:
		add(goruntime.Yielding, count)
	case evidence.Preempted:
		add(goruntime.Preempting, count)
	case evidence.Syscall:
		switches = float64(s.LostP)
		add(goruntime.LeavingSyscall, switches)
	}
	add(goruntime.Switching, switches)
	if f.Kind == evidence.Timer || f.Kind == evidence.Created && f.Family.ByTimer {
		add(goruntime.Timers, count)
	}
	// Pinned counts the switches to a goroutine that is locked to its thread. They matter if they are half or more.
	if 2*float64(s.Pinned) >= switches {
		add(goruntime.LockedThreads, float64(s.Pinned))
	}

	// A wake-up is cheap when every P is busy, and expensive when an idle one must search for work. The gap is
	// the time that a P had no goroutine before it ran this one. What exceeds the price of a plain switch
	// counts as searching, and so does a tenth of the gap at least. That time is then counted in thread wake-ups.
	const leastSearching = 0.1
	gap := float64(s.Gap)
	if gap == 0 {
		gap = float64(plainSwitch) * switches
	}
	searching := max(gap-float64(plainSwitch)*switches, leastSearching*gap)
	add(goruntime.Idling, float64(s.ProcStarts)+searching/float64(threadWake))
}

// sharePools charges the samples in the scheduler whose cause was not recorded.
func (b *Bill) sharePools() {
	seen := b.findUnseen()
	for pool := goruntime.NoPool + 1; pool < goruntime.NumPools; pool++ {
		samples := b.pooled.Where(func(c *Charge) bool { return c.Pool == pool })
		if samples.Share() == 0 {
			continue
		}
		parts := b.partsOf(pool, samples.Share(), seen)
		left := 1.0
		for _, e := range b.Entries {
			if parts[e] > 0 {
				left -= parts[e]
				b.chargeEstimate(samples.scaled(parts[e], schedulerStack), e)
			}
		}
		const roundingError = 1e-9
		if left > roundingError {
			b.chargeRemainder(samples, left)
		}
	}
}

// chargeEstimate adds charges to the bill as an entry's estimated part of a pool.
func (b *Bill) chargeEstimate(charges Charges, e *Entry) {
	context := e.Stack
	if e.OnBehalf && !e.User.IsZero() {
		context = append(slices.Clip(e.Stack), e.User)
	}
	for _, c := range charges {
		c.Evidence = report.Estimated
		c.Op = e.Op
		c.Entry = e
		c.Context = context
		c.Family = b.FamilyOf(evidence.Family{})
		b.add(c)
	}
}

// chargeRemainder adds the part of a pool that no line explains to the bill, as unattributed. The runtime's
// monitor thread (sysmon) works for the whole process, so its samples get an entry with no line.
func (b *Bill) chargeRemainder(samples Charges, part float64) {
	for _, c := range samples {
		c.Share *= part
		c.Evidence = report.Unattributed
		if c.Pool == goruntime.Monitoring {
			c.Entry = b.entryAt(goruntime.Monitor, nil, nil)
			c.Evidence = report.Measured
		}
		b.add(c)
	}
}

// partsOf divides a pool, which holds the given share of CPU, among the entries by their rates of events. seen is the
// part of all goroutine switches that the events cover, so the parts add up to no more than that.
func (b *Bill) partsOf(pool goruntime.Pool, share, seen float64) map[*Entry]float64 {
	parts := map[*Entry]float64{}
	// If the probe recorded the cause of most samples, the counted events are paid for
	// already, so the remaining samples must have some other cause.
	recorded := b.Charges.Where(func(c *Charge) bool { return c.Pool != goruntime.NoPool && c.Evidence == report.Measured })
	if recorded.Share() < share {
		var rate float64
		for _, f := range b.Flows {
			rate += f.poolRates[pool]
		}
		if b.Wall > 0 {
			seen = min(seen, rate*maxPrice.Seconds()/b.Cores(share))
		}
		for _, f := range b.Flows {
			if f.To != nil && f.poolRates[pool] > 0 {
				parts[f.To] += seen * f.poolRates[pool] / rate
			}
		}
	}
	if pool != goruntime.Timers || len(parts) > 0 {
		return parts
	}

	// The runtime must keep timers sorted even if they never fire. That is the doing of
	// the lines that set them, as long as those cost enough to account for it.
	const leastPartOfPool = 0.1
	setters := b.Entries.Only(goruntime.TimerArm)
	if total := setters.Share(); total >= leastPartOfPool*share {
		for _, e := range setters {
			parts[e] = e.Share() / total
		}
	}
	return parts
}

// findUnseen finds the busy lines at which no event was counted, so that their cost does
// not land on a bystander. It returns the part of all switching that was counted.
func (b *Bill) findUnseen() (seen float64) {
	// An event may put an operation on another line than a sample does, but not in another function.
	counted := b.Entries.Where(func(e *Entry) bool { return len(e.Waits)+len(e.Wakes) > 0 }).Functions()
	switches := func(c *Charge) bool { return c.Op == goruntime.Go || c.Op.IsChannel() && c.Has(goruntime.Blocking) }
	var all, unseen float64
	for _, e := range b.Entries.ByCost() {
		share := e.Charges.Where(switches).Share()
		all += share
		isBusy := share >= unseenShare && share*float64(b.Samples) >= unseenSamples
		if b.Watched > 0 && isBusy && !counted[e.At().Func] {
			b.Unseen = append(b.Unseen, e)
			unseen += share
		}
	}
	return 1 - unseen/max(all, unseenShare)
}

// addTypicalPrices makes charges without any CPU samples, by giving each event a typical price.
func (b *Bill) addTypicalPrices() {
	for _, s := range b.Segments.WithSchedule() {
		b.CPU += s.Schedule.Busy
	}
	for _, f := range b.Flows {
		if f.To == nil || f.Kind == evidence.Syscall {
			continue
		}
		cost := time.Duration(f.Count)*plainSwitch + time.Duration(f.ProcStarts)*threadWake
		b.CPU += cost
		b.add(&Charge{
			Share: cost.Seconds(), Category: report.Scheduler, Evidence: report.Estimated,
			Class: goruntime.Class{Op: f.To.Op, Pool: goruntime.Switching}, Family: f.Waiter, Entry: f.To,
		})
	}
}
