package attribute

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
)

// addTraces adds up the traces' edges as flows. It follows starts and wake-ups
// through library code as the probe does, but for whole families at once.
func (b *Bill) addTraces() {
	flows := b.sumEdges()
	b.followBehalf(flows)
	for _, f := range flows {
		if !f.Family.System && !inGC(f.At) {
			b.place(f)
		}
		b.addFlow(f)
	}
	b.countGoroutines()
}

// sumEdges returns the flows, busiest first, in the same order on every reading.
func (b *Bill) sumEdges() []*Flow {
	flows, names := map[exectrace.Edge]*Flow{}, map[*Flow]string{}
	for _, trace := range b.Evidence.Traces {
		b.Watched += trace.Span
		for edge, stats := range trace.Edges {
			if edge.Family == nil || goruntime.IsCapture(edge.Family.Entry) {
				continue
			}
			f := flows[edge]
			if f == nil {
				f = &Flow{Edge: edge, Waiter: b.family(edge.Family.Entry)}
				names[f] = string([]byte{byte(edge.Kind), byte(edge.Op)}) + framesOf(edge.At).Key() + framesOf(edge.By).Key() + edge.Family.Entry + framesOf(edge.Family.Creator).Key()
				if flows[edge] = f; edge.ByFamily != nil {
					f.Waker, names[f] = b.family(edge.ByFamily.Entry), names[f]+edge.ByFamily.Entry
				}
			}
			f.Add(stats)
			// Traces of a busy phase are cut short, so each counts by its rates and not by its length.
			f.addDrives(stats, trace.Span*time.Duration(len(b.Evidence.Traces)))
		}
	}
	return slices.SortedFunc(maps.Values(flows), func(x, y *Flow) int {
		return cmp.Or(cmp.Compare(y.Count, x.Count), cmp.Compare(names[x], names[y]))
	})
}

// followBehalf finds the user's line that each family mostly works for. That is
// its wakers' if goroutines end most of its waits, and else its creator's.
func (b *Bill) followBehalf(flows []*Flow) {
	woken, waits := map[*Family]int64{}, map[*Family]int64{}
	lends := func(f *Flow) bool {
		return f.Kind == exectrace.Woken && f.Op != goruntime.Lock && f.Op != goruntime.OtherWait && f.Waker != nil && !inGC(f.By) && f.Count > f.Guessed
	}
	for _, f := range flows {
		if f.Kind <= exectrace.Polled && f.Op != goruntime.Lock {
			waits[f.Waiter] += f.Count
		}
		// Whom the user's handler meets says nothing of the server that runs it.
		if lends(f) && b.behalfOf(f.At, nil) == nil {
			woken[f.Waiter] += f.Count
		}
	}
	const maxHops = 8
	for hop := range 2 * maxHops {
		for _, f := range flows {
			switch borrows := 2*woken[f.Waiter] > waits[f.Waiter]; {
			case f.Waiter.behalf != nil:
			case borrows && lends(f):
				f.Waiter.behalf = b.behalfOf(f.By, f.Waker)
			case f.Family.Callback:
				f.Waiter.behalf = b.armerOf(f.Family.Entry)
			case f.Family.Parent != nil && (!borrows || hop >= maxHops):
				f.Waiter.behalf = b.behalfOf(f.Family.Creator, b.family(f.Family.Parent.Entry))
			}
		}
	}
	for _, snapshot := range b.Evidence.Goroutines {
		for _, s := range snapshot.Samples {
			if family := b.family(goruntime.Entry(s.Stack)); family.behalf == nil && b.Owners.Of(s.Creator).User {
				family.behalf = callstack.Stack{s.Creator}
			}
		}
	}
}

// behalfOf returns a stack's callers if they hold a line of the user's, and else those that its family works for.
func (b *Bill) behalfOf(at *exectrace.Stack, family *Family) callstack.Stack {
	if !b.Owners.NearestUser(framesOf(at)).IsZero() {
		return at.Frames[min(at.Caller, len(at.Frames)):]
	}
	if family == nil {
		return nil
	}
	return family.behalf
}

func (b *Bill) place(f *Flow) {
	switch {
	case f.Family.Callback && f.Kind == exectrace.Created:
		f.To = b.entry(goruntime.TimerFire, f.Waiter.behalf, nil)
	case f.Kind == exectrace.Created && f.By != nil:
		f.To = b.entry(goruntime.Go, f.By.Frames, b.behalfOf(f.By, f.Waker))
	case f.At != nil:
		f.To = b.entry(f.Op, f.At.Frames, f.Waiter.behalf)
	}
	if f.Kind == exectrace.Created && f.Waiter.Start == nil {
		f.Waiter.Start = f.To
	}
	if f.To == nil || f.Kind != exectrace.Woken || f.By == nil || f.Waker == nil || f.ByFamily.System || inGC(f.By) {
		return
	}
	switch op := f.By.Op; {
	case op == goruntime.TimerFire:
		f.From = b.entry(op, f.Waker.behalf, nil)
	case op == goruntime.NoOp && f.Op.IsChannel(): // a trace leaves out the frame of close
		f.From = b.entry(goruntime.Close, f.By.Frames, f.Waker.behalf)
	default:
		f.From = b.entry(cmp.Or(op, goruntime.OtherWait), f.By.Frames, f.Waker.behalf)
	}
}

// countGoroutines gives each family its number over time, and each go statement its goroutines' lives.
func (b *Bill) countGoroutines() {
	starts := map[*exectrace.Family]*Entry{}
	for _, f := range b.Flows {
		if f.Kind == exectrace.Created {
			starts[f.Family] = f.To
		}
	}
	count := func(alive map[string]int64, at capture.Window) {
		// Of several replicas, the first stands for them all.
		if replicas := b.Evidence.Replicas(); at.End > 0 && (len(replicas) == 0 || at.Replica == replicas[0]) {
			for function, n := range alive {
				family := b.family(function)
				family.Population = append(family.Population, Headcount{at.End, n})
			}
		}
	}
	for _, snapshot := range b.Evidence.Goroutines {
		alive := map[string]int64{}
		for _, s := range snapshot.Samples {
			alive[goruntime.Entry(s.Stack)] += s.Count
		}
		count(alive, capture.Window{End: snapshot.At, Replica: snapshot.Replica})
	}
	for _, trace := range b.Evidence.Traces {
		alive := map[string]int64{}
		for family, census := range trace.Families {
			if alive[family.Entry] += census.Alive; starts[family] != nil {
				starts[family].Lives.Merge(&census.Life)
			}
		}
		// Before Go 1.23 a trace names an older goroutine only once it has run, so a steady number would seem to grow.
		if len(b.Evidence.Goroutines) < 3 && b.Evidence.Program.Origin != capture.FromAttach {
			count(alive, trace.Window)
		}
	}
	for _, family := range b.families {
		slices.SortStableFunc(family.Population, func(x, y Headcount) int { return cmp.Compare(x.At, y.At) })
	}
}

// FamilyOf returns the family of the goroutine that has a stack, in a bill from profiles and traces.
func (b *Bill) FamilyOf(stack callstack.Stack) *Family {
	family := b.families[goruntime.Entry(stack)]
	// A trace knows a goroutine of WaitGroup.Go that never waits only by that wrapper.
	if wrapped := b.families[stack.Root().Func]; wrapped != nil && (family == nil || family.Start == nil) && stack.Root().Func == goruntime.WaitGroupEntry {
		return wrapped
	}
	return cmp.Or(family, b.family(goruntime.Entry(stack)))
}

func framesOf(s *exectrace.Stack) callstack.Stack {
	if s == nil {
		return nil
	}
	return s.Frames
}

// inGC reports whether a goroutine was working for the collector, which has channels and locks of its own.
func inGC(s *exectrace.Stack) bool { return s != nil && goruntime.Classify(s.Frames).GC }
