// Package profiles reads pprof files into plain samples.
package profiles

import (
	"errors"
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
	// Taken is when it began, or zero if it does not say.
	Taken time.Time
	// Executable is the path of the program's file, and BuildID identifies its build. Either may be empty.
	Executable, BuildID string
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
	// Creator is the go statement that started them, or zero. Only a dump names it.
	Creator callstack.Frame
}

// ReadCPU reads a CPU profile.
func (r *Reader) ReadCPU(in io.Reader) (*CPU, error) {
	p, err := r.parse(in)
	if err != nil {
		return nil, err
	}
	count := column(p, "samples")
	nanos := column(p, "cpu")
	if count < 0 && nanos < 0 {
		return nil, errors.New("not a CPU profile; fetch /debug/pprof/profile")
	}
	period := p.Period
	if period < int64(time.Millisecond) { // a converter's unit: no kernel samples so often
		period = int64(10 * time.Millisecond)
	}
	cpu := &CPU{Duration: time.Duration(p.DurationNanos)}
	if len(p.Mapping) > 0 {
		cpu.Executable = p.Mapping[0].File
		cpu.BuildID = p.Mapping[0].BuildID
	}
	if p.TimeNanos > 0 {
		cpu.Taken = time.Unix(0, p.TimeNanos).UTC()
	}
	for _, s := range p.Sample {
		sample := CPUSample{Stack: r.stackOf(s), Count: value(s, count), Time: time.Duration(value(s, nanos))}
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
func (r *Reader) ReadHeap(in io.Reader) ([]HeapSample, error) {
	p, err := r.parse(in)
	if err != nil {
		return nil, err
	}
	objects := column(p, "alloc_objects")
	bytes := column(p, "alloc_space")
	liveObjects := column(p, "inuse_objects")
	liveBytes := column(p, "inuse_space")
	var samples []HeapSample
	for _, s := range p.Sample {
		// A profile taken with ?seconds= is a difference, in which only growth can be a leak.
		grown := func(column int) int64 { return max(value(s, column), 0) }
		samples = append(samples, HeapSample{r.stackOf(s), grown(objects), grown(bytes), grown(liveObjects), grown(liveBytes)})
	}
	return samples, nil
}

// ReadGoroutines reads a goroutine profile. It was taken so long after 1970, or zero if it does not say.
func (r *Reader) ReadGoroutines(in io.Reader) (samples []GoroutineSample, taken time.Duration, err error) {
	p, err := r.parse(in)
	if err != nil {
		return nil, 0, err
	}
	for _, s := range p.Sample {
		sample := GoroutineSample{Stack: r.stackOf(s), Count: value(s, 0)}
		if by := s.Label[creatorLabel]; len(by) == 3 {
			sample.Creator = callstack.Frame{Func: callstack.Canonical(by[0]), File: by[1], Line: int(number(by[2]))}
		}
		samples = append(samples, sample)
	}
	return samples, time.Duration(p.TimeNanos), nil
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
