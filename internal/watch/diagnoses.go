package watch

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/source"
	"github.com/schedtax/schedtax/internal/watch/store"
)

const (
	// A target is diagnosed once it has this many samples, and no sooner than after fewestIntervals.
	// A quiet one is diagnosed after mostIntervals all the same.
	enoughSamples   = 200
	fewestIntervals = 2
	mostIntervals   = 12
	// maxPending bounds the segments that wait for one target's diagnosis.
	maxPending = 40
)

// diagnoses holds the evidence that the metrics have yet to count.
type diagnoses struct {
	interval time.Duration
	roots    []string
	metrics  *metrics

	mu      sync.Mutex
	pending map[store.Target]*pending
}

type pending struct {
	store.Evidence
	samples int64
}

func newDiagnoses(options Options, m *metrics) *diagnoses {
	return &diagnoses{
		interval: options.Interval, roots: source.Roots(options.SourceDirs), metrics: m,
		pending: map[store.Target]*pending{},
	}
}

func (d *diagnoses) add(target store.Target, e store.Evidence) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.pending[target]
	if p == nil {
		p = new(pending)
		d.pending[target] = p
	}
	for _, s := range e.Segments {
		for i := range s.Samples {
			p.samples += s.Samples[i].Count
		}
	}
	p.Append(e)
	if len(p.Segments) > maxPending {
		p.Segments = evidence.Segments{evidence.Merge(p.Segments...)}
	}
}

// runDue diagnoses the targets that are due, the longest waiting first, for as long as mayGoOn allows.
func (d *diagnoses) runDue(now time.Time, mayGoOn func() bool) {
	for mayGoOn() {
		target, p := d.takeDue(now)
		if p == nil {
			return
		}
		if p.samples == 0 && len(p.Segments.WithEvents()) == 0 {
			d.metrics.add(target, nil, 0, now)
			continue
		}
		// A pprof address is sampled for only a part of the time.
		cpuSeconds := p.Segments.CPUsInUse() * p.Program.Wall.Seconds()
		// The source is read anew each time. Keeping it for every program would take more memory than all the rest.
		finder := source.NewFinder(source.NewOwners(p.Program.Modules), d.roots, nil)
		d.metrics.add(target, analyze.Diagnose(p.Program, p.Segments, finder), cpuSeconds, now)
	}
}

func (d *diagnoses) takeDue(now time.Time) (store.Target, *pending) {
	d.mu.Lock()
	defer d.mu.Unlock()
	byAge := func(a, b store.Target) int { return d.pending[a].Program.Started.Compare(d.pending[b].Program.Started) }
	for _, target := range slices.SortedFunc(maps.Keys(d.pending), byAge) {
		p := d.pending[target]
		age := now.Sub(p.Program.Started)
		if p.samples >= enoughSamples && age >= fewestIntervals*d.interval || age >= mostIntervals*d.interval {
			delete(d.pending, target)
			return target, p
		}
	}
	return store.Target{}, nil
}
