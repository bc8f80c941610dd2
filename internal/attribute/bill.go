// Package attribute ties CPU time to lines, and gathers the lines into causes.
//
// A sample inside an operation has the user's line on its own stack. A sample in
// the scheduler has none, and gets its line in one of two ways:
//
//   - The evidence says which line the thread was working for. That is measured too.
//   - Otherwise the time goes to a pool, which is shared out among the lines by
//     the number of their events. That is an estimate.
//
// What neither explains is unattributed. The garbage collector's time is shared
// out among the lines by the bytes that they allocate.
//
// These terms are used here and in the packages that read a Bill:
//
//   - A charge is a share of CPU with one explanation, and the bill is all of them.
//   - A site is one kind of operation, such as a channel send, at one line. An entry is all that is known of a site.
//   - A family is the goroutines that run one function.
//   - A flow is one way in which goroutines became ready: where they waited, and who woke them.
//   - A cause is an object, such as a channel or a mutex, with the entries that use it.
//   - A pool is one kind of work in the scheduler, such as parking goroutines or looking for work.
//   - The probe is schedtax's set of edits to the runtime. It records which line each thread works for.
//   - The user's code is the main module, as opposed to its dependencies and the standard library.
package attribute

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/source"
)

// A Bill is where a program's CPU went. Shares are fractions of CPU, which
// leaves out the capture's own cost.
type Bill struct {
	Segments evidence.Segments
	Source   *source.Finder
	Owners   *source.Owners

	// CPU is the time that the shares are fractions of, and Wall the clock time in which it was sampled.
	CPU, Wall time.Duration
	// Samples is the effective number of samples, which sets the sampling error.
	Samples int64
	// PeakCPUs is the most CPUs that the program kept busy for a while.
	PeakCPUs float64
	// Inflated is set if the samples were taken while the execution tracer ran heavily enough to distort them.
	Inflated bool
	// Counters say how much the OS's and the runtime's counters grew during Wall. They are zero if unknown.
	Counters evidence.Counters
	Gauges   evidence.Gauges

	// Watched is the clock time in which the events were counted, and Counting says how.
	Watched  time.Duration
	Counting evidence.Counting

	// Charges account for every sample once.
	Charges Charges
	// Entries are the sites that were charged or that a flow names, the most expensive first.
	Entries Entries
	Flows   []*Flow
	// Families are in the order in which they were first seen.
	Families []*Family
	// Causes hold every entry once, the most expensive first.
	Causes []*Cause
	// Unseen holds the entries that samples show switching goroutines, though no such event was counted there.
	Unseen Entries
	// Allocators are the lines that allocate, the largest first. Timers are those that make timers.
	Allocators []*Allocator
	Timers     []*TimerSite
	// Stops counts the stop-the-world pauses, in which the runtime halts every goroutine.
	Stops []evidence.Stop

	entries  map[Site]*Entry
	families map[familyKey]*Family
	users    map[*evidence.Site]callstack.Frame
	// recordedBehalf holds, for each goroutine function, the sample that best shows what it works for.
	recordedBehalf map[string]*Charge
	// timerSetters holds the site that is inferred to set the timers that start each function.
	timerSetters map[string]*evidence.Site
	// pooled holds the samples in the scheduler that have yet to be shared out.
	pooled Charges
	// hasUses is set if channel operations were counted, which tells one channel from another.
	hasUses bool
}

// A Site is one kind of operation at one place.
type Site struct {
	// User is the user's line that the operation is done for. It may be zero.
	User callstack.Frame
	// Origin is the line inside a library that performs the operation. It is zero if User performs it directly.
	Origin callstack.Frame
	Op     goruntime.Op
}

// At returns the line that performs the operation, which may be inside a library.
func (s Site) At() callstack.Frame { return cmp.Or(s.Origin, s.User) }

// Line returns the user's line, or else the library's.
func (s Site) Line() callstack.Frame { return cmp.Or(s.User, s.Origin) }

// New draws up the bill. With no samples it has flows but no charges.
func New(segments evidence.Segments, finder *source.Finder) *Bill {
	b := withEvents(segments, finder)
	b.addSamples()
	b.finish()
	return b
}

// FromEvents draws up a bill from the counts of events alone, at a typical price for
// each. Its shares serve only to pick and rank suspects, and are never reported.
func FromEvents(segments evidence.Segments, finder *source.Finder) *Bill {
	b := withEvents(segments, finder)
	b.addTypicalPrices()
	b.finish()
	return b
}

// withEvents begins a bill with everything but its charges. Each step needs the results of those before it.
func withEvents(segments evidence.Segments, finder *source.Finder) *Bill {
	b := &Bill{
		Segments: segments, Source: finder, Owners: finder.Owners(), Gauges: segments.Gauges(),
		entries: map[Site]*Entry{}, families: map[familyKey]*Family{},
		users: map[*evidence.Site]callstack.Frame{}, recordedBehalf: map[string]*Charge{},
		timerSetters: map[string]*evidence.Site{},
	}
	watched := segments.WithEvents()
	b.findTimers()
	b.sumFlows(watched)
	b.createFamilies()
	b.inferBehalf()
	b.placeFamilies()
	b.placeFlows()
	b.addOperations(watched)
	b.countGoroutines(watched)
	return b
}

// finish turns the charges' seconds into shares, and completes the bill.
func (b *Bill) finish() {
	if b.CPU == 0 {
		// Samples with no time in them support no verdict.
		b.Samples = 0
		b.Charges = nil
		b.pooled = nil
	}
	for _, c := range slices.Concat(b.Charges, b.pooled) {
		c.Share /= b.CPU.Seconds()
	}
	b.sharePools()
	b.findAllocators()
	b.shareCollector()
	b.markContendedAtomics()
	b.Entries = b.Entries.ByCost()
	b.findCauses()
}

// PerEvent returns how much of a share of CPU falls to each of count events, or zero if that cannot be told.
func (b *Bill) PerEvent(share float64, count int64) time.Duration {
	if count == 0 || b.Wall == 0 {
		return 0
	}
	return time.Duration(share * float64(b.CPU) * b.Watched.Seconds() / b.Wall.Seconds() / float64(count))
}

// Cores returns how many CPUs a share of the program's CPU keeps busy, or zero if that cannot be told.
func (b *Bill) Cores(share float64) float64 {
	if b.Wall == 0 {
		return 0
	}
	return share * float64(b.CPU) / float64(b.Wall)
}
