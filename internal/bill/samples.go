package bill

import (
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	// tracerCostPerByte is the CPU that a program spends on each byte of trace.
	tracerCostPerByte = 15 * time.Nanosecond
	// A window that gave more of its CPU than this to the tracer is distorted:
	// the tracer's frames can be dropped, but not its effect on timing.
	maxTracerShare = 0.08
	// With less CPU than this, sampling error outweighs a mild distortion.
	scarceCPU = 800 * time.Millisecond
)

// A window is a profile whose samples have been classified.
type window struct {
	read.Profile
	samples []sample
	// cpu and count leave out the capture's own samples.
	cpu, tracer time.Duration
	count       int64
	// unseen is the part of its pools that no trace can answer for.
	unseen float64
}

type sample struct {
	*shape
	time time.Duration
}

// A shape is a distinct stack.
type shape struct {
	stack callstack.Stack
	class goruntime.Class
}

func (w *window) distorted() bool {
	tracing := max(w.tracer, time.Duration(w.TraceBytes)*tracerCostPerByte)
	return float64(tracing) > maxTracerShare*float64(w.cpu+w.tracer)
}

// chooseProfiles keeps the windows that tracing did not distort, unless too
// little would be left, as when the program is short or traces itself.
func (b *Bill) chooseProfiles() []*window {
	shapes := map[string]*shape{}
	var all, clean []*window
	var allCPU, cleanCPU, tracerCPU time.Duration
	for _, p := range b.Evidence.Profiles {
		w := classify(p, shapes)
		all, allCPU, tracerCPU = append(all, w), allCPU+w.cpu, tracerCPU+w.tracer
		if !w.distorted() {
			clean, cleanCPU = append(clean, w), cleanCPU+w.cpu
		}
	}
	chosen := clean
	if cleanCPU < min(allCPU/3, scarceCPU) || cleanCPU < scarceCPU && tracerCPU < allCPU/5 {
		chosen, b.Inflated = all, tracerCPU >= allCPU/5 || cleanCPU == 0
	}
	for _, w := range chosen {
		b.Profiles = append(b.Profiles, w.Profile)
		b.CPU += w.cpu
		b.Samples += w.count
		// Without an agent there is no telling how hard the tracer ran.
		b.Inflated = b.Inflated || w.After == nil && w.tracer > 0
	}
	if b.CPU == 0 {
		b.Samples = 0 // samples with no time in them support no verdict
		return nil
	}
	return chosen
}

func classify(p read.Profile, shapes map[string]*shape) *window {
	w := &window{Profile: p}
	for _, s := range p.Samples {
		key := s.Stack.Key()
		if shapes[key] == nil {
			shapes[key] = &shape{s.Stack, goruntime.Classify(s.Stack)}
		}
		sh := shapes[key]
		w.samples = append(w.samples, sample{sh, s.Time})
		if sh.class.Tracer {
			w.tracer += s.Time
		} else if !sh.class.Capture {
			w.cpu += s.Time
			w.count += s.Count
		}
	}
	return w
}

// sumShapes adds up the samples that match, in order of first appearance.
func sumShapes(windows []*window, match func(goruntime.Class) bool) []sample {
	var sums []sample
	index := map[*shape]int{}
	for _, w := range windows {
		for _, s := range w.samples {
			if !match(s.class) {
				continue
			}
			if i, ok := index[s.shape]; ok {
				sums[i].time += s.time
			} else {
				index[s.shape] = len(sums)
				sums = append(sums, s)
			}
		}
	}
	return sums
}

func (b *Bill) shareOf(d time.Duration) float64 { return float64(d) / float64(b.CPU) }

// chargeSamples charges everything that is not in a pool.
func (b *Bill) chargeSamples(windows []*window, starters *starters) {
	for _, s := range sumShapes(windows, func(c goruntime.Class) bool { return c.Pool == goruntime.NoPool }) {
		charge := Charge{Share: b.shareOf(s.time), Class: s.class, Stack: s.stack, Goroutine: goruntime.Entry(s.stack), Category: categoryOf(s.class)}
		options := []starter{{weight: 1}}
		if charge.Category != report.Capture && b.Owners.NearestUser(s.stack).IsZero() {
			options = starters.ofFunction(charge.Goroutine)
		}
		for _, option := range options {
			c := charge
			c.Share, c.Starter = c.Share*option.weight, option.stack
			if c.Category == report.Scheduler {
				b.placeMeasured(&c)
			}
			b.add(&c)
		}
	}
}

func (b *Bill) placeMeasured(c *Charge) {
	c.Evidence = report.Measured
	stack, class := c.Stack, c.Class
	if c.Op == goruntime.TimerFire && c.Starter != nil {
		// The expiry is measured, but the line that armed it is inferred.
		c.Evidence, stack, class = report.Estimated, c.Starter, goruntime.Locate(c.Starter)
	}
	if class.Caller == len(stack) && c.Starter == nil && c.Op != goruntime.TimerFire {
		c.Evidence = report.Unattributed // macOS and Windows cut some stacks short
		return
	}
	c.Entry = b.entry(c.Op, stack, class, c.Starter)
}

func categoryOf(c goruntime.Class) report.Category {
	switch {
	case c.Capture:
		return report.Capture
	case c.GC:
		return report.GC
	case c.Op != goruntime.NoOp:
		return report.Scheduler
	}
	return report.Work
}
