package exectrace

import (
	"slices"
	"time"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/evidence"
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
	// recent holds some of those again, by the low bits of their ids.
	recent [1024]*goroutine
	procs  []proc
	lastOn map[trace.ThreadID]trace.GoID
	// exitedRecords are used again, since a trace may start millions of goroutines.
	exitedRecords []*goroutine
	// latest is the edge that most recently gave an idle P a reason to start.
	latest       *evidence.Stats
	recentEdges  [4]countedEdge
	edgesCounted int
	// unplaced holds the wake-ups of goroutines whose wait began before the trace.
	unplaced []*unplaced

	// parked and carried are the waits and the stall that the previous trace ended in.
	parked   map[trace.GoID]*evidence.Site
	carried  time.Duration
	timeline slicer
	delays   delays
}

type countedEdge struct {
	Edge
	stats *evidence.Stats
}

// An unplaced edge lacks its wait. The goroutine's next one stands in, as most loop.
type unplaced struct {
	edge  Edge
	stats evidence.Stats
}

func newTracker(r *Reader) *tracker {
	return &tracker{
		reader:     r,
		summary:    &Summary{Edges: map[Edge]*evidence.Stats{}, Families: map[*Family]*Census{}, Partial: map[Edge]evidence.Waiting{}},
		timeline:   slicer{sliceLength: finestSlice},
		delays:     newDelays(),
		goroutines: map[trace.GoID]*goroutine{},
		lastOn:     map[trace.ThreadID]trace.GoID{},
	}
}

func (t *tracker) observe(e *event) {
	t.summary.Events++
	if e.Kind == boundary {
		return
	}
	t.now = e.Time
	if t.first == 0 {
		t.first = t.now
		t.resumeSeam()
	}
	t.delays.advance(t.now.Sub(t.first))
	switch e.Kind {
	case transition:
		t.goroutineChanged(e)
	case procStart, procStop:
		t.procChanged(e)
		t.delays.procsSeen = len(t.procs)
	case procsSet:
		t.summary.GOMAXPROCS = int(min(max(e.Subject, 0), maxProcs))
		t.delays.Procs = t.summary.GOMAXPROCS
	case rangeBegin, rangeEnd:
		t.delays.rangeChanged(e, t.find(e.Actor))
	}
}

// find returns a goroutine's record, or nil. Nearly every event is about one of the last few, so those are at hand.
func (t *tracker) find(id trace.GoID) *goroutine {
	slot := &t.recent[uint64(id)%uint64(len(t.recent))]
	if *slot == nil || (*slot).id != id {
		g := t.goroutines[id]
		if g == nil {
			return nil
		}
		*slot = g
	}
	return *slot
}

func (t *tracker) stats(edge Edge) *evidence.Stats {
	s := t.summary.Edges[edge]
	if s == nil {
		s = new(evidence.Stats)
		t.summary.Edges[edge] = s
	}
	return s
}

// count records one event on an edge. A busy program repeats a few edges, so the latest are at hand.
func (t *tracker) count(edge Edge) *evidence.Stats {
	i := slices.IndexFunc(t.recentEdges[:], func(c countedEdge) bool { return c.stats != nil && c.Edge == edge })
	if i < 0 {
		t.edgesCounted++
		i = t.edgesCounted % len(t.recentEdges)
		t.recentEdges[i] = countedEdge{edge, t.stats(edge)}
	}
	s := t.recentEdges[i].stats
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
		g = t.exitedRecords[n-1]
		t.exitedRecords = t.exitedRecords[:n-1]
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
func (t *tracker) place(g *goroutine, own *evidence.Site) {
	switch {
	case own == nil:
	case g.family == nil:
		g.family = t.reader.family(familyKey{entry: goruntime.Entry(own.Stack)}, nil)
	case g.family.wrapped && own.Caller < len(own.Stack):
		g.family.Entry = goruntime.Entry(own.Stack)
		g.family.wrapped = false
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
