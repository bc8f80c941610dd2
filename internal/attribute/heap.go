package attribute

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/profiles"
)

// An Allocation is one stack's share of all the bytes allocated. Its User is zero unless it is on that stack.
type Allocation struct {
	Site
	Share float64
}

// A TimerSite is a place that makes timers. A timer that is left to fire stays
// in the heap until then, which shows a leak before it costs any CPU. Without
// the probe, it is also the only sign of the line that set a timer.
type TimerSite struct {
	Site
	Via   string
	Stack callstack.Stack
	// Made estimates how many it made. Live is the most that were in the heap at
	// once, LiveBytes their size, and LiveShare their part of the heap.
	Made, Live, LiveBytes int64
	LiveShare             float64
}

func (b *Bill) readHeaps() {
	sites := map[Site]*TimerSite{}
	for _, heap := range b.Evidence.Heaps {
		b.readHeap(heap.Samples, sites)
	}
	slices.SortStableFunc(b.Timers, func(x, y *TimerSite) int {
		return cmp.Or(cmp.Compare(y.LiveBytes, x.LiveBytes), cmp.Compare(y.Made, x.Made))
	})
}

func (b *Bill) readHeap(samples []profiles.HeapSample, sites map[Site]*TimerSite) {
	// A timer is several objects. Each line that allocates makes one of them.
	type part struct {
		site *TimerSite
		at   callstack.Frame
		size int64
	}
	var allocations []Allocation
	var bytes, live int64
	now, made, kept := map[*TimerSite]TimerSite{}, map[part]int64{}, map[part]int64{}
	for _, s := range samples {
		if slices.ContainsFunc(s.Stack, func(f callstack.Frame) bool { return goruntime.IsCapture(f.Func) }) {
			continue
		}
		class := goruntime.Locate(s.Stack)
		site := Site{User: b.Owners.NearestUser(s.Stack), Op: class.Op}
		if at := frameAt(s.Stack, class.Caller); at != site.User {
			site.Origin = at
		}
		bytes, live, allocations = bytes+s.Bytes, live+s.LiveBytes, append(allocations, Allocation{site, float64(s.Bytes)})
		if class.Op != goruntime.TimerArm {
			continue
		}
		if sites[site] == nil {
			sites[site] = &TimerSite{Site: site, Via: class.Via, Stack: s.Stack}
			b.Timers = append(b.Timers, sites[site])
		}
		p, n := part{sites[site], s.Stack[0], s.Bytes / max(s.Objects, 1)}, now[sites[site]]
		made[p], kept[p] = made[p]+s.Objects, kept[p]+s.LiveObjects
		now[p.site] = TimerSite{Made: max(n.Made, made[p]), Live: max(n.Live, kept[p]), LiveBytes: n.LiveBytes + s.LiveBytes}
	}
	for site, n := range now {
		if site.Made = max(site.Made, n.Made); n.LiveBytes > site.LiveBytes {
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

// armerOf returns the likeliest stack to have set the timers that start the named function.
func (b *Bill) armerOf(callback string) (stack callstack.Stack) {
	for _, t := range slices.Backward(b.Timers) {
		if isContext := strings.HasPrefix(t.Via, "context."); isContext != goruntime.IsDeadline(callback) || !isContext && t.Via != "time.AfterFunc" {
			continue
		}
		// A function literal is named after the function that holds it.
		if stack = t.Stack; strings.HasPrefix(callback, t.At().Func+".func") {
			break
		}
	}
	return stack
}

// TimersAt returns what the heap profiles say of the timers that an entry sets, or nil.
func (b *Bill) TimersAt(e *Entry) *TimerSite {
	for _, t := range b.Timers {
		if t.At() == e.At() && (t.User == e.User || e.Remote) {
			return t
		}
	}
	return nil
}
