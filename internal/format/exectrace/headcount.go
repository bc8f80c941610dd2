package exectrace

func (t *tracker) countStart(g *goroutine) {
	g.census.Heads.Start()
	if !g.family.System {
		t.summary.Heads.Start()
		t.timeline.alive.change++
	}
}

// countLast counts g at its exit or at the trace's end, by when it is known
// whose an inherited goroutine is.
func (t *tracker) countLast(g *goroutine, exited bool) {
	if g.born && g.census == nil {
		return
	}
	inherited := oneIf(!g.born)
	ended := oneIf(exited)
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
