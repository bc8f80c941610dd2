package bill

import (
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
)

// Pools are shared out among what the traces saw. This file finds what they
// missed, so that its cost does not land on a bystander.

const (
	// A line that switched in this many samples, and this share of them all, did so far too often for a trace of that time to miss.
	unseenSamples = 8
	unseenShare   = 0.02
	// With this many samples in the user's code, a trace of the same activity knows some of their functions.
	samplesToMatch = 30
)

// switches reports whether a sample was parking, waking or starting a goroutine.
func switches(c goruntime.Class) bool {
	return c.Pool == goruntime.NoPool && (c.Op == goruntime.Go || c.Op.IsChannel() && c.Has(goruntime.Blocking))
}

// findUnseen sets Unseen, Unrelated and each window's unseen part.
func (b *Bill) findUnseen(windows []*window) {
	if len(b.Evidence.Traces) == 0 {
		return
	}
	b.Unrelated = b.Evidence.Program.Origin == capture.FromFiles && b.sharesNoCode(windows)
	// A trace may put an operation on another line, or under another name, than a profile does.
	traced := map[string]bool{}
	for _, e := range b.Entries {
		traced[e.At().Func] = traced[e.At().Func] || len(e.Waits)+len(e.Wakes) > 0
	}
	for _, e := range b.Entries {
		var share float64
		for _, c := range e.Charges {
			if c.Evidence == report.Measured && switches(c.Class) {
				share += c.Share
			}
		}
		if !traced[e.At().Func] && share >= unseenShare && share*float64(b.Samples) >= unseenSamples {
			b.Unseen = append(b.Unseen, e)
		}
	}
	sortDearestFirst(b.Unseen)
	for _, w := range windows {
		w.unseen = b.unseenPart(w)
	}
}

// sharesNoCode reports whether the user's code in the profiles is nearly all absent from the traces.
func (b *Bill) sharesNoCode(windows []*window) bool {
	traced := map[callstack.Frame]bool{}
	function := func(f callstack.Frame) callstack.Frame { return callstack.Frame{Func: f.Func, File: f.File} }
	for _, flow := range b.Flows {
		for _, stack := range []callstack.Stack{framesOf(flow.At), framesOf(flow.By)} {
			for _, f := range stack {
				traced[function(f)] = true
			}
		}
	}
	var users, known time.Duration
	for _, s := range sumShapes(windows, func(goruntime.Class) bool { return true }) {
		isUsers, isKnown := false, false
		for _, f := range s.stack {
			// Its callers count too: a handler that never blocks is in no trace, but its server is.
			isUsers = isUsers || b.Owners.Of(f).User
			isKnown = isKnown || isUsers && traced[function(f)] && !goruntime.IsWrapper(f.Func)
		}
		if isUsers {
			users += s.time
		}
		if isKnown {
			known += s.time
		}
	}
	return b.shareOf(users)*float64(b.Samples) >= samplesToMatch && 50*known < users
}

func (b *Bill) unseenPart(w *window) float64 {
	if b.Unrelated {
		return 1
	}
	var all, unseen time.Duration
	for _, s := range w.samples {
		if !switches(s.class) {
			continue
		}
		all += s.time
		at := frameAt(s.stack, s.class.Caller)
		if slices.ContainsFunc(b.Unseen, func(e *Entry) bool { return e.At() == at }) {
			unseen += s.time
		}
	}
	return float64(unseen) / float64(max(all, 1))
}
