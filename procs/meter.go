//go:build go1.21

package procs

import (
	"context"
	"runtime/metrics"
	"time"
)

// waitSampling is the runtime's gTrackingPeriod: it times one in this many of a goroutine's waits for a P.
const waitSampling = 8

// A meter takes readings of the process. It does not allocate after the first.
type meter struct {
	timer   *time.Timer
	samples []metrics.Sample

	// These are the totals at the last reading.
	at    time.Time
	cpu   time.Duration
	waits []uint64
}

// The places in meter.samples.
const (
	waitsSample = iota
	scanSample
)

func newMeter() *meter {
	m := &meter{
		timer: time.NewTimer(time.Hour),
		samples: []metrics.Sample{
			waitsSample: {Name: "/sched/latencies:seconds"},
			scanSample:  {Name: "/gc/scan/total:bytes"},
		},
	}
	m.read(0)
	return m
}

func (m *meter) stop() { m.timer.Stop() }

// next waits for the interval, and returns a reading. It returns false if ctx ends first.
func (m *meter) next(ctx context.Context, interval time.Duration) (reading, bool) {
	// The interval starts now, so that a slow OnChange or a change of GOMAXPROCS does not make the reading late.
	due := time.Now().Add(interval)
	m.timer.Reset(interval)
	select {
	case <-ctx.Done():
		return reading{}, false
	case <-m.timer.C:
		return m.read(time.Since(due)), true
	}
}

func (m *meter) read(late time.Duration) reading {
	now := time.Now()
	cpu, _ := processCPU()
	r := reading{elapsed: now.Sub(m.at), cpu: cpu - m.cpu, cpuError: cpuClockStep, late: late}
	m.at = now
	m.cpu = cpu

	metrics.Read(m.samples)
	if scan := m.samples[scanSample].Value; scan.Kind() == metrics.KindUint64 {
		r.scanBytes = scan.Uint64()
	}
	if waits := m.samples[waitsSample].Value; waits.Kind() == metrics.KindFloat64Histogram {
		r.waited, r.longestWait = m.newWaits(waits.Float64Histogram())
	}
	return r
}

// newWaits returns the sum and the longest of the waits since the last reading. It
// takes each at its bucket's lower edge.
func (m *meter) newWaits(h *metrics.Float64Histogram) (sum, longest time.Duration) {
	if m.waits == nil {
		m.waits = make([]uint64, len(h.Counts))
	}
	for i, count := range h.Counts {
		added := count - m.waits[i]
		m.waits[i] = count
		if added > 0 && h.Buckets[i] > 0 {
			longest = time.Duration(h.Buckets[i] * float64(time.Second))
			sum += longest * time.Duration(added) * waitSampling
		}
	}
	return sum, longest
}
