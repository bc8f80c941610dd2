package exectrace

import (
	"time"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/goruntime"
)

const mainGoroutine trace.GoID = 1

// A tracker follows goroutines and Ps through one trace.
type tracker struct {
	reader  *Reader
	summary *Summary
	first   trace.Time
	now     trace.Time

	goroutines map[trace.GoID]*goroutine
	procs      []proc
	lastOn     map[trace.ThreadID]trace.GoID
	// exitedRecords are used again, since a trace may start millions of goroutines.
	exitedRecords []*goroutine
	// latest is the edge that most recently gave an idle P a reason to start.
	latest *Stats
	// unplaced holds the wake-ups of goroutines whose wait began before the trace.
	unplaced []*unplaced

	// parked and carried are the waits and the stall that the previous trace ended in.
	parked   map[trace.GoID]*Stack
	carried  time.Duration
	timeline slicer
	delays   delays
}

// An unplaced edge lacks its wait. The goroutine's next one stands in, as most loop.
type unplaced struct {
	edge  Edge
	stats Stats
}

func newTracker(r *Reader) *tracker {
	return &tracker{
		reader:     r,
		summary:    &Summary{Edges: map[Edge]*Stats{}, Families: map[*Family]*Census{}, Partial: map[Edge]Waiting{}},
		timeline:   slicer{sliceLength: finestSlice},
		goroutines: map[trace.GoID]*goroutine{},
		lastOn:     map[trace.ThreadID]trace.GoID{},
	}
}

func (t *tracker) observe(e *event) {
	t.summary.Events++
	if e.Kind == boundary {
		return
	}
	if t.now = e.Time; t.first == 0 {
		t.first = t.now
		t.resumeSeam()
	}
	t.delays.observe(e, t.now.Sub(t.first), t.goroutines)
	switch e.Kind {
	case transition:
		t.goroutineChanged(e)
	case procStart, procStop:
		t.procChanged(e)
	case procsSet:
		t.summary.GOMAXPROCS = int(min(max(e.Subject, 0), maxProcs))
	}
}

func (t *tracker) stats(edge Edge) *Stats {
	s := t.summary.Edges[edge]
	if s == nil {
		s = new(Stats)
		t.summary.Edges[edge] = s
	}
	return s
}

// count records one event on an edge.
func (t *tracker) count(edge Edge) *Stats {
	s := t.stats(edge)
	s.Count++
	return s
}

func (t *tracker) census(f *Family) *Census {
	c := t.summary.Families[f]
	if c == nil {
		c = new(Census)
		t.summary.Families[f] = c
	}
	return c
}

func (t *tracker) admit(id trace.GoID, born bool) *goroutine {
	var g *goroutine
	if n := len(t.exitedRecords); n > 0 {
		g, t.exitedRecords = t.exitedRecords[n-1], t.exitedRecords[:n-1]
	} else {
		g = new(goroutine)
	}
	*g = goroutine{id: id, thread: trace.NoThread, proc: trace.NoProc}
	t.goroutines[id] = g
	if !born {
		g.family = t.reader.known[id]
	}
	if id == mainGoroutine { // its stack may be in an init function
		g.family = t.reader.family(familyKey{entry: goruntime.MainEntry}, nil)
	}
	t.summary.Goroutines++
	return g
}

// place gives a goroutine whose creation was not seen a family, by its own stack.
func (t *tracker) place(g *goroutine, own *Stack) {
	switch {
	case own == nil:
	case g.family == nil:
		g.family = t.reader.family(familyKey{entry: goruntime.Entry(own.Frames)}, nil)
	case g.family.wrapped && own.Caller < len(own.Frames):
		g.family.Entry, g.family.wrapped = goruntime.Entry(own.Frames), false
	}
}

func (t *tracker) finish() *Summary {
	for _, u := range t.unplaced {
		if u.edge.At != nil {
			t.stats(u.edge).Add(&u.stats)
		}
	}
	t.timeline.advance(t.now.Sub(t.first), t.summary.GOMAXPROCS)
	t.finishWaits()
	t.reader.known = make(map[trace.GoID]*Family, len(t.goroutines))
	for _, g := range t.goroutines {
		t.countLast(g, g.gone)
		if g.family != nil && !g.gone {
			t.reader.known[g.id] = g.family
			census := t.census(g.family)
			census.Alive++
			census.Run += g.ran
		}
	}
	t.timeline.finish(&t.summary.Occupancy, t.summary.GOMAXPROCS)
	t.summary.Span = time.Duration(t.now - t.first)
	t.summary.Timeline = t.delays.finish(t.summary)
	return t.summary
}
