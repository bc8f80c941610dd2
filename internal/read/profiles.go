package read

import (
	"io"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/goruntime"
)

func isProfile(kind capture.Kind) bool {
	return kind == capture.CPUProfile || kind == capture.HeapProfile || kind == capture.GoroutineProfile || kind == capture.Creators
}

// siteOf gives a sample with no frames a site all the same, so that its time is not lost.
func siteOf(stack callstack.Stack) *evidence.Site {
	if len(stack) == 0 {
		stack = callstack.Stack{{Func: "runtime._ExternalCode"}}
	}
	return evidence.NewSite(stack, nil)
}

func (r *reader) readCPU(w capture.Window, in io.Reader) (evidence.Segments, error) {
	profile, err := r.profiles.ReadCPU(in)
	if err != nil {
		return nil, err
	}
	r.noteTime(w, profile.Taken)
	var b evidence.Builder
	b.Start = w.Start
	b.End = w.End
	b.Sampled = profile.Duration
	b.TraceBytes = w.TraceBytes
	b.Counters, b.Gauges = countersOf(w)
	for _, s := range profile.Samples {
		family := evidence.Family{Function: goruntime.Entry(s.Stack)}
		b.AddSample(evidence.Circumstances{Site: siteOf(s.Stack), Family: family}, evidence.WeightOf(s.Time, s.Count))
	}
	return evidence.Segments{b.Finish()}, nil
}

// A heapSeries turns one process's heap profiles, which count from its start, into what was allocated between them.
type heapSeries struct {
	// totals and bytes are from the latest profile, which was taken at end.
	totals map[*evidence.Site]evidence.Allocation
	bytes  int64
	end    time.Duration
	// beforeCapture is the first profile of a process that was already running, until a later one shows any allocation.
	beforeCapture *evidence.Heap
}

func (r *reader) readHeap(w capture.Window, in io.Reader) (evidence.Segments, error) {
	samples, err := r.profiles.ReadHeap(in)
	if err != nil {
		return nil, err
	}
	var totals evidence.Table[*evidence.Site, evidence.Allocation]
	for _, s := range samples {
		site := siteOf(s.Stack)
		total := totals.Row(site, evidence.Allocation{Site: site})
		total.Objects += s.Objects
		total.Bytes += s.Bytes
		total.LiveObjects += s.LiveObjects
		total.LiveBytes += s.LiveBytes
	}
	series, known := r.heaps[w.Replica]
	if !known {
		series = new(heapSeries)
		r.heaps[w.Replica] = series
	}
	segment := &evidence.Segment{Start: min(series.end, w.End), End: w.End, Heap: series.next(totals.Rows)}
	series.end = w.End
	_, segment.Gauges = countersOf(w)
	if !known && r.Program.Origin == capture.FromAttach {
		series.beforeCapture = segment.Heap
	}
	return evidence.Segments{segment}, nil
}

// next returns what was allocated since the previous profile.
func (h *heapSeries) next(totals []evidence.Allocation) *evidence.Heap {
	var bytes int64
	for _, total := range totals {
		bytes += total.Bytes
	}
	previous := h.totals
	if bytes < h.bytes {
		previous = nil // the totals fell, so this is another process
	}
	if bytes > h.bytes && h.beforeCapture != nil {
		// What a service allocated in its whole life says less about its collector's present work.
		for i := range h.beforeCapture.Allocations {
			h.beforeCapture.Allocations[i].Objects = 0
			h.beforeCapture.Allocations[i].Bytes = 0
		}
		h.beforeCapture = nil
	}
	h.bytes = bytes
	h.totals = map[*evidence.Site]evidence.Allocation{}

	heap := new(evidence.Heap)
	for _, a := range totals {
		h.totals[a.Site] = a
		a.Objects = max(a.Objects-previous[a.Site].Objects, 0)
		a.Bytes = max(a.Bytes-previous[a.Site].Bytes, 0)
		if a.Bytes > 0 || a.LiveBytes > 0 {
			heap.Allocations = append(heap.Allocations, a)
		}
	}
	return heap
}

func (r *reader) readGoroutines(w capture.Window, in io.Reader) (evidence.Segments, error) {
	samples, taken, err := r.profiles.ReadGoroutines(in)
	if err != nil {
		return nil, err
	}
	census := &evidence.Census{At: w.End}
	if r.Program.Origin == capture.FromFiles {
		census.At = taken // loose files share no other clock
	}
	for _, s := range samples {
		group := evidence.Group{Family: evidence.Family{Function: goruntime.Entry(s.Stack)}, Site: siteOf(s.Stack), Alive: s.Count}
		if !s.Creator.IsZero() {
			group.Family.Start = evidence.NewSite(callstack.Stack{s.Creator}, nil)
		}
		census.Groups = append(census.Groups, group)
	}
	segment := &evidence.Segment{Replica: w.Replica, Start: w.End, End: w.End, Census: census}
	if w.Kind == capture.Creators {
		r.dumps = append(r.dumps, segment)
		return nil, nil
	}
	r.snapshots = append(r.snapshots, segment)
	return evidence.Segments{segment}, nil
}
