package exectrace

import (
	"time"

	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read/idtable"
	"github.com/schedtax/schedtax/internal/read/traceevent"
)

const mainGoroutine traceevent.GoID = 1

// A tracker follows goroutines and Ps through one trace.
type tracker struct {
	reader  *Reader
	summary *Summary
	first   traceevent.Time
	now     traceevent.Time

	edges  [cacheSlots]cachedEdge
	spawns [cacheSlots]spawn

	goroutines *idtable.Table[goroutine]
	procs      []proc
	lastOn     map[traceevent.ThreadID]traceevent.GoID
	// latest is the edge that most recently gave an idle P a reason to start.
	latest *Stats
	// unplaced holds the wake-ups of goroutines whose wait began before the trace.
	unplaced []*unplaced

	// parked and carried are the waits and the stall that the previous trace ended in.
	parked   map[traceevent.GoID]*Stack
	carried  time.Duration
	timeline timeline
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
		timeline:   timeline{sliceLength: finestSlice},
		goroutines: &r.goroutines,
		lastOn:     map[traceevent.ThreadID]traceevent.GoID{},
	}
}

func (t *tracker) observe(event *traceevent.Event) {
	t.summary.Events++
	if event.Kind == traceevent.Boundary {
		return
	}
	if t.now = event.Time; t.first == 0 {
		t.first = t.now
		t.resumeSeam()
	}
	switch event.Kind {
	case traceevent.Transition:
		t.goroutineChanged(event)
	case traceevent.ProcStart, traceevent.ProcStop:
		t.procChanged(event)
	case traceevent.MaxProcs:
		t.summary.GOMAXPROCS = int(min(max(event.Subject, 0), maxProcs))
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

func (t *tracker) census(f *Family) *Census {
	c := t.summary.Families[f]
	if c == nil {
		c = new(Census)
		t.summary.Families[f] = c
	}
	return c
}

func (t *tracker) admit(id traceevent.GoID, born bool) *goroutine {
	g := t.goroutines.Add(id)
	g.id, g.thread, g.proc = id, traceevent.None, traceevent.None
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
	t.reader.known = make(map[traceevent.GoID]*Family, t.goroutines.Len())
	for g := range t.goroutines.All() {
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
	return t.summary
}
