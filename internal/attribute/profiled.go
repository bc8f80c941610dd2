package attribute

import (
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/read"
	"github.com/schedtax/schedtax/internal/report"
)

const (
	// tracerCostPerByte is the CPU that a program spends on each byte of trace.
	tracerCostPerByte = 15 * time.Nanosecond
	// A profile that gave more of its CPU than this to the tracer is distorted:
	// the tracer's frames can be dropped, but not its effect on timing.
	maxTracerShare = 0.08
	// With less CPU than this, sampling error outweighs a mild distortion.
	scarceCPU = 800 * time.Millisecond
)

// addProfiles charges the samples of the profiles that tracing did not distort,
// or of them all if too little would be left.
func (b *Bill) addProfiles() {
	classes := map[string]goruntime.Class{}
	var clean []read.Profile
	var allCPU, cleanCPU, tracerCPU time.Duration
	for _, p := range b.Evidence.Profiles {
		var tracer time.Duration
		for _, s := range p.Samples {
			key := s.Stack.Key()
			if _, ok := classes[key]; !ok {
				classes[key] = goruntime.Classify(s.Stack)
			}
			if classes[key].Tracer {
				tracer += s.Time
			}
		}
		allCPU, tracerCPU = allCPU+p.Total()-tracer, tracerCPU+tracer
		if float64(max(tracer, time.Duration(p.TraceBytes)*tracerCostPerByte)) <= maxTracerShare*float64(p.Total()) {
			clean, cleanCPU = append(clean, p), cleanCPU+p.Total()
		}
	}
	if cleanCPU < min(allCPU/3, scarceCPU) || cleanCPU < scarceCPU && tracerCPU < allCPU/5 {
		clean, b.Inflated = b.Evidence.Profiles, tracerCPU > 0 && (tracerCPU >= allCPU/5 || cleanCPU == 0)
	}
	charges := map[string]*Charge{}
	var order Charges
	for _, p := range clean {
		b.Wall += p.Duration
		b.countThreadSwitches(p.Window)
		if p.Duration >= 200*time.Millisecond { // a shorter one has too few samples to show a peak
			b.PeakCPUs = max(b.PeakCPUs, float64(p.Total())/float64(p.Duration))
		}
		for _, s := range p.Samples {
			key := s.Stack.Key()
			if charges[key] == nil {
				c := &Charge{Class: classes[key], Stack: s.Stack, Family: b.FamilyOf(s.Stack)}
				if b.Owners.NearestUser(s.Stack).IsZero() && !c.GC {
					c.Context = c.Family.behalf
				}
				charges[key], order = c, append(order, c)
			}
			charges[key].Share += s.Time.Seconds()
			if !classes[key].Capture {
				b.CPU, b.Samples = b.CPU+s.Time, b.Samples+s.Count
			}
			// Without an agent there is no telling how hard the tracer ran.
			b.Inflated = b.Inflated || p.After == nil && classes[key].Tracer
		}
	}
	for _, c := range order {
		b.addSample(c, report.Estimated)
	}
}

func (b *Bill) countThreadSwitches(w capture.Window) {
	if w.Before != nil && w.After != nil {
		b.ThreadSleeps += w.After.Voluntary - w.Before.Voluntary
		b.ThreadPreemptions += w.After.Involuntary - w.Before.Involuntary
	}
}
