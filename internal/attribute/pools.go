package attribute

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	// threadWake is a typical price for waking a thread, and plainSwitch for going to a goroutine that is at hand.
	threadWake  = 5 * time.Microsecond
	plainSwitch = 200 * time.Nanosecond
	// No event costs more than maxPrice. What a pool holds beyond that was caused by something that was not seen.
	maxPrice = 250 * time.Microsecond
	// A line that switched in this many samples, and this share of them all, did so too often for a trace of that time to miss.
	unseenSamples = 8
	unseenShare   = 0.02
)

// addDrives notes how strongly some of the flow's events feed each pool, as events a second.
func (f *Flow) addDrives(s *exectrace.Stats, in time.Duration) {
	add := func(pool goruntime.Pool, driving bool, events float64) {
		if driving {
			f.drives[pool] += events / max(in, time.Millisecond).Seconds()
		}
	}
	count, switches := float64(s.Count), float64(s.Count)
	if f.Kind == exectrace.Syscall {
		switches = float64(s.LostP)
	}
	add(goruntime.Parking, f.Kind <= exectrace.Polled, count)
	add(goruntime.Exiting, f.Kind == exectrace.Created, count)
	add(goruntime.Yielding, f.Kind == exectrace.Yielded, count)
	add(goruntime.Preempting, f.Kind == exectrace.Preempted, count)
	add(goruntime.LeavingSyscall, true, float64(s.LostP))
	add(goruntime.Switching, true, switches)
	add(goruntime.Timers, f.Kind == exectrace.Timer || f.Kind == exectrace.Created && f.Family != nil && f.Family.Callback, count)
	add(goruntime.LockedThreads, 2*float64(s.Pinned) >= switches, float64(s.Pinned))
	// A wake-up is cheap when every P is busy and dear when one is idle.
	searching := max(float64(s.Gap)-float64(plainSwitch)*switches, float64(s.Gap)/10)
	add(goruntime.Idling, true, float64(s.ProcStarts)+searching/float64(threadWake))
}

// sharePools charges the samples in the scheduler whose cause was not recorded.
func (b *Bill) sharePools() {
	seen := b.findUnseen()
	for pool := goruntime.NoPool + 1; pool < goruntime.NumPools; pool++ {
		samples := b.pooled.Where(func(c *Charge) bool { return c.Pool == pool })
		total := samples.Share()
		if total == 0 {
			continue
		}
		parts, left := b.partsOf(pool, total, seen), 1.0
		for _, e := range b.Entries {
			if parts[e] > 0 {
				left -= parts[e]
				b.addSlice(samples, parts[e], e)
			}
		}
		for _, c := range samples {
			if c.Share, c.Evidence = c.Share*left, report.Unattributed; pool == goruntime.Monitoring {
				c.Entry, c.Evidence = b.entry(goruntime.Monitor, nil, nil), report.Measured
			}
			if left > 1e-9 {
				b.add(c)
			}
		}
	}
}

// partsOf returns each entry's part of a pool. They add up to one at the most.
func (b *Bill) partsOf(pool goruntime.Pool, share, seen float64) map[*Entry]float64 {
	parts := map[*Entry]float64{}
	// Where the probe knew the cause of most samples, the rest are not of the kind that it counts.
	if recorded := b.Charges.Where(func(c *Charge) bool { return c.Pool != goruntime.NoPool && c.Evidence == report.Measured }); recorded.Share() < share {
		var rate float64
		for _, f := range b.Flows {
			rate += f.drives[pool]
		}
		if b.Wall > 0 {
			seen = min(seen, rate*maxPrice.Seconds()*b.Wall.Seconds()/(share*b.CPU.Seconds()))
		}
		for _, f := range b.Flows {
			if f.To != nil && f.drives[pool] > 0 {
				parts[f.To] += seen * f.drives[pool] / rate
			}
		}
	}
	// Timers that never fire still have to be kept in order, and that is the doing of the lines that set them.
	if arming := b.Entries.Only(goruntime.TimerArm); pool == goruntime.Timers && len(parts) == 0 && arming.Share() >= share/10 {
		for _, e := range arming {
			parts[e] = e.Charges.Share() / arming.Share()
		}
	}
	return parts
}

// addSlice charges a part of each of a pool's samples to an entry. It merges the slices that are too thin to draw.
func (b *Bill) addSlice(samples Charges, part float64, e *Entry) {
	const finest = 0.0002
	thin := Charge{Class: goruntime.Class{Pool: samples[0].Pool}, Stack: callstack.Stack{{Func: "runtime.schedule"}, {Func: "runtime.mcall"}}}
	add := func(c Charge) {
		c.Category, c.Evidence, c.Op, c.Entry, c.Context, c.Family = report.Scheduler, report.Estimated, e.Op, e, e.Stack, b.family(nil)
		if e.Remote && !e.User.IsZero() {
			c.Context = append(slices.Clip(e.Stack), e.User)
		}
		b.add(&c)
	}
	for _, sample := range samples {
		c := *sample
		if c.Share *= part; c.Share >= finest {
			add(c)
		} else {
			thin.Share += c.Share
		}
	}
	if thin.Share > 0 {
		add(thin)
	}
}

// findUnseen finds what the traces missed, so that its cost does not land on a
// bystander. It returns the part of the switching that they did see.
func (b *Bill) findUnseen() (seen float64) {
	// A trace may put an operation on another line than a profile does, but not in another function.
	traced := map[string]bool{}
	for _, e := range b.Entries {
		traced[e.At().Func] = traced[e.At().Func] || len(e.Waits)+len(e.Wakes) > 0
	}
	var all, unseen float64
	for _, e := range b.Entries.DearestFirst() {
		share := e.Charges.Where(func(c *Charge) bool { return c.Op == goruntime.Go || c.Op.IsChannel() && c.Has(goruntime.Blocking) }).Share()
		if all += share; b.Watched > 0 && !traced[e.At().Func] && share >= unseenShare && share*float64(b.Samples) >= unseenSamples {
			b.Unseen, unseen = append(b.Unseen, e), unseen+share
		}
	}
	return 1 - unseen/max(all, unseenShare)
}

// addTypicalPrices stands in for a profile.
func (b *Bill) addTypicalPrices() {
	for _, trace := range b.Evidence.Traces {
		b.CPU += trace.Busy
	}
	for _, f := range b.Flows {
		if cost := time.Duration(f.Count)*plainSwitch + time.Duration(f.ProcStarts)*threadWake; f.To != nil && f.Kind != exectrace.Syscall {
			b.CPU += cost
			b.add(&Charge{Share: cost.Seconds(), Category: report.Scheduler, Evidence: report.Estimated, Class: goruntime.Class{Op: f.To.Op, Pool: goruntime.Switching}, Family: f.Waiter, Entry: f.To})
		}
	}
}
