package attribute

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

// An Entry is all that is known of one site.
type Entry struct {
	Site
	// Via is the operation's function, such as "time.After".
	Via string
	// OnBehalf is set if User is not on the stack, because a library's goroutine does this for it.
	OnBehalf bool
	// Stack is the longest of the stacks that reach the site, from the operation's caller outwards.
	Stack   callstack.Stack
	Charges Charges
	// Waits are the flows of goroutines that waited or started here, and Wakes those that were readied from here.
	Waits, Wakes []*Flow
	// Uses counts the operations by their outcome, whether or not they waited. Not all evidence counts them.
	Uses Uses
	// Lives holds the running times of the goroutines that were started here and have ended.
	Lives evidence.Histogram

	// objects holds the channels and locks that were used here, and families the goroutines that were sampled
	// here. The values say how much each was seen, and only their proportions matter.
	objects  map[object]float64
	families map[*Family]float64
	// sentAfter counts the sends by the channel that their goroutine had just received from.
	sentAfter map[object]int64
}

// Uses counts operations by their outcome.
type Uses struct {
	// Closed counts receives from a closed channel, Missed the selects that took
	// their default case, and Armed the timers that were set.
	Sent, Received, Closed, Missed, Armed int64
	// Signals counts the sends and receives on channels whose items have no size.
	Signals int64
}

// An object is a channel, known by where it was made, or a lock or Cond, known by its address.
type object struct {
	made    Site
	address uint64
}

// entryAt returns the entry of an operation at a site, whose goroutine works for the behalf stack.
func (b *Bill) entryAt(op goruntime.Op, at *evidence.Site, behalf callstack.Stack) *Entry {
	site := Site{User: b.userOf(at), Origin: at.At(), Op: op}
	onBehalf := site.User.IsZero()
	if onBehalf {
		site.User = b.Owners.NearestUser(behalf)
	}
	if site.Origin == site.User {
		site.Origin = callstack.Frame{}
	}
	e := b.entry(site, onBehalf)
	if at != nil {
		e.Via = cmp.Or(e.Via, at.Via)
		if callers := at.Stack[at.Caller:]; len(callers) >= len(e.Stack) {
			e.Stack = callers
		}
	}
	return e
}

// entry returns the site's entry, and makes it if there is none yet.
func (b *Bill) entry(site Site, onBehalf bool) *Entry {
	e := b.entries[site]
	if e == nil {
		e = &Entry{
			Site: site, OnBehalf: onBehalf,
			objects: map[object]float64{}, families: map[*Family]float64{}, sentAfter: map[object]int64{},
		}
		b.entries[site] = e
		b.Entries = append(b.Entries, e)
	}
	return e
}

// Share returns the entry's whole cost.
func (e *Entry) Share() float64 { return e.Charges.Share() }

// Events counts the entry's operations, or the waits and wake-ups among them if only those are known.
func (e *Entry) Events() (events int64) {
	for _, f := range e.Waits {
		events += f.Count
	}
	for _, f := range e.Wakes {
		events += f.Count
	}
	return max(events, e.Uses.Sent+e.Uses.Received)
}

// Waited sums the waits at the entry that ended in one of the ways.
func (e *Entry) Waited(kinds ...evidence.Kind) *evidence.Stats { return Entries{e}.Waits(kinds...) }

// mainFamilies returns the families that cause most of the entry's events, or its samples if it has no events.
// It leaves out those with less than a tenth as many as the busiest.
func (e *Entry) mainFamilies() []*Family {
	weights := map[*Family]float64{}
	for _, f := range e.Waits {
		if f.Kind == evidence.Created {
			weights[f.Waker] += float64(f.Count)
		} else {
			weights[f.Waiter] += float64(f.Count)
		}
	}
	for _, f := range e.Wakes {
		weights[f.Waker] += float64(f.Count)
	}
	delete(weights, nil)
	if len(weights) == 0 {
		weights = e.families
	}
	return notable(weights)
}

// notable returns the keys that weigh at least a tenth as much as the heaviest, in no order.
func notable[K comparable](weights map[K]float64) (keys []K) {
	const leastPart = 0.1
	var most float64
	for _, weight := range weights {
		most = max(most, weight)
	}
	for key, weight := range weights {
		if weight >= leastPart*most {
			keys = append(keys, key)
		}
	}
	return keys
}

// Entries is a list of entries.
type Entries []*Entry

// Where returns those that match.
func (list Entries) Where(match func(*Entry) bool) (found Entries) {
	for _, e := range list {
		if match(e) {
			found = append(found, e)
		}
	}
	return found
}

// Only returns those with one of the operations.
func (list Entries) Only(ops ...goruntime.Op) Entries {
	return list.Where(func(e *Entry) bool { return slices.Contains(ops, e.Op) })
}

// Except returns those with none of the operations.
func (list Entries) Except(ops ...goruntime.Op) Entries {
	return list.Where(func(e *Entry) bool { return !slices.Contains(ops, e.Op) })
}

// Charges returns all that they were charged.
func (list Entries) Charges() (charges Charges) {
	for _, e := range list {
		charges = append(charges, e.Charges...)
	}
	return charges
}

// Share returns their whole cost.
func (list Entries) Share() (share float64) {
	for _, e := range list {
		share += e.Share()
	}
	return share
}

// ByCost returns them with the most expensive first. Where costs are equal, the one with more events comes first.
func (list Entries) ByCost() Entries {
	shares := map[*Entry]float64{}
	events := map[*Entry]int64{}
	for _, e := range list {
		shares[e] = e.Share()
		events[e] = e.Events()
	}
	return slices.SortedStableFunc(slices.Values(list), func(x, y *Entry) int {
		return cmp.Or(cmp.Compare(shares[y], shares[x]), cmp.Compare(events[y], events[x]))
	})
}

// Flows sums the waits at them that match.
func (list Entries) Flows(match func(*Flow) bool) *evidence.Stats {
	sum := new(evidence.Stats)
	for _, e := range list {
		for _, f := range e.Waits {
			if match(f) {
				sum.Add(&f.Stats)
			}
		}
	}
	return sum
}

// Waits sums the waits at them that ended in one of the ways.
func (list Entries) Waits(kinds ...evidence.Kind) *evidence.Stats {
	return list.Flows(func(f *Flow) bool { return slices.Contains(kinds, f.Kind) })
}

// Uses sums their operations.
func (list Entries) Uses() (sum Uses) {
	for _, e := range list {
		sum.Sent += e.Uses.Sent
		sum.Received += e.Uses.Received
		sum.Closed += e.Uses.Closed
		sum.Missed += e.Uses.Missed
		sum.Armed += e.Uses.Armed
		sum.Signals += e.Uses.Signals
	}
	return sum
}

// Functions returns the names of the functions that contain their operations.
func (list Entries) Functions() map[string]bool {
	functions := map[string]bool{}
	for _, e := range list {
		functions[e.At().Func] = true
	}
	delete(functions, "")
	return functions
}

// Families returns the families that perform their operations, without those that seldom do.
func (list Entries) Families() map[*Family]bool {
	families := map[*Family]bool{}
	for _, e := range list {
		for _, family := range e.mainFamilies() {
			families[family] = true
		}
	}
	return families
}
