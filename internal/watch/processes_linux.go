//go:build amd64 || arm64

package watch

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/schedtax/schedtax/internal/capture/perf"
	"github.com/schedtax/schedtax/internal/watch/host"
	"github.com/schedtax/schedtax/internal/watch/store"
)

const (
	// tick is the average time between two collections of samples.
	tick = time.Second
	// A glimpse is a brief window in which hardware breakpoints count a process's scheduler
	// events. glimpsesPerTick limits them, however much CPU is to spare.
	glimpsesPerTick = 4
	// Evidence is stored at each interval if it holds this many samples. A quiet
	// process's waits for up to quietIntervals, so that many of them cost little.
	busySamples    = 25
	quietIntervals = 6
)

// processes samples the processes that are being followed.
type processes struct {
	*Watcher
	sampler  *perf.Sampler
	followed map[int]*followed
	finder
	// thinning is how many times rarer than usual the samples are, and lost how many were lost so far.
	thinning int
	lost     int64
}

// A followed is one process that is being sampled.
type followed struct {
	*perf.Followed
	host.Process
	target store.Target
	// gone is set once a scan has missed it.
	gone bool
	// stored is set once some of its evidence has been stored. The first comes early, so that it is soon listed.
	stored bool
}

func newProcesses(w *Watcher) (*processes, error) {
	sampler, err := perf.NewSampler()
	if err != nil {
		return nil, err
	}
	p := &processes{Watcher: w, sampler: sampler, followed: map[int]*followed{}, thinning: 1}
	if err := p.followNamed(); err != nil {
		sampler.Close()
		return nil, err
	}
	return p, nil
}

func (p *processes) run(ctx context.Context) {
	defer p.sampler.Close()
	const trimEvery = time.Minute
	var scanned time.Time
	trimmed := time.Now()
	for running := true; running; {
		if time.Since(scanned) >= p.Interval/4 && p.budget.allows(essential) {
			p.scan()
			scanned = time.Now()
		}
		// An uneven tick keeps the glimpses from falling on one phase of a program's periodic work.
		running = sleep(ctx, tick/2+rand.N(tick))
		p.sampler.Collect()
		p.metrics.lostSamples.Add(float64(p.sampler.Lost - p.lost))
		p.lost = p.sampler.Lost
		p.storeDue(!running)
		p.adjustRate()
		for range glimpsesPerTick {
			if !running || !p.budget.allows(extra) || !p.sampler.Glimpse() {
				break
			}
		}
		if time.Since(trimmed) >= trimEvery {
			p.sampler.Trim()
			trimmed = time.Now()
		}
	}
}

// storeDue stores the evidence that is due, or all of it if the watcher is stopping.
func (p *processes) storeDue(stopping bool) {
	for pid, f := range p.followed {
		over := stopping || f.gone || f.IsOver()
		if !over && !p.isDue(f) {
			continue
		}
		program, segments := f.Cut()
		f.stored = true
		p.record(f.target, store.Evidence{Program: program, Segments: segments})
		if f.Failure != nil {
			p.logf("%s (%s) is skipped from now on: %v", f.target.Program, f.target.Where(), f.Failure)
			p.reject(f.Process)
		} else if over && !stopping {
			p.logf("%s (%s) has ended", f.target.Program, f.target.Where())
		}
		if over || f.Failure != nil {
			p.sampler.Drop(f.Followed)
			delete(p.followed, pid)
			p.metrics.targets.Dec()
		}
	}
}

func (p *processes) isDue(f *followed) bool {
	open := time.Since(f.Program.Started)
	switch {
	case !p.budget.allows(essential):
		return open >= 5*quietIntervals*p.Interval
	case (f.Samples() >= busySamples || !f.stored) && p.budget.allows(useful):
		return open >= p.Interval
	}
	return open >= quietIntervals*p.Interval
}

// adjustRate takes fewer samples while the watcher is in debt, and more again once it has CPU to spare.
func (p *processes) adjustRate() {
	thinning := p.thinning
	if !p.budget.allows(essential) {
		thinning = min(2*thinning, perf.MostThinning)
	} else if p.budget.allows(useful) {
		thinning = max(thinning/2, 1)
	}
	if thinning != p.thinning {
		p.thinning = thinning
		p.sampler.Thin(thinning)
	}
	p.metrics.thinning.Set(float64(thinning))
}
