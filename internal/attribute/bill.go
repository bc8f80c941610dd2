// Package attribute ties CPU time to lines, and gathers the lines into causes.
//
// A sample inside an operation has the user's line on its own stack. A sample in
// the scheduler has none, and gets its line in one of two ways:
//
//   - The probe recorded whom the thread was working for. That is measured too.
//   - With only profiles and traces, the time goes to a pool, which is shared out
//     by the trace events that drive it. That is an estimate.
//
// What neither explains is unattributed.
package attribute

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/source"
)

// A Bill is where a program's CPU went. Shares are fractions of CPU, which
// leaves out the capture's own cost.
type Bill struct {
	Evidence *read.Evidence
	Owners   *source.Owners

	// CPU and Samples are what the shares rest on, and Wall the time in which they were taken.
	CPU, Wall time.Duration
	Samples   int64
	// PeakCPUs is the most CPUs that the program kept busy for a while.
	PeakCPUs float64
	// ThreadSleeps and ThreadPreemptions are the OS's counts of switches in that time, if known.
	ThreadSleeps, ThreadPreemptions int64
	// Inflated is set if the samples were taken while tracing heavily enough to distort them.
	Inflated bool
	// Watched is the time in which the Flows were counted.
	Watched time.Duration

	// Charges account for every sample once.
	Charges Charges
	// Entries are the sites that were charged or that a flow names, dearest first.
	Entries Entries
	Flows   []*Flow
	// Causes hold every entry once, the dearest first.
	Causes []*Cause
	// Unseen holds the entries that the profiles show switching goroutines and no trace saw.
	Unseen Entries
	// Allocations come from the last heap profile, and Timers from them all.
	Allocations []Allocation
	Timers      []*TimerSite

	entries  map[Site]*Entry
	families map[any]*Family
	pooled   Charges
}

// A Site is one kind of operation at one place.
type Site struct {
	// User is the user's line that the operation is done for. It may be zero.
	User callstack.Frame
	// Origin is where the operation stands, if that is not User.
	Origin callstack.Frame
	Op     goruntime.Op
}

// At returns the frame where the operation stands.
func (s Site) At() callstack.Frame { return cmp.Or(s.Origin, s.User) }

// Line returns the user's line, or else the library's.
func (s Site) Line() callstack.Frame { return cmp.Or(s.User, s.Origin) }

// An Entry is all that is known of one site.
type Entry struct {
	Site
	// Via is the operation's function, such as "time.After".
	Via string
	// Remote is set if User is not on the stack, because a library's goroutine does this for it.
	Remote bool
	// Stack is one of the stacks that reach the site.
	Stack   callstack.Stack
	Charges Charges
	// Waits are the flows of goroutines that waited or started here, and Wakes those that were readied from here.
	Waits, Wakes []*Flow
	// Uses counts the operations by their outcome, whether or not they waited. Only the probe counts them.
	Uses Uses
	// Lives describes the goroutines that were started here and have ended.
	Lives exectrace.Histogram

	// objects and families weigh what was operated on here, and by whom.
	objects  map[object]float64
	families map[*Family]float64
}

// A Family is the goroutines of one go statement or, where that is not known, of one function.
type Family struct {
	// Start is nil for the main goroutine, and where no evidence shows the go statement.
	Start *Entry
	// Function is what they run, in a bill from profiles and traces.
	Function string
	// Population is their number over time.
	Population []Headcount

	// behalf is the user's stack that they mostly work for, going by the traces.
	behalf callstack.Stack
}

// A Headcount is how many goroutines were alive at some moment.
type Headcount struct {
	At    time.Duration
	Alive int64
}

// A Flow is one way in which goroutines became ready, and what followed.
type Flow struct {
	// Edge has only its Kind and Op unless the flow is from a trace.
	exectrace.Edge
	exectrace.Stats
	// To is where the goroutine waited or was started, and From where it was readied or its timer was set.
	To, From      *Entry
	Waiter, Waker *Family

	// drives weighs the flow in each pool.
	drives [goruntime.NumPools]float64
}

// A Charge is a share of CPU with one explanation.
type Charge struct {
	Share    float64
	Category report.Category
	Evidence report.Evidence
	goruntime.Class
	// Stack is the sample's, and Context the frames outside it that it ran for.
	Stack, Context callstack.Stack
	// User is the nearest line of the user's in either.
	User   callstack.Frame
	Family *Family
	// Entry is set for scheduler time that has a site.
	Entry *Entry
}

// At returns the innermost frame outside the runtime, or the zero Frame.
func (c *Charge) At() callstack.Frame { return frameAt(c.Stack, c.Caller) }

// Blocks reports whether the charge comes of parking or readying a goroutine.
func (c *Charge) Blocks() bool {
	return c.Pool != goruntime.NoPool || c.Has(goruntime.Blocking|goruntime.WakingThread)
}

// WakesThread reports whether the charge is a thread looking for work, or being woken to.
func (c *Charge) WakesThread() bool {
	return c.Pool == goruntime.Idling || c.Has(goruntime.WakingThread)
}

// Charges is a list of charges.
type Charges []*Charge

// Share returns their sum.
func (list Charges) Share() (share float64) {
	for _, c := range list {
		share += c.Share
	}
	return share
}

// Where returns those that match.
func (list Charges) Where(match func(*Charge) bool) (found Charges) {
	for _, c := range list {
		if match(c) {
			found = append(found, c)
		}
	}
	return found
}

// In returns those of a category.
func (list Charges) In(category report.Category) Charges {
	return list.Where(func(c *Charge) bool { return c.Category == category })
}

// With returns those that have any of the details.
func (list Charges) With(details goruntime.Detail) Charges {
	return list.Where(func(c *Charge) bool { return c.Has(details) })
}

// Without returns those that have none of the details.
func (list Charges) Without(details goruntime.Detail) Charges {
	return list.Where(func(c *Charge) bool { return !c.Has(details) })
}

// Dearest returns the largest charge, or nil.
func (list Charges) Dearest() *Charge {
	if len(list) == 0 {
		return nil
	}
	return slices.MaxFunc(list, func(x, y *Charge) int { return cmp.Compare(x.Share, y.Share) })
}

// New draws up the bill. With no samples it has flows but no charges.
func New(ev *read.Evidence, owners *source.Owners) *Bill {
	b := &Bill{Evidence: ev, Owners: owners, entries: map[Site]*Entry{}, families: map[any]*Family{}}
	b.readHeaps()
	if len(ev.Recordings) > 0 {
		b.addRecordings()
	} else {
		b.addTraces()
		b.addProfiles()
	}
	b.finish()
	return b
}

// FromTraces draws up a bill from the traces alone, at a typical price for each
// event. Its shares serve only to pick and rank suspects, and are never reported.
func FromTraces(ev *read.Evidence, owners *source.Owners) *Bill {
	b := &Bill{Evidence: ev, Owners: owners, entries: map[Site]*Entry{}, families: map[any]*Family{}}
	b.readHeaps()
	b.addTraces()
	b.addTypicalPrices()
	b.finish()
	return b
}

// finish turns the charges' seconds into shares, and completes the bill.
func (b *Bill) finish() {
	for _, c := range slices.Concat(b.Charges, b.pooled) {
		c.Share /= max(b.CPU, 1).Seconds()
	}
	if b.CPU == 0 {
		b.Samples, b.Charges, b.pooled = 0, nil, nil // samples with no time in them support no verdict
	}
	b.sharePools()
	b.Entries = b.Entries.DearestFirst()
	b.findCauses()
}

// PerEvent returns how much of a share of CPU falls to each of count events, or zero if that cannot be told.
func (b *Bill) PerEvent(share float64, count int64) time.Duration {
	if count == 0 || b.Wall == 0 {
		return 0
	}
	return time.Duration(share * float64(b.CPU) * b.Watched.Seconds() / b.Wall.Seconds() / float64(count))
}

// entry returns the entry for an operation in a stack, whose goroutine works for behalf.
func (b *Bill) entry(op goruntime.Op, stack, behalf callstack.Stack) *Entry {
	class := goruntime.Locate(stack)
	site, remote := Site{User: b.Owners.NearestUser(stack), Origin: frameAt(stack, class.Caller), Op: op}, false
	if site.User.IsZero() {
		site.User, remote = b.Owners.NearestUser(behalf), true
	}
	if site.Origin == site.User {
		site.Origin = callstack.Frame{}
	}
	e := b.entries[site]
	if e == nil {
		e = &Entry{Site: site, Remote: remote, objects: map[object]float64{}, families: map[*Family]float64{}}
		b.entries[site], b.Entries = e, append(b.Entries, e)
	}
	if e.Via = cmp.Or(e.Via, class.Via); len(stack)-class.Caller >= len(e.Stack) {
		e.Stack = stack[class.Caller:]
	}
	return e
}

func (b *Bill) family(key any) *Family {
	if b.families[key] == nil {
		function, _ := key.(string)
		b.families[key] = &Family{Function: function}
	}
	return b.families[key]
}

// Families returns every family, in no order.
func (b *Bill) Families() []*Family { return slices.Collect(maps.Values(b.families)) }

func (b *Bill) addFlow(f *Flow) {
	b.Flows = append(b.Flows, f)
	if f.To != nil {
		f.To.Waits = append(f.To.Waits, f)
	}
	if f.From != nil {
		f.From.Wakes = append(f.From.Wakes, f)
	}
}

// addSample charges a sample to the line on its own stack, or else to the one that it ran for.
// The evidence says how that other line is known.
func (b *Bill) addSample(c *Charge, evidence report.Evidence) {
	switch c.Category = categoryOf(c.Class); {
	case c.Pool != goruntime.NoPool:
		b.pooled = append(b.pooled, c)
		return
	case c.Category != report.Scheduler:
	case c.Op == goruntime.StackGrowth && c.Family.Start != nil:
		// A stack grows wherever a call happens to overflow it, so the line to change is the go statement.
		start := c.Family.Start
		c.Entry, c.Evidence = b.entry(c.Op, start.Stack, callstack.Stack{start.User}), evidence
	case c.Op == goruntime.TimerFire && c.Family.Start != nil:
		c.Entry, c.Evidence = c.Family.Start, evidence
	case c.Caller == len(c.Stack) && c.Context == nil && c.Op != goruntime.TimerFire:
		c.Evidence = report.Unattributed // macOS and Windows cut some stacks short
	default:
		if c.Entry, c.Evidence = b.entry(c.Op, c.Stack, c.Context), report.Measured; c.Context != nil {
			c.Evidence = evidence
		}
	}
	b.add(c)
}

func (b *Bill) add(c *Charge) {
	c.User = cmp.Or(b.Owners.NearestUser(c.Stack), b.Owners.NearestUser(c.Context))
	b.Charges = append(b.Charges, c)
	if c.Entry != nil {
		c.Entry.Charges = append(c.Entry.Charges, c)
		if c.Pool == goruntime.NoPool {
			c.Entry.families[c.Family] += c.Share
		}
	}
}

func categoryOf(c goruntime.Class) report.Category {
	switch {
	case c.Capture:
		return report.Capture
	case c.GC:
		return report.GC
	case c.Op != goruntime.NoOp || c.Pool != goruntime.NoPool:
		return report.Scheduler
	}
	return report.Work
}

func frameAt(stack callstack.Stack, i int) callstack.Frame {
	if i >= len(stack) {
		return callstack.Frame{}
	}
	return stack[i]
}
