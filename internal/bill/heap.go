package bill

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/profiles"
)

// An Allocation is one stack's share of all the bytes allocated.
type Allocation struct {
	Stack callstack.Stack
	goruntime.Class
	User  callstack.Frame
	Share float64
}

// A TimerSite is a place that makes timers. No trace event names the line that
// armed a timer, but a timer that is left to fire stays in the heap until then.
type TimerSite struct {
	Site
	Via   string
	Stack callstack.Stack
	// Made estimates how many it made, from the heap profile's samples.
	Made int64
	// Live is the most that were in the heap at once, LiveBytes their size, and
	// LiveShare their part of the program's heap.
	Live, LiveBytes int64
	LiveShare       float64
	// ArmShare is the CPU spent arming them, and StopShare that spent stopping
	// timers in the same function.
	ArmShare, StopShare float64
}

// IsContext reports whether the timers are contexts' deadlines.
func (t *TimerSite) IsContext() bool { return strings.HasPrefix(t.Via, "context.") }

// IsStopped reports whether the function that makes the timers stops a fair part of them.
func (t *TimerSite) IsStopped() bool { return t.StopShare > t.ArmShare/20 }

// IsCallback reports whether the timers start a goroutine when they fire.
func (t *TimerSite) IsCallback() bool { return t.IsContext() || t.Via == "time.AfterFunc" }

func (b *Bill) readHeaps(windows []*window) {
	sites := map[Site]*TimerSite{}
	siteOf := func(stack callstack.Stack, class goruntime.Class) *TimerSite {
		site, _ := b.site(goruntime.TimerArm, stack, class.Caller, nil)
		if sites[site] == nil {
			sites[site] = &TimerSite{Site: site, Via: class.Via, Stack: stack[class.Caller-1:]}
			b.Timers = append(b.Timers, sites[site])
		}
		return sites[site]
	}
	for _, heap := range b.Evidence.Heaps {
		b.readHeap(heap.Samples, siteOf)
	}
	timed := sumShapes(windows, func(c goruntime.Class) bool { return c.Op == goruntime.TimerArm || c.Op == goruntime.TimerStop })
	stops := map[string]float64{}
	for _, s := range timed {
		if s.class.Op == goruntime.TimerArm {
			siteOf(s.stack, s.class).ArmShare += b.shareOf(s.time)
		} else {
			stops[frameAt(s.stack, s.class.Caller).Func] += b.shareOf(s.time)
		}
	}
	for _, t := range b.Timers {
		t.StopShare = stops[t.At().Func]
	}
	slices.SortStableFunc(b.Timers, func(x, y *TimerSite) int {
		return cmp.Or(cmp.Compare(y.LiveBytes, x.LiveBytes), cmp.Compare(y.ArmShare-3*y.StopShare, x.ArmShare-3*x.StopShare))
	})
}

func (b *Bill) readHeap(samples []profiles.HeapSample, siteOf func(callstack.Stack, goruntime.Class) *TimerSite) {
	var allocations []Allocation
	var bytes, live int64
	now := map[*TimerSite]*TimerSite{}
	type timerPart struct {
		site *TimerSite
		at   callstack.Frame
		size int64
	}
	made, kept := map[timerPart]int64{}, map[timerPart]int64{}
	for _, s := range samples {
		if slices.ContainsFunc(s.Stack, func(f callstack.Frame) bool { return goruntime.IsCapture(f.Func) }) {
			continue
		}
		class := goruntime.Locate(s.Stack)
		bytes, live = bytes+s.Bytes, live+s.LiveBytes
		allocations = append(allocations, Allocation{s.Stack, class, b.Owners.NearestUser(s.Stack), float64(s.Bytes)})
		if class.Op != goruntime.TimerArm {
			continue
		}
		site := siteOf(s.Stack, class)
		if now[site] == nil {
			now[site] = new(TimerSite)
		}
		now[site].LiveBytes += s.LiveBytes
		// A timer is several objects. Each line that allocates makes one of them.
		part := timerPart{site, s.Stack[0], s.Bytes / max(s.Objects, 1)}
		made[part], kept[part] = made[part]+s.Objects, kept[part]+s.LiveObjects
		now[site].Made, now[site].Live = max(now[site].Made, made[part]), max(now[site].Live, kept[part])
	}
	for site, n := range now {
		site.Made = max(site.Made, n.Made)
		if n.LiveBytes > site.LiveBytes {
			site.Live, site.LiveBytes, site.LiveShare = n.Live, n.LiveBytes, float64(n.LiveBytes)/float64(live)
		}
	}
	if bytes > 0 {
		for i := range allocations {
			allocations[i].Share /= float64(bytes)
		}
		b.Allocations = allocations
	}
}

// armerOf returns the likeliest site to have armed the timers that start the named function.
func (b *Bill) armerOf(callback string) *TimerSite {
	var best *TimerSite
	for _, t := range b.Timers {
		if !t.IsCallback() || t.IsContext() != goruntime.IsDeadline(callback) {
			continue
		}
		// A function literal is named after the function that holds it.
		if strings.HasPrefix(callback, t.At().Func+".func") {
			return t
		}
		best = cmp.Or(best, t)
	}
	return best
}

// At returns the innermost frame outside the runtime, or the zero Frame.
func (a Allocation) At() callstack.Frame { return frameAt(a.Stack, a.Caller) }
