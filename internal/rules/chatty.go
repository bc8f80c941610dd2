package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/bill"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

const (
	// An item with more work than this is worth its hand-off. What it then costs
	// is the price of waking an idle process, which batching cannot lower much.
	tinyItem = 50 * time.Microsecond
	// batchWork is the work in a batch whose hand-off costs a few per cent, even
	// when it wakes a thread.
	batchWork = 150 * time.Microsecond
	// plainHandOff is a typical send and receive that do not block.
	plainHandOff = 60 * time.Nanosecond
	// Fewer wake-ups than this are not a pattern.
	strayWakes = 5
	// selectExcess is the part of a select's cost that a plain operation would not have.
	selectExcess = 0.6
)

var handOffOps = []goruntime.Op{
	goruntime.Send, goruntime.Select, goruntime.TrySelect, goruntime.Receive, goruntime.Close,
	goruntime.CondSignal, goruntime.CondWait,
}

func findChattyChannels(l *ledger) {
	for seed := range l.seeds(handOffOps...) {
		g := l.handOffGroup(group{seed})
		h := l.handOffsOf(g)
		if !h.isChatty() || l.cost(g.only(goruntime.Lock)...) > 2*l.cost(g.except(goruntime.Lock)...) {
			continue
		}
		f := newFinding(ChattyChannel, l.lead(g, handOffOps...).Site, "items cross between goroutines one at a time here, and each carries little work")
		h.describe(f)
		f.BatchSize = batchSize(h.work)
		f.Remedy = fmt.Sprintf("if the two sides need not overlap, call the function directly; else send about %s items at a time in a slice, or use github.com/schedtax/schedtax/queue",
			units.Count(int64(f.BatchSize)))
		if slices.ContainsFunc(g, isPipe) {
			f.Remedy = fmt.Sprintf("wrap the pipe's writer in a bufio.Writer and its reader in a bufio.Reader, so that about %s writes cross at once", units.Count(int64(f.BatchSize)))
		}
		l.conclude(f, g, l.predictBatching(g))
	}
}

func isPipe(e *bill.Entry) bool {
	return strings.HasPrefix(e.Origin.Func, "io.(*pipe)") || strings.HasPrefix(e.Origin.Func, "net.(*pipe)")
}

// handOffGroup gathers all the stages that the same items pass through.
func (l *ledger) handOffGroup(g group) group {
	g = l.grow(g, func(member, other *bill.Entry) bool {
		if !slices.Contains(handOffOps, other.Op) && other.Op != goruntime.WaitGroup || l.isNetworkPlumbing(other) || isTimerDriven(other) {
			return false
		}
		// A buffer that is filled and then drained wakes nobody.
		unseen := l.links[member].events+l.links[other].events < strayWakes && (member.Op == goruntime.Send) != (other.Op == goruntime.Send) &&
			min(member.Share(), other.Share()) > max(member.Share(), other.Share())/lopsided
		return unseen || l.wakeEachOther(member, other) || sameFunction(member, other) || sameLine(member, other) || l.inStep(member, other)
	})
	// A queue's own lock is part of the hand-off.
	guarded := slices.DeleteFunc(slices.Clone(g), func(e *bill.Entry) bool { return e.Op.IsChannel() && e.Origin.IsZero() })
	return l.with(g, func(e *bill.Entry) bool { return e.Op == goruntime.Lock && guarded.inFunction(e.At().Func) })
}

func (l *ledger) predictBatching(g group) *prediction {
	p := l.predict()
	p.remove(g.charges(), nearlyAll)
	p.removePerItemOverhead(g)
	p.removeColdness(g, func(name string) bool { return l.runs(g, name) })
	return p
}

// handOffs describes the traffic through a group.
type handOffs struct {
	l     *ledger
	woken *exectrace.Stats
	// paced is set when timers, not other goroutines, end most of the waits.
	paced bool
	// alone is set when all the operations are in goroutines of one function.
	alone bool
	// blocking, selecting and plain split the group's cost.
	blocking, selecting, plain float64
	// work is the work for each item. It is counted if most items cause a wake-up.
	work    time.Duration
	counted bool
}

func (l *ledger) handOffsOf(g group) handOffs {
	h := handOffs{l: l, woken: g.waits(exectrace.Woken)}
	h.paced = 2*g.ticks().Count > g.waits().Count
	charges := g.charges()
	h.alone = !slices.ContainsFunc(charges, func(c *bill.Charge) bool { return c.Goroutine != charges[0].Goroutine })
	for _, c := range charges {
		switch share := l.left(c); {
		case blocks(c):
			h.blocking += share
		case c.Op == goruntime.Select:
			h.selecting += share * selectExcess
			h.plain += share * (1 - selectExcess)
		default:
			h.plain += share
		}
	}
	var items int64
	for _, e := range g {
		items = max(items, group{e}.waits(exectrace.Woken).Count)
	}
	h.counted = items >= strayWakes && l.perEvent(h.plain, h.woken.Count) < 20*plainHandOff
	if h.counted {
		h.work = h.woken.Run.Total / time.Duration(items)
	} else if h.plain > 0 {
		work := l.sum(l.work(func(c *bill.Charge) bool { return l.runs(g, c.Goroutine) }))
		h.work = time.Duration(float64(plainHandOff) * work / h.plain)
	}
	return h
}

func (h handOffs) isChatty() bool {
	switch {
	case h.paced:
		return false
	case h.woken.Count < strayWakes && h.alone && h.blocking < h.plain/4:
		return false // a goroutine's own queue hands nothing over
	case h.counted:
		return h.work < tinyItem
	}
	return h.plain+h.selecting >= report.FindingThreshold/2
}

func (h handOffs) describe(f *Finding) {
	if h.counted {
		f.measured("%s; median %s of work per hand-off", h.l.seen(h.woken.Count, "wake-ups"), units.Duration(h.woken.Run.Median()))
	} else if h.work > 0 {
		f.estimated("roughly %s of work per item; a trace cannot count the hand-offs that do not block", units.Duration(h.work))
	}
	split := fmt.Sprintf("%s of CPU is the hand-off itself, %s is blocking and waking for want of a buffer", units.Percent(h.plain), units.Percent(h.blocking))
	if h.selecting > 0 {
		split += fmt.Sprintf(", %s is extra select cases such as ctx.Done", units.Percent(h.selecting))
	}
	f.estimated("%s", split)
	switch total := h.plain + h.blocking + h.selecting; {
	case h.selecting > h.blocking:
		f.WontHelp = append(f.WontHelp, "a bigger buffer: the select costs more than the blocking")
	case h.blocking < total/4:
		f.WontHelp = append(f.WontHelp, "a bigger buffer: these operations rarely block")
	}
}

// batchSize returns a round number of items that make a batch worth its hand-off.
func batchSize(workPerItem time.Duration) int {
	const unknown = 100
	if workPerItem <= 0 {
		return unknown
	}
	sizes := []int{10, 20, 50, 100, 200, 500, 1000}
	i, _ := slices.BinarySearch(sizes, int(batchWork/workPerItem))
	return sizes[min(i, len(sizes)-1)]
}
