package attribute

import (
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
)

const (
	// tracerCostPerByte is the CPU that a program spends on each byte of trace.
	tracerCostPerByte = 15 * time.Nanosecond
	// A segment that gave more of its CPU than this to the tracer is distorted:
	// the tracer's frames can be dropped, but not its effect on timing.
	maxTracerShare = 0.08
	// Once the tracer costs this much, as a fraction of the program's CPU, the distortion outweighs any sampling error.
	heavyTracerShare = 0.2
	// With less CPU than this, sampling error outweighs a mild distortion.
	scarceCPU = 800 * time.Millisecond
)

// undistorted returns the segments whose samples tracing did not distort, or
// all of them if too little would be left. It sets Inflated if the result may be badly distorted.
func (b *Bill) undistorted(sampled evidence.Segments) evidence.Segments {
	var clean evidence.Segments
	var programCPU, cleanCPU, tracerCPU time.Duration
	for _, s := range sampled {
		tracer := tracerTime(s)
		programCPU += s.CPU() - tracer
		tracerCPU += tracer
		cost := max(tracer, time.Duration(s.TraceBytes)*tracerCostPerByte)
		// With the probe, traces are brief, so leaving out a whole segment for one would lose a part of the run.
		if s.HasCauses || float64(cost) <= maxTracerShare*float64(s.CPU()) {
			clean = append(clean, s)
			cleanCPU += s.CPU()
		}
	}
	isHeavy := float64(tracerCPU) >= heavyTracerShare*float64(programCPU)
	// Too little is left if it is scarce and under a third of all the CPU, or
	// if it is scarce and the distortion is mild.
	tooLittle := cleanCPU < min(programCPU/3, scarceCPU) || cleanCPU < scarceCPU && !isHeavy
	if tooLittle && len(clean) < len(sampled) {
		clean = sampled
		b.Inflated = tracerCPU > 0 && (isHeavy || cleanCPU == 0)
	}
	for _, s := range clean {
		// With no counters, nothing says how hard the tracer ran.
		if s.Counters.Span == 0 && !s.HasCauses && tracerTime(s) > 0 {
			b.Inflated = true
		}
	}
	return clean
}

func tracerTime(s *evidence.Segment) (total time.Duration) {
	for _, sample := range s.Samples {
		if sample.Site.Class.Tracer {
			total += sample.CPU
		}
	}
	return total
}
