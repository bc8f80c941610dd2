package exectrace

// A Headcount follows the number of goroutines alive through one trace.
// Coroutines and the goroutines of C threads are left out.
type Headcount struct {
	// Inherited counts those that were alive when the trace began.
	Inherited, Started, Ended int64
	// growth is the most by which Started has led Ended.
	growth int64
}

// Peak returns the most that were alive at once.
func (h Headcount) Peak() int64 { return h.Inherited + h.growth }

// Left returns the number alive at the trace's end.
func (h Headcount) Left() int64 { return h.Inherited + h.Started - h.Ended }

func (h *Headcount) start() {
	h.Started++
	h.growth = max(h.growth, h.Started-h.Ended)
}

func (t *tracker) countStart(g *goroutine) {
	g.census.Heads.start()
	if !g.family.System {
		t.summary.Heads.start()
		t.timeline.alive.change++
	}
}

// countLast counts g at its exit or at the trace's end, by when it is known
// whose an inherited goroutine is.
func (t *tracker) countLast(g *goroutine, exited bool) {
	if g.born && g.census == nil {
		return
	}
	inherited, ended := oneIf(!g.born), oneIf(exited)
	if g.family != nil {
		heads := &t.censusOf(g).Heads
		heads.Inherited += inherited
		heads.Ended += ended
	}
	if g.family == nil || !g.family.System {
		t.summary.Heads.Inherited += inherited
		t.summary.Heads.Ended += ended
		t.timeline.alive.initial += inherited
		t.timeline.alive.change -= ended
	}
}

// censusOf saves a lookup for a goroutine whose start was seen.
func (t *tracker) censusOf(g *goroutine) *Census {
	if g.census != nil {
		return g.census
	}
	return t.census(g.family)
}
