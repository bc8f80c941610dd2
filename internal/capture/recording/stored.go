package recording

import (
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
)

// storedParts is how many segments a stored recording becomes.
const storedParts = 32

// Segments converts a recording of a whole run, as a capture of format 2 holds
// it. The counters are of the whole run too, and the gauges from its end.
func (r *Recording) Segments(counters evidence.Counters, gauges evidence.Gauges) evidence.Segments {
	// The number of goroutines at the end says nothing of their number earlier.
	gauges.Goroutines = 0
	var series Series
	sites := sitesOf(r)
	parts := r.split()
	for i := range parts {
		series.add(&parts[i], sites, counters.Over(r.Length/time.Duration(len(parts))), gauges)
	}
	return series.Segments()
}

// split cuts a recording into parts of equal length. What has no time is shared out evenly.
func (r *Recording) split() []Recording {
	n := storedParts
	// A process that was watched from outside gave one sample for all of its time in the kernel.
	if r.Watched > 0 || r.Length < storedParts {
		n = 1
	}
	parts := make([]Recording, n)
	step := max(r.Length/time.Duration(n), 1)
	partAt := func(at time.Duration) *Recording { return &parts[min(max(int(at/step), 0), n-1)] }
	for i := range parts {
		part := &parts[i]
		part.Length = step * time.Duration(i+1)
		for _, use := range r.Uses {
			use.Count = (use.Count + int64(i)) / int64(n)
			part.Uses = append(part.Uses, use)
		}
	}
	parts[0].Watched = r.Watched
	parts[0].Unsampled = r.Unsampled
	for _, s := range r.Samples {
		partAt(s.At).Samples = append(partAt(s.At).Samples, s)
	}
	for _, w := range r.Waits {
		partAt(w.Began).Waits = append(partAt(w.Began).Waits, w)
	}
	for _, life := range r.Lives {
		partAt(life.Ended).Lives = append(partAt(life.Ended).Lives, life)
	}
	for _, p := range r.Pauses {
		partAt(p.Began).Pauses = append(partAt(p.Began).Pauses, p)
	}
	for _, f := range r.Freezes {
		partAt(f.Began).Freezes = append(partAt(f.Began).Freezes, f)
	}
	for _, h := range r.Holdups {
		// There are no samples to explain one that ends later.
		if h.Ended <= r.Length {
			partAt(h.Ended).Holdups = append(partAt(h.Ended).Holdups, h)
		}
	}
	return parts
}
