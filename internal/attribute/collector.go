package attribute

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// An Allocator is a line that allocates. If a library allocates for the user's line, Origin is the library's line.
type Allocator struct {
	Site
	// Stack is the stack that allocates the most, followed by the frames that it works for.
	Stack callstack.Stack
	// Share is its part of all the bytes that were allocated. With no heap
	// profile, its part of the CPU that was spent on allocating stands in.
	Share float64
	// Objects and Bytes are what it allocated. LiveObjects and LiveBytes are
	// what it kept alive when the heap was largest.
	// All four are zero with no heap profile.
	Objects, Bytes         int64
	LiveObjects, LiveBytes int64

	// largestPart is the weight of Stack, which a heavier stack replaces.
	largestPart float64
}

// findAllocators lists the lines that allocate, by the heap profiles if they show anything, and else by the samples.
func (b *Bill) findAllocators() {
	byPlace := map[Site]*Allocator{}
	add := func(stack, behalf callstack.Stack, weight float64) *Allocator {
		stack = slices.Concat(stack, behalf)
		site := Site{User: b.Owners.NearestUser(stack), Origin: stack.At(goruntime.Locate(stack).Caller)}
		if site.Origin == site.User {
			site.Origin = callstack.Frame{}
		}
		a := byPlace[site]
		if a == nil {
			a = &Allocator{Site: site}
			byPlace[site] = a
			b.Allocators = append(b.Allocators, a)
		}
		a.Share += weight
		if a.Stack == nil || weight > a.largestPart {
			a.Stack = stack
			a.largestPart = weight
		}
		return a
	}

	var total float64
	for _, allocation := range b.sumHeaps() {
		var behalf callstack.Stack
		if b.userOf(allocation.Site).IsZero() {
			behalf = b.behalfOfStack(allocation.Site)
		}
		a := add(allocation.Site.Stack, behalf, float64(allocation.Bytes))
		a.Objects += allocation.Objects
		a.Bytes += allocation.Bytes
		a.LiveObjects += allocation.LiveObjects
		a.LiveBytes += allocation.LiveBytes
		total += float64(allocation.Bytes)
	}
	if total == 0 {
		for _, c := range b.Charges.OfOverhead(report.Allocation) {
			add(c.Stack, c.Context, c.Share)
			total += c.Share
		}
	}
	for _, a := range b.Allocators {
		a.Share /= cmp.Or(total, 1)
	}
	slices.SortStableFunc(b.Allocators, func(x, y *Allocator) int { return cmp.Compare(y.Share, x.Share) })
}

// sumHeaps adds up the program's allocations. What is live comes from the largest heap.
func (b *Bill) sumHeaps() []evidence.Allocation {
	var sums evidence.Table[*evidence.Site, evidence.Allocation]
	var largest []evidence.Allocation
	var mostBytes int64
	for _, s := range b.Segments {
		if s.Heap == nil {
			continue
		}
		var liveBytes int64
		for _, a := range s.Heap.Allocations {
			sum := sums.Row(a.Site, evidence.Allocation{Site: a.Site})
			sum.Objects += a.Objects
			sum.Bytes += a.Bytes
			liveBytes += a.LiveBytes
		}
		if liveBytes >= mostBytes {
			largest = s.Heap.Allocations
			mostBytes = liveBytes
		}
	}
	for _, a := range largest {
		sum := sums.Row(a.Site, a)
		sum.LiveObjects = a.LiveObjects
		sum.LiveBytes = a.LiveBytes
	}
	return slices.DeleteFunc(sums.Rows, func(a evidence.Allocation) bool { return a.Site == nil || a.Site.Class.Capture })
}

// collectorStack stands in for the collector's stacks that are too small to show.
var collectorStack = callstack.Stack{{Func: "runtime.gcBgMarkWorker"}}

// shareCollector charges the collector's background work to the lines that allocate. A cycle
// starts each time that a set number of bytes has been allocated, so each line pays by its bytes.
func (b *Bill) shareCollector() {
	// Smaller allocators would only add rows that nobody reads.
	const leastShare = 0.005
	// A collection that a line forces is that line's doing, and so is the stopping of threads for it.
	background := b.Charges.In(report.GC).Where(func(c *Charge) bool {
		return c.User.IsZero() && c.At().IsZero() && !goruntime.StopsThread(c.Stack)
	})
	if background.Share() == 0 || b.CollectionsAreForced() {
		return
	}
	left := 1.0
	for _, a := range b.Allocators {
		if a.Share < leastShare {
			break
		}
		left -= a.Share
		for _, c := range background.scaled(a.Share, collectorStack) {
			c.Evidence = report.Estimated
			c.Context = a.Stack
			b.add(c)
		}
	}
	for _, c := range background {
		c.Share *= max(left, 0)
	}
}

// CollectionsAreForced reports whether calls such as runtime.GC start most of the cycles, so that bytes do not.
func (b *Bill) CollectionsAreForced() bool {
	var forced, all int64
	for _, stop := range b.Stops {
		if stack := stop.Site.Frames(); stack.Has("runtime.gcStart") {
			all += stop.Count
			if stack.Has("runtime.GC") {
				forced += stop.Count
			}
		}
	}
	return 2*forced > all
}
