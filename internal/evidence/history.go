package evidence

import (
	"slices"
	"time"
)

// maxHistory is enough segments to place a cause within a few per cent of a run.
const maxHistory = 64

// A History holds one process's segments in bounded memory. The zero History is empty.
type History struct {
	Segments Segments
}

// Add appends a segment. If there are then too many, it merges the two neighbours that are shortest together.
func (h *History) Add(s *Segment) {
	h.Segments = append(h.Segments, s)
	if len(h.Segments) <= maxHistory {
		return
	}
	shortest := 0
	for i := range len(h.Segments) - 1 {
		if h.cost(i) < h.cost(shortest) {
			shortest = i
		}
	}
	merged := Merge(h.Segments[shortest], h.Segments[shortest+1])
	h.Segments = slices.Replace(h.Segments, shortest, shortest+2, merged)
}

// cost says how much detail is lost by merging a segment with the next. The
// start of a run counts extra, so that --warmup can still cut a long run finely.
func (h *History) cost(i int) time.Duration {
	const earlySegments, earlyFactor = 8, 16
	length := h.Segments[i+1].End - h.Segments[i].Start
	if i < earlySegments {
		return earlyFactor * length
	}
	return length
}
