package analyze

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
)

// Slices of an estimate below this share are drawn as the scheduler at large.
const finestSlice = 0.0002

var schedulerAtLarge = callstack.Stack{{Func: "runtime.schedule"}, {Func: "runtime.mcall"}}

// addStacks lays the bill out as call stacks. The bill leaves out the windows
// that tracing distorted, so its stacks are scaled up to the whole profile.
func (a *analysis) addStacks() {
	if a.bill.CPU == 0 {
		return
	}
	rank := map[*bill.Charge]int{}
	for i, cause := range slices.Backward(a.causes) {
		for _, c := range cause.Charges {
			rank[c] = i + 1
		}
	}
	secondsPerShare := a.Profile.CPUSeconds / a.bill.Share(func(*bill.Charge) bool { return true })
	for _, c := range a.bill.Charges {
		stack := report.Stack{Category: c.Category, Evidence: c.Evidence, Finding: rank[c]}
		if stack.Finding > 0 {
			stack.Rule = a.causes[stack.Finding-1].Rule
		}
		emit := func(inner callstack.Stack, share float64) {
			stack.Frames, stack.Seconds = withoutRuntimeMain(slices.Concat(inner, c.Stack, c.Starter)), share*secondsPerShare
			a.Stacks = append(a.Stacks, stack)
		}
		if c.Shapes == nil {
			emit(nil, c.Share)
			continue
		}
		var fine float64
		for _, shape := range c.Shapes {
			if share := c.Share * shape.Fraction; share >= finestSlice || c.Entry == nil {
				emit(shape.Stack, share)
			} else {
				fine += share
			}
		}
		if fine > 0 {
			emit(schedulerAtLarge, fine)
		}
	}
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
		k := key{cause: causeOf(f)}
		if f.To == nil || k.cause == "" {
			continue
		}
		k.to = cmp.Or(f.To.User, f.To.Origin)
		if f.From != nil {
			k.from = cmp.Or(f.From.User, f.From.Origin)
		} else if k.cause == "go" {
			k.from, k.to = k.to, callstack.Frame{Func: f.Family.Entry}
		}
		if totals[k] == nil {
			totals[k], keys = &report.Wake{Cause: k.cause}, append(keys, k)
		}
		totals[k].Count += f.Count
		totals[k].Share += f.Share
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
func causeOf(f *bill.Flow) string {
	switch {
	case f.Kind == exectrace.Timer || f.Kind == exectrace.Created && f.Family.Callback:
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
