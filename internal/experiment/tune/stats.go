package tune

import (
	"math"
	"time"

	"golang.org/x/perf/benchmath"
)

const confidence = 0.95

// A Sample is the measurement of one run.
type Sample struct {
	CPU, Wall time.Duration
	// Procs is the GOMAXPROCS that the program ended with, or zero if unknown.
	Procs int
	// At most one kind of wait is known; see Value.
	WaitP99, WaitTotal *time.Duration
}

// A series is the runs at one value, one for each round since the first.
type series struct {
	procs int
	runs  []Sample
	// retired is set once the value has lost for certain, and is run no more.
	retired bool
}

// A measure reads a time from a sample.
type measure func(Sample) time.Duration

func cpu(s Sample) time.Duration  { return s.CPU }
func wall(s Sample) time.Duration { return s.Wall }

// logOf allows for an OS that counts a short run's CPU as zero.
func logOf(d time.Duration) float64 { return math.Log(max(d, time.Microsecond).Seconds()) }

// typical returns the geometric mean in seconds, since noise multiplies times.
func (s *series) typical(read measure) Estimate {
	logs := make([]float64, len(s.runs))
	for i, run := range s.runs {
		logs[i] = logOf(read(run))
	}
	return meanOf(logs).apply(math.Exp)
}

// ratio compares runs of the same round, which cancels a machine's slow drift.
func (s *series) ratio(other *series, read measure) Estimate {
	logs := make([]float64, min(len(s.runs), len(other.runs)))
	for i := range logs {
		logs[i] = logOf(read(s.runs[i])) - logOf(read(other.runs[i]))
	}
	return meanOf(logs).apply(math.Exp)
}

// wait returns nil if no run has that kind of wait.
func (s *series) wait(read func(Sample) *time.Duration) *Estimate {
	var waits []float64
	for _, run := range s.runs {
		if d := read(run); d != nil {
			waits = append(waits, d.Seconds())
		}
	}
	if len(waits) == 0 {
		return nil
	}
	return new(meanOf(waits).apply(func(x float64) float64 { return max(x, 0) }))
}

func meanOf(values []float64) Estimate {
	if len(values) == 1 {
		return Estimate{values[0], values[0], values[0]}
	}
	summary := benchmath.AssumeNormal.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), confidence)
	return Estimate{summary.Center, summary.Lo, summary.Hi}
}

func (e Estimate) apply(f func(float64) float64) Estimate {
	return Estimate{f(e.Mean), f(e.Low), f(e.High)}
}

// differs reports whether a ratio is certainly not one, and probably off by more than margin.
func (e Estimate) differs(margin float64) bool {
	return (e.Low > 1 || e.High < 1) && math.Abs(e.Mean-1) > margin
}

// within reports whether a ratio is certainly off by no more than margin.
func (e Estimate) within(margin float64) bool { return e.Low >= 1-margin && e.High <= 1+margin }
