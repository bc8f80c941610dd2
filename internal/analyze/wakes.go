package analyze

// This file sums up who wakes whom.

import (
	"cmp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// maxWakes bounds the table on the page.
const maxWakes = 60

// A wakeKey is what the flows of one edge have in common.
type wakeKey struct {
	from, to callstack.Frame
	cause    string
}

func (a *analysis) addWakes() {
	a.Wakes.Seconds = a.subject.Watched.Seconds()
	a.Wakes.Sampled = a.subject.Counting == evidence.AtRandom

	var keys []wakeKey
	totals := map[wakeKey]*report.Wake{}
	for _, f := range a.subject.Flows {
		if f.To == nil || causeOf(f) == "" {
			continue
		}
		key := wakeKeyOf(f)
		if totals[key] == nil {
			totals[key] = &report.Wake{Cause: key.cause}
			keys = append(keys, key)
		}
		// The woken line's cost of parking and waking is divided evenly among its events.
		blocking := f.To.Charges.Where((*attribute.Charge).Blocks).Share()
		totals[key].Share += blocking * float64(f.Count) / float64(max(f.To.Events(), 1))
		totals[key].Count += f.Count
	}
	slices.SortStableFunc(keys, func(x, y wakeKey) int {
		return cmp.Or(cmp.Compare(totals[y].Share, totals[x].Share), cmp.Compare(totals[y].Count, totals[x].Count))
	})
	for _, key := range keys[:min(len(keys), maxWakes)] {
		wake := *totals[key]
		wake.From = a.places.location(key.from)
		wake.To = a.places.location(key.to)
		a.Wakes.Edges = append(a.Wakes.Edges, wake)
	}
}

func wakeKeyOf(f *attribute.Flow) wakeKey {
	key := wakeKey{to: f.To.Line(), cause: causeOf(f)}
	switch {
	case f.From != nil && key.cause != "timer":
		key.from = f.From.Line()
	case key.cause == "go":
		// A go statement leads from its own line to the function that it starts.
		key.from = key.to
		key.to = callstack.Frame{Func: cmp.Or(f.Waiter.Function, "new goroutines")}
	}
	return key
}

// causeOf returns "" for a flow that is no wake-up.
func causeOf(f *attribute.Flow) string {
	switch {
	case f.Kind == evidence.Timer || f.Kind == evidence.Created && f.To.Op == goruntime.TimerFire:
		return "timer"
	case f.Kind == evidence.Polled:
		return "network"
	case f.Kind == evidence.Created:
		return "go"
	case f.Kind != evidence.Woken:
		return ""
	case f.Op.IsChannel():
		return "channel"
	case f.Op == goruntime.Lock:
		return "lock"
	case f.Op == goruntime.CondWait:
		return "cond"
	case f.Op == goruntime.WaitGroup:
		return "waitgroup"
	}
	return "other"
}
