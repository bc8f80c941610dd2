package bill

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
)

// sumFlows adds up the traces' edges, busiest first. The order is the same on
// every reading, so that a capture always gives the same report.
func (b *Bill) sumFlows() {
	flows := map[exectrace.Edge]*Flow{}
	names := map[*Flow]string{}
	for i, trace := range b.Evidence.Traces {
		for edge, stats := range trace.Edges {
			if edge.Family == nil || goruntime.IsCapture(edge.Family.Entry) {
				continue
			}
			f := flows[edge]
			if f == nil {
				f = &Flow{Edge: edge, perTrace: make([]*exectrace.Stats, len(b.Evidence.Traces))}
				flows[edge], names[f] = f, edgeName(edge)
				b.Flows = append(b.Flows, f)
			}
			f.Add(stats)
			f.perTrace[i] = stats
		}
	}
	slices.SortFunc(b.Flows, func(x, y *Flow) int {
		return cmp.Or(cmp.Compare(y.Count, x.Count), cmp.Compare(names[x], names[y]))
	})
}

func edgeName(e exectrace.Edge) string {
	name := string([]byte{byte(e.Kind), byte(e.Op)}) + framesOf(e.At).Key() + "|" + framesOf(e.By).Key()
	for _, f := range []*exectrace.Family{e.Family, e.ByFamily} {
		if f != nil {
			name += "|" + f.Entry + framesOf(f.Creator).Key()
		}
	}
	return name
}

func framesOf(s *exectrace.Stack) callstack.Stack {
	if s == nil {
		return nil
	}
	return s.Frames
}

// inGC reports whether a goroutine was doing the collector's bidding, which has
// channels and locks of its own.
func inGC(s *exectrace.Stack) bool { return s != nil && goruntime.Classify(s.Frames).GC }

// traceFlows gives each flow its entries. The runtime's own waits have none.
func (b *Bill) traceFlows(starters *starters) {
	for _, f := range b.Flows {
		if f.Family.System || inGC(f.At) {
			continue
		}
		op, stack, class, starter := blame(f, starters)
		if stack == nil && op != goruntime.TimerFire {
			continue
		}
		f.To = b.entry(op, stack, class, starter)
		f.To.Waits = append(f.To.Waits, f)
		if f.Kind == exectrace.Woken && f.By != nil && f.ByFamily != nil && !f.ByFamily.System && !inGC(f.By) {
			f.From = b.wakerEntry(f, starters.ofFamily(f.ByFamily))
			f.From.Wakes = append(f.From.Wakes, f)
		}
	}
}

func (b *Bill) wakerEntry(f *Flow, starter callstack.Stack) *Entry {
	if f.By.Op == goruntime.TimerFire {
		return b.entry(goruntime.TimerFire, starter, goruntime.Locate(starter), nil)
	}
	op := cmp.Or(f.By.Op, goruntime.OtherWait)
	if f.By.Op == goruntime.NoOp && f.Op.IsChannel() {
		op = goruntime.Close // the one waker whose own frame a trace leaves out
	}
	return b.entry(op, f.By.Frames, f.By.Class, starter)
}

// blame returns the operation and the stack that a flow's cost belongs under.
func blame(f *Flow, starters *starters) (op goruntime.Op, stack callstack.Stack, class goruntime.Class, starter callstack.Stack) {
	op, at, family := f.Op, f.At, f.Family
	if f.Kind == exectrace.Created {
		if f.Family.Callback {
			armer := starters.ofCallback(f.Family.Entry)
			return goruntime.TimerFire, armer, goruntime.Locate(armer), nil
		}
		at, family = f.By, f.ByFamily
	}
	if at == nil {
		return op, nil, class, nil
	}
	if !starters.hasUser(at.Frames) {
		starter = starters.ofFamily(family)
	}
	return op, at.Frames, at.Class, starter
}
