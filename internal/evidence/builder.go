package evidence

import "time"

// A Builder makes a segment from events. It adds up those that are alike.
type Builder struct {
	// Segment holds the fields that are not sums. Finish fills in the rest.
	Segment

	samples Table[Circumstances, Sample]
	flows   Table[Edge, Flow]
	uses    Table[Operation, Use]
	lives   Table[Family, Lives]
	stops   Table[*Site, Stop]
}

// AddSample adds CPU time.
func (b *Builder) AddSample(c Circumstances, w Weight) {
	b.samples.Row(c, Sample{Circumstances: c}).Add(w)
}

// Flow returns the counts of an edge. The pointer is valid until the next call.
func (b *Builder) Flow(e Edge) *Stats { return &b.flows.Row(e, Flow{Edge: e}).Stats }

// AddUse counts an operation.
func (b *Builder) AddUse(op Operation, count int64) {
	b.uses.Row(op, Use{Operation: op}).Count += count
}

// LivesOf returns the running times of a family's goroutines. The pointer is valid until the next call.
func (b *Builder) LivesOf(f Family) *Histogram { return &b.lives.Row(f, Lives{Family: f}).Ran }

// AddStops counts stops of the world, which took some time in all.
func (b *Builder) AddStops(site *Site, count int64, total time.Duration) {
	stop := b.stops.Row(site, Stop{Site: site})
	stop.Count += count
	stop.Time += total
}

// Finish returns the segment. The builder must not be used afterwards.
func (b *Builder) Finish() *Segment {
	s := b.Segment
	s.Samples = b.samples.Rows
	s.Flows = b.flows.Rows
	s.Uses = b.uses.Rows
	s.Lives = b.lives.Rows
	s.Stops = b.stops.Rows
	return &s
}
