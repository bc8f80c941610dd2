package exectrace

import (
	"time"

	"golang.org/x/exp/trace"

	"github.com/schedtax/schedtax/internal/evidence"
)

const (
	// Slices start this fine, and double in length to stay within maxSlices.
	finestSlice = 250 * time.Microsecond
	maxSlices   = 1024
	// A corrupt timestamp is cut back to this, so that no sum overflows.
	longestTrace = 365 * 24 * time.Hour
)

// A slicer sums the numbers of goroutines over time. A trace tells a
// goroutine's first state late, up to a generation after it began. So the sums
// are of the change since the start, and finish adds what was there all along.
type slicer struct {
	running, queued, alive gauge
	// stalled is the time with nothing running or ready that no wake-up has yet ended.
	stalled time.Duration

	elapsed     time.Duration
	sliceLength time.Duration
	sliceStart  time.Duration
	slices      []evidence.Slice
	// working is indexed by running.change, counted from the middle.
	working [2*maxProcs + 1]time.Duration
}

// A gauge is a number of goroutines.
type gauge struct {
	initial, change int64
	// area is the integral of change over the open slice.
	area float64
}

func (g *gauge) now() int64 { return g.initial + g.change }

// takeMean returns the mean change over a slice, and begins the next.
func (g *gauge) takeMean(length time.Duration) (mean float64) {
	mean = g.area / float64(length)
	g.area = 0
	return mean
}

// advance lets the present numbers hold until elapsed.
func (l *slicer) advance(elapsed time.Duration, gomaxprocs int) {
	elapsed = min(elapsed, longestTrace)
	for elapsed >= l.sliceStart+l.sliceLength {
		l.hold(l.sliceStart + l.sliceLength)
		l.closeSlice(gomaxprocs)
	}
	if elapsed > l.elapsed {
		l.hold(elapsed)
	}
}

func (l *slicer) hold(until time.Duration) {
	length := until - l.elapsed
	l.elapsed = until
	l.running.area += float64(l.running.change) * float64(length)
	l.queued.area += float64(l.queued.change) * float64(length)
	l.alive.area += float64(l.alive.change) * float64(length)
	l.working[maxProcs+min(max(l.running.change, -maxProcs), maxProcs)] += length
	if l.running.now()+l.queued.now() == 0 {
		l.stalled += length
	}
}

func (l *slicer) closeSlice(gomaxprocs int) {
	length := l.elapsed - l.sliceStart
	l.sliceStart = l.elapsed
	l.slices = append(l.slices, evidence.Slice{
		Length: length, GOMAXPROCS: gomaxprocs,
		Running: l.running.takeMean(length), Queued: l.queued.takeMean(length), Alive: l.alive.takeMean(length),
	})
	if len(l.slices) == maxSlices {
		for i := range maxSlices / 2 {
			l.slices[i] = l.slices[2*i].Join(l.slices[2*i+1])
		}
		l.slices = l.slices[:maxSlices/2]
		l.sliceLength = 2 * l.sliceLength
	}
}

// move counts g in a new state. A first state has held since the trace began.
func (l *slicer) move(g *goroutine, to trace.GoState, first bool) {
	if g.gauge != nil {
		g.gauge.change--
	}
	switch {
	case g.family != nil && g.family.capture, to != trace.GoRunning && to != trace.GoRunnable:
		g.gauge = nil
		return
	case to == trace.GoRunning:
		g.gauge = &l.running
	default:
		g.gauge = &l.queued
	}
	if first {
		g.gauge.initial++
		l.stalled = 0
	} else {
		g.gauge.change++
	}
}

// finish fills in the timeline and the time at each number of working Ps.
func (l *slicer) finish(o *evidence.Occupancy, gomaxprocs int) {
	if l.elapsed > l.sliceStart {
		l.closeSlice(gomaxprocs)
	}
	o.Slices = l.slices
	for i := len(o.Slices) - 1; i >= 0; i-- {
		s := &o.Slices[i]
		s.Running = max(s.Running+float64(l.running.initial), 0)
		s.Queued = max(s.Queued+float64(l.queued.initial), 0)
		s.Alive = max(s.Alive+float64(l.alive.initial), 0)
		if s.GOMAXPROCS == 0 { // the trace had not told it yet
			s.GOMAXPROCS = gomaxprocs
		}
		gomaxprocs = s.GOMAXPROCS
	}
	for i, length := range l.working[:] {
		if length > 0 {
			n := min(max(i-maxProcs+int(l.running.initial), 0), maxProcs)
			o.Working = append(o.Working, make([]time.Duration, max(n+1-len(o.Working), 0))...)
			o.Working[n] += length
		}
	}
}
