package rules

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// A deeper sample loses its outer frames, and with them its goroutine.
const maxProfileDepth = 60

// Growth is the cause of tiny goroutines' cost when it is this many times the rest.
const clearlyMore = 1.3

// Stacks grow wherever a call happens to overflow them, so the cause is the
// goroutine, and the line to change is the one that starts it.
func findStackGrowth(l *ledger) {
	var functions []string
	var cutShort []*bill.Charge
	growth := map[string][]*bill.Charge{}
	for _, c := range l.charges(report.Scheduler, func(c *bill.Charge) bool { return c.Op == goruntime.StackGrowth && c.Entry != nil }) {
		if len(c.Stack) >= maxProfileDepth && len(l.startsOf(c.Goroutine)) == 0 {
			cutShort = append(cutShort, c)
			continue
		}
		if growth[c.Goroutine] == nil {
			functions = append(functions, c.Goroutine)
		}
		growth[c.Goroutine] = append(growth[c.Goroutine], c)
	}
	slices.SortStableFunc(functions, func(a, b string) int { return cmp.Compare(l.sum(growth[b]), l.sum(growth[a])) })
	if len(functions) == 0 {
		starts := slices.Collect(l.free(goruntime.Go))
		l.concludeGrowth(starts[:min(len(starts), 1)], cutShort)
	}
	// The goroutines that grow most when shallow are the ones that go deep.
	for _, name := range functions {
		l.concludeGrowth(l.startsOf(name), append(growth[name], cutShort...))
		cutShort = nil
	}
}

// startsOf returns the go statements that start a function again and again.
func (l *ledger) startsOf(function string) group {
	return l.with(nil, func(e *bill.Entry) bool {
		return e.Op == goruntime.Go && slices.ContainsFunc(e.Waits, func(f *bill.Flow) bool { return f.Family.Entry == function && f.Count >= 10 })
	})
}

func (l *ledger) concludeGrowth(starts group, growth []*bill.Charge) {
	if l.sum(growth) < seedShare {
		return
	}
	g := l.with(nil, func(e *bill.Entry) bool {
		return slices.ContainsFunc(growth, func(c *bill.Charge) bool { return c.Entry == e })
	})
	if len(g) == 0 {
		return
	}
	f := newFinding(StackGrowth, l.lead(g).Site, "fresh goroutines outgrow their stacks in this call, and each stack is copied again and again")
	p := l.predict()
	p.remove(growth, nearlyAll)
	if len(starts) > 0 && !l.isNetworkPlumbing(starts[0]) {
		j := l.jobsOf(starts[0])
		rest := l.jobGroup(j).except(goruntime.StackGrowth)
		if clearlyMore*l.cost(rest...) > l.sum(growth) && j.life.Median() <= tinyJob {
			return // having fewer goroutines removes both costs
		}
		f.Site, f.Headline = starts[0].Site, "goroutines started here outgrow their stacks, and each stack is copied again and again"
		if j.created > 0 {
			f.measured("%s, each with a small new stack", l.seen(j.created, "starts"))
		}
		// Workers pay for a hand-off where these paid for a start.
		p.remove(rest.charges(), aboutHalf)
		p.removeColdness(g, func(name string) bool { return j.functions[name] })
		g = append(g, rest...)
	}
	f.Remedy = "run the jobs on a few long-lived workers, whose stacks stay grown; or make the deep calls shallower and their frames smaller"
	l.conclude(f, g, p)
}
