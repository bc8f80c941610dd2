package bill

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	// threadWake stands for the futex calls round a P's spell of activity,
	// which lie outside what a trace shows.
	threadWake = 5 * time.Microsecond
	// plainSwitch is the gap between two goroutines when the next is at hand.
	plainSwitch = 200 * time.Nanosecond
	// No event costs more than maxPrice. What a pool holds beyond that was caused
	// by something that the traces missed, and stays unattributed.
	maxPrice = 250 * time.Microsecond
	// farWeight is how much the traces far from a window count beside the adjacent ones.
	farWeight = 0.25
)

// drive returns how strongly a flow's events feed a pool, in events or their equivalent.
func drive(pool goruntime.Pool, f *Flow, s *exectrace.Stats) float64 {
	when := func(driving bool, n int64) float64 {
		if !driving {
			return 0
		}
		return float64(n)
	}
	switches := s.Count
	if f.Kind == exectrace.Syscall {
		switches = s.LostP
	}
	switch pool {
	case goruntime.Parking:
		return when(f.Kind == exectrace.Woken || f.Kind == exectrace.Timer || f.Kind == exectrace.Polled, s.Count)
	case goruntime.Exiting:
		return when(f.Kind == exectrace.Created, s.Count)
	case goruntime.Yielding:
		return when(f.Kind == exectrace.Yielded, s.Count)
	case goruntime.Preempting:
		return when(f.Kind == exectrace.Preempted, s.Count)
	case goruntime.LeavingSyscall, goruntime.Monitoring:
		return float64(s.LostP)
	case goruntime.Timers:
		return when(f.Kind == exectrace.Timer || f.Kind == exectrace.Created && f.Family.Callback, s.Count)
	case goruntime.LockedThreads:
		return when(2*f.Pinned >= switches, s.Pinned)
	case goruntime.Idling:
		// A wake-up is cheap when every P is busy and dear when one is idle.
		searching := max(s.Gap-plainSwitch*time.Duration(switches), s.Gap/10)
		return float64(s.ProcStarts) + float64(searching)/float64(threadWake)
	}
	return float64(switches)
}

// chargePools shares out each window's pools by the traces nearest to it, so
// that a program's phases are kept apart.
func (b *Bill) chargePools(windows []*window, starters *starters) {
	for pool := goruntime.NoPool + 1; pool < goruntime.NumPools; pool++ {
		inPool := func(c goruntime.Class) bool { return c.Pool == pool }
		shapes, total := shapesOf(sumShapes(windows, inPool))
		if total == 0 {
			continue
		}
		costs, left := b.shareOut(pool, windows), total
		for i, f := range b.Flows {
			if costs[i] <= 0 || f.To == nil {
				continue
			}
			_, stack, class, starter := blame(f, starters)
			class.Op, class.Pool = f.To.Op, pool
			share := b.shareOf(costs[i])
			f.Share, left = f.Share+share, left-costs[i]
			b.add(&Charge{
				Share: share, Category: report.Scheduler, Evidence: report.Estimated, Class: class,
				Stack: stack, Starter: starter, Goroutine: f.Family.Entry, Entry: f.To, Flow: f, Shapes: shapes,
			})
		}
		if left > 0 {
			b.chargeLeftover(pool, b.shareOf(left), shapes)
		}
	}
}

// chargeLeftover puts timer upkeep that no wake-up explains on the lines that set timers.
func (b *Bill) chargeLeftover(pool goruntime.Pool, share float64, shapes []Shape) {
	leftover := Charge{Share: share, Category: report.Scheduler, Evidence: report.Unattributed, Class: goruntime.Class{Pool: pool}, Shapes: shapes}
	var arming float64
	for _, t := range b.Timers {
		arming += t.ArmShare
	}
	if pool != goruntime.Timers || arming < share/10 {
		b.add(&leftover)
		return
	}
	for _, t := range b.Timers {
		if t.ArmShare > 0 {
			c := leftover
			c.Share, c.Evidence, c.Stack, c.Class = share*t.ArmShare/arming, report.Estimated, t.Stack, goruntime.Locate(t.Stack)
			c.Pool, c.Entry = pool, b.entry(goruntime.TimerArm, t.Stack, c.Class, nil)
			b.add(&c)
		}
	}
}

func shapesOf(samples []sample) (shapes []Shape, total time.Duration) {
	for _, s := range samples {
		total += s.time
	}
	for _, s := range samples {
		shapes = append(shapes, Shape{s.stack, float64(s.time) / float64(total)})
	}
	return shapes, total
}

// shareOut returns each flow's part of a pool.
func (b *Bill) shareOut(pool goruntime.Pool, windows []*window) []time.Duration {
	traces := b.Evidence.Traces
	// rates[t] is how many driving events trace t saw in a second.
	rates := make([]float64, len(traces))
	b.eachDrive(pool, func(_, t int, rate float64) { rates[t] += rate })

	// perRate[t] is the CPU time owed by one event a second in trace t.
	perRate := make([]float64, len(traces))
	for _, w := range windows {
		var cost time.Duration
		for _, s := range w.samples {
			if s.class.Pool == pool {
				cost += s.time
			}
		}
		weights := b.nearness(w)
		var rate float64
		for t, weight := range weights {
			rate += weight * rates[t]
		}
		if rate == 0 {
			continue
		}
		price := float64(cost) * (1 - w.unseen) / rate
		if w.Duration > 0 {
			price = min(price, float64(maxPrice)*w.Duration.Seconds())
		}
		for t, weight := range weights {
			perRate[t] += weight * price
		}
	}
	costs := make([]time.Duration, len(b.Flows))
	b.eachDrive(pool, func(flow, t int, rate float64) { costs[flow] += time.Duration(rate * perRate[t]) })
	return costs
}

func (b *Bill) eachDrive(pool goruntime.Pool, visit func(flow, trace int, rate float64)) {
	for i, f := range b.Flows {
		for t, stats := range f.perTrace {
			if stats != nil {
				visit(i, t, drive(pool, f, stats)/max(b.Evidence.Traces[t].Span, time.Millisecond).Seconds())
			}
		}
	}
}

// nearness weighs the traces for one window; the weights add up to one.
func (b *Bill) nearness(w *window) []float64 {
	traces := b.Evidence.Traces
	weights := make([]float64, len(traces))
	var near []int
	before, after := -1, -1
	middle := (w.Start + w.End) / 2
	for t, trace := range traces {
		switch {
		case trace.Replica != w.Replica:
		case w.End == 0 || trace.End == 0 || trace.Start <= middle && middle <= trace.End || w.Start <= trace.Start && trace.End <= w.End:
			near = append(near, t)
		case trace.End < middle:
			before = t
		case after < 0:
			after = t
		}
	}
	if near == nil {
		near = slices.DeleteFunc([]int{before, after}, func(t int) bool { return t < 0 })
	}
	far := farWeight
	if len(near) == 0 {
		far = 1
	}
	for t := range weights {
		weights[t] = far / float64(len(traces))
	}
	for _, t := range near {
		weights[t] += (1 - far) / float64(len(near))
	}
	return weights
}
