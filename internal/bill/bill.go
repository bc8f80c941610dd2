// Package bill ties CPU time to lines. Cost comes from the profiles, and blame
// from the traces:
//
//  1. A sample inside an operation that still has its callers is measured, and
//     is charged to the nearest frame of the user's code.
//  2. A sample in the scheduler has no callers. It goes to a pool, and each pool
//     is shared out by the trace events that drive it. That is an estimate.
//  3. What no event explains is unattributed.
package bill

import (
	"cmp"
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

	// Profiles are the windows that the bill rests on; CPU and Samples are their totals.
	Profiles []read.Profile
	CPU      time.Duration
	Samples  int64
	// Inflated is set if those windows were traced heavily enough to distort them.
	Inflated bool

	// Charges account for every sample once.
	Charges []*Charge
	// Entries are the sites that were charged or that a trace saw, dearest first.
	Entries []*Entry
	Flows   []*Flow
	// Unseen holds the entries that the profiles show switching goroutines and no
	// trace saw. Unrelated is set if the traces are of other code altogether.
	Unseen    []*Entry
	Unrelated bool
	// Allocations come from the last heap profile, and Timers from them all.
	Allocations []Allocation
	Timers      []*TimerSite

	entries map[Site]*Entry
}

// A Site is one kind of operation at one place.
type Site struct {
	// User is the nearest line of the user's code. For a goroutine that lives
	// wholly in a dependency, it is the line that started it. It may be zero.
	User callstack.Frame
	// Origin is where the operation stands, if that is not User.
	Origin callstack.Frame
	Op     goruntime.Op
}

// At returns the frame where the operation stands.
func (s Site) At() callstack.Frame { return cmp.Or(s.Origin, s.User) }

// An Entry is all that is known of one site.
type Entry struct {
	Site
	// Via is the operation's function, such as "time.After".
	Via string
	// Started is set if User only started the goroutine, and is not on its stack.
	Started bool
	// Stack is one of the stacks that reach the site.
	Stack   callstack.Stack
	Charges []*Charge
	// Waits are the flows of goroutines that waited or started here, and Wakes
	// those that were readied from here.
	Waits, Wakes []*Flow
}

// Share returns the entry's whole cost.
func (e *Entry) Share() (share float64) {
	for _, c := range e.Charges {
		share += c.Share
	}
	return share
}

// A Charge is a share of CPU with one explanation.
type Charge struct {
	Share    float64
	Category report.Category
	Evidence report.Evidence
	goruntime.Class
	// Stack is the sample's. For an estimate, it is that of the event to blame.
	Stack callstack.Stack
	// Starter is the stack that started the goroutine, where Stack has no user frame.
	Starter callstack.Stack
	// Goroutine is the function that the goroutine runs.
	Goroutine string
	// Entry is set for scheduler time that has a site, and Flow for an estimate.
	Entry *Entry
	Flow  *Flow
	// Shapes are the pool's own stacks, of which an estimate is a slice.
	Shapes []Shape
}

// At returns the innermost frame outside the runtime, or the zero Frame.
func (c *Charge) At() callstack.Frame { return frameAt(c.Stack, c.Caller) }

// A Shape is one stack's fraction of a pool.
type Shape struct {
	Stack    callstack.Stack
	Fraction float64
}

// A Flow is one edge of the traces, summed over them all.
type Flow struct {
	exectrace.Edge
	exectrace.Stats
	// To is where the goroutine waited or was started, and From where it was readied.
	To, From *Entry
	// Share is the flow's part of the pools.
	Share float64

	perTrace []*exectrace.Stats
}

// CountIn returns the flow's count in the i'th trace.
func (f *Flow) CountIn(i int) int64 {
	if s := f.perTrace[i]; s != nil {
		return s.Count
	}
	return 0
}

// New draws up the bill. With no profiles it has flows but no charges.
func New(ev *read.Evidence, owners *source.Owners) *Bill {
	b := &Bill{Evidence: ev, Owners: owners, entries: map[Site]*Entry{}}
	windows := b.chooseProfiles()
	b.readHeaps(windows)
	starters := b.findStarters()
	b.traceFlows(starters)
	b.chargeSamples(windows, starters)
	b.findUnseen(windows)
	b.chargePools(windows, starters)
	sortDearestFirst(b.Entries)
	return b
}

func sortDearestFirst(entries []*Entry) {
	shares := map[*Entry]float64{}
	for _, e := range entries {
		shares[e] = e.Share()
	}
	slices.SortStableFunc(entries, func(x, y *Entry) int { return cmp.Compare(shares[y], shares[x]) })
}

// Share returns the share of the charges that match.
func (b *Bill) Share(match func(*Charge) bool) (share float64) {
	for _, c := range b.Charges {
		if match(c) {
			share += c.Share
		}
	}
	return share
}

// site returns where a stack's operation is to be charged.
func (b *Bill) site(op goruntime.Op, stack callstack.Stack, caller int, starter callstack.Stack) (site Site, started bool) {
	site = Site{User: b.Owners.NearestUser(stack), Origin: frameAt(stack, caller), Op: op}
	if site.User.IsZero() {
		site.User, started = b.Owners.NearestUser(starter), true
	}
	if site.Origin == site.User {
		site.Origin = callstack.Frame{}
	}
	return site, started
}

func (b *Bill) entry(op goruntime.Op, stack callstack.Stack, class goruntime.Class, starter callstack.Stack) *Entry {
	site, started := b.site(op, stack, class.Caller, starter)
	e := b.entries[site]
	if e == nil {
		e = &Entry{Site: site, Started: started, Stack: stack}
		b.entries[site] = e
		b.Entries = append(b.Entries, e)
	}
	e.Via = cmp.Or(e.Via, class.Via)
	return e
}

func (b *Bill) add(c *Charge) {
	b.Charges = append(b.Charges, c)
	if c.Entry != nil {
		c.Entry.Charges = append(c.Entry.Charges, c)
	}
}

func frameAt(stack callstack.Stack, i int) callstack.Frame {
	if i >= len(stack) {
		return callstack.Frame{}
	}
	return stack[i]
}
