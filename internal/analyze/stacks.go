package analyze

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
)

// addStacks lays the bill out as call stacks. The bill leaves out the windows
// that tracing distorted, so its stacks are scaled up to the whole profile.
func (a *analysis) addStacks() {
	if a.bill.CPU == 0 {
		return
	}
	rank := map[*attribute.Charge]int{}
	for i, cause := range slices.Backward(a.causes) {
		for _, c := range cause.Charges {
			rank[c] = i + 1
		}
	}
	callers := a.outerCallers()
	secondsPerShare := a.Profile.CPUSeconds / a.bill.Charges.Share()
	for _, c := range a.bill.Charges {
		frames := slices.Concat(c.Stack, c.Context)
		if c.Context != nil {
			frames = append(frames, callers[c.Context.Root().Func]...)
		}
		stack := report.Stack{Frames: withoutRuntimeMain(frames), Seconds: c.Share * secondsPerShare, Category: c.Category, Evidence: c.Evidence, Finding: rank[c]}
		if stack.Finding > 0 {
			stack.Rule = a.causes[stack.Finding-1].Rule
		}
		a.Stacks = append(a.Stacks, stack)
	}
}

// outerCallers returns the commonest callers of each function of the user's. A recorded
// site ends at the user's line, and would otherwise be drawn apart from that line's own samples.
func (a *analysis) outerCallers() map[string]callstack.Stack {
	callers, most := map[string]callstack.Stack{}, map[string]float64{}
	for _, c := range a.bill.Charges {
		for i, f := range c.Stack {
			if c.Share > most[f.Func] && a.places.owners.Of(f).User {
				callers[f.Func], most[f.Func] = c.Stack[i+1:], c.Share
			}
		}
	}
	return callers
}

// withoutRuntimeMain drops a caller that traces omit, and that would so part estimated time from measured.
func withoutRuntimeMain(frames callstack.Stack) callstack.Stack {
	if len(frames) == 0 {
		return frames
	}
	callers := slices.DeleteFunc(frames[1:], func(f callstack.Frame) bool { return f.Func == "runtime.main" })
	return frames[:1+len(callers)]
}

const maxWakes = 60

func (a *analysis) addWakes() {
	type key struct {
		from, to callstack.Frame
		cause    string
	}
	var keys []key
	totals := map[key]*report.Wake{}
	for _, f := range a.bill.Flows {
		if f.To == nil || causeOf(f) == "" {
			continue
		}
		k := key{cause: causeOf(f)}
		k.to = f.To.Line()
		if f.From != nil && k.cause != "timer" {
			k.from = f.From.Line()
		} else if k.cause == "go" {
			k.from, k.to = k.to, callstack.Frame{Func: cmp.Or(f.Waiter.Function, "new goroutines")}
		}
		if totals[k] == nil {
			totals[k], keys = &report.Wake{Cause: k.cause}, append(keys, k)
		}
		totals[k].Count += f.Count
		totals[k].Share += f.To.Charges.Where((*attribute.Charge).Blocks).Share() * float64(f.Count) / float64(max(f.To.Events(), 1))
	}
	slices.SortStableFunc(keys, func(x, y key) int {
		return cmp.Or(cmp.Compare(totals[y].Share, totals[x].Share), cmp.Compare(totals[y].Count, totals[x].Count))
	})
	for _, k := range keys[:min(len(keys), maxWakes)] {
		wake := *totals[k]
		wake.From, wake.To = a.places.location(k.from), a.places.location(k.to)
		a.Wakes = append(a.Wakes, wake)
	}
}

// causeOf returns "" for a flow that is no wake-up.
func causeOf(f *attribute.Flow) string {
	switch {
	case f.Kind == exectrace.Timer || f.Kind == exectrace.Created && f.To.Op == goruntime.TimerFire:
		return "timer"
	case f.Kind == exectrace.Polled:
		return "network"
	case f.Kind == exectrace.Created:
		return "go"
	case f.Kind != exectrace.Woken:
		return ""
	case f.Op.IsChannel():
		return "channel"
	}
	names := map[goruntime.Op]string{goruntime.Lock: "lock", goruntime.CondWait: "cond", goruntime.WaitGroup: "waitgroup"}
	return cmp.Or(names[f.Op], "other")
}
