// Package profiles reads pprof files into plain samples.
package profiles

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/callstack"
)

// A CPU profile.
type CPU struct {
	Samples  []CPUSample
	Duration time.Duration
}

// Total returns the CPU time in all the samples.
func (p *CPU) Total() (total time.Duration) {
	for _, s := range p.Samples {
		total += s.Time
	}
	return total
}

// A CPUSample is the CPU time under one stack, and the number of samples behind it.
type CPUSample struct {
	Stack callstack.Stack
	Count int64
	Time  time.Duration
}

// A HeapSample is what one stack has allocated since the program began, and
// how much of that was still live at the last garbage collection.
type HeapSample struct {
	Stack                  callstack.Stack
	Objects, Bytes         int64
	LiveObjects, LiveBytes int64
}

// A GoroutineSample counts the goroutines that were at one stack.
type GoroutineSample struct {
	Stack callstack.Stack
	Count int64
}

// ReadCPU reads a CPU profile.
func ReadCPU(r io.Reader) (*CPU, error) {
	p, err := parse(r)
	if err != nil {
		return nil, err
	}
	count, nanos := column(p, "samples"), column(p, "cpu")
	if count < 0 && nanos < 0 {
		return nil, errors.New("not a CPU profile; fetch /debug/pprof/profile")
	}
	period := p.Period
	if period < int64(time.Millisecond) { // a converter's unit: no kernel samples so often
		period = int64(10 * time.Millisecond)
	}
	cpu := &CPU{Duration: time.Duration(p.DurationNanos)}
	for _, s := range p.Sample {
		sample := CPUSample{Stack: stackOf(s), Count: value(s, count), Time: time.Duration(value(s, nanos))}
		// Merged and converted profiles may keep only one of the two columns.
		if count < 0 {
			sample.Count = int64(sample.Time) / period
		} else if nanos < 0 {
			sample.Time = time.Duration(sample.Count * period)
		}
		if sample.Time < 0 {
			return nil, errors.New("the profile is a difference of two, with negative samples; give the profiles themselves")
		}
		cpu.Samples = append(cpu.Samples, sample)
	}
	return cpu, nil
}

// ReadHeap reads a heap or allocs profile.
func ReadHeap(r io.Reader) ([]HeapSample, error) {
	p, err := parse(r)
	if err != nil {
		return nil, err
	}
	objects, bytes := column(p, "alloc_objects"), column(p, "alloc_space")
	liveObjects, liveBytes := column(p, "inuse_objects"), column(p, "inuse_space")
	var samples []HeapSample
	for _, s := range p.Sample {
		// A profile taken with ?seconds= is a difference, in which only growth can be a leak.
		grown := func(column int) int64 { return max(value(s, column), 0) }
		samples = append(samples, HeapSample{stackOf(s), grown(objects), grown(bytes), grown(liveObjects), grown(liveBytes)})
	}
	return samples, nil
}

// ReadGoroutines reads a goroutine profile. It was taken so long after 1970, or zero if it does not say.
func ReadGoroutines(r io.Reader) (samples []GoroutineSample, taken time.Duration, err error) {
	p, err := parse(r)
	if err != nil {
		return nil, 0, err
	}
	for _, s := range p.Sample {
		samples = append(samples, GoroutineSample{stackOf(s), value(s, 0)})
	}
	return samples, time.Duration(p.TimeNanos), nil
}

func parse(r io.Reader) (p *profile.Profile, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the profile is corrupt (%v); capture it again", cause)
		}
	}()
	if p, err = profile.Parse(r); err != nil {
		return nil, fmt.Errorf("the profile is corrupt or cut short (%w); capture it again", err)
	}
	named := func(f *profile.Function) bool { return f.Name != "" }
	if len(p.Location) > 0 && !slices.ContainsFunc(p.Function, named) {
		return nil, errors.New("the profile has addresses but no symbols; add them with 'go tool pprof -proto BINARY PROFILE > named.pprof'")
	}
	return p, nil
}

func column(p *profile.Profile, name string) int {
	return slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == name })
}

func value(s *profile.Sample, column int) int64 {
	if column < 0 || column >= len(s.Value) {
		return 0
	}
	return s.Value[column]
}

// stackOf walks every line of every location, since a build may inline even the scheduler.
func stackOf(s *profile.Sample) callstack.Stack {
	var stack callstack.Stack
	for _, location := range s.Location {
		for _, line := range location.Line {
			if f := line.Function; f != nil {
				stack = append(stack, callstack.Frame{Func: callstack.Canonical(f.Name), File: f.Filename, Line: int(line.Line)})
			}
		}
	}
	return stack
}
