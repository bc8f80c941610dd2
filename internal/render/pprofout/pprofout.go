// Package pprofout writes a report's stacks as a CPU profile in pprof's format.
package pprofout

import (
	"errors"
	"io"
	"time"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
)

// ErrNoProfile is returned for a report that rests on no CPU samples.
var ErrNoProfile = errors.New("there are no CPU samples to export; add a CPU profile of the program under load, or capture one with 'schedtax run'")

// Values are multiples of grain. pprof picks its unit by the smallest value,
// and finer ones would have it print everything in nanoseconds.
const grain = 10 * time.Microsecond

// Write writes a gzipped profile in which the runtime's time stands under the
// stacks that caused it. Its total is that of the captured profiles.
func Write(w io.Writer, r *report.Report) error {
	if len(r.Stacks) == 0 {
		return ErrNoProfile
	}
	return write(w, r, r.CPUSpan())
}

// WriteWhole is Write for a continuous profiler, which adds profiles up. If only a part of the
// report's time was sampled, the profile is scaled to all of it. It may hold no samples.
func WriteWhole(w io.Writer, r *report.Report) error { return write(w, r, r.Program.WallSeconds) }

// write writes a profile that stands for so many seconds.
func write(w io.Writer, r *report.Report, span float64) error {
	b := newBuilder(span)
	scale := 1.0
	if r.CPUSpan() > 0 {
		scale = span / r.CPUSpan()
	}
	if began := r.Program.Began(); !began.IsZero() {
		b.profile.TimeNanos = began.UnixNano()
	}
	// Rounding the running total keeps rounding errors from adding up.
	var seconds float64
	var written int64
	for _, stack := range r.Stacks {
		seconds += scale * stack.Seconds
		total := nanoseconds(seconds)
		b.add(stack, total-written)
		written = total
	}
	return b.profile.Compact().Write(w)
}

func nanoseconds(seconds float64) int64 {
	return int64(time.Duration(seconds * float64(time.Second)).Round(grain))
}

// A builder makes a profile that holds each function and each line once.
type builder struct {
	profile   *profile.Profile
	functions map[callstack.Frame]*profile.Function
	locations map[callstack.Frame]*profile.Location
}

func newBuilder(seconds float64) *builder {
	// A shared-out sample has no whole count, so time is the only column.
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	return &builder{
		profile: &profile.Profile{
			SampleType: []*profile.ValueType{cpu}, PeriodType: cpu, Period: int64(grain),
			DurationNanos: nanoseconds(seconds),
			// The flags keep readers from looking for the binary.
			Mapping:  []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}},
			Comments: []string{"schedtax: samples labelled evidence=estimated were moved under the stacks that caused them"},
		},
		functions: map[callstack.Frame]*profile.Function{},
		locations: map[callstack.Frame]*profile.Location{},
	}
}

func (b *builder) add(stack report.Stack, nanos int64) {
	sample := &profile.Sample{Value: []int64{nanos}, Label: map[string][]string{}}
	labels := map[string]string{
		"category": string(stack.Category),
		"evidence": string(stack.Evidence),
		"rule":     stack.Rule,
		"finding":  stack.Finding,
	}
	for key, value := range labels {
		if value != "" {
			sample.Label[key] = []string{value}
		}
	}
	for _, frame := range stack.Frames {
		sample.Location = append(sample.Location, b.location(frame))
	}
	b.profile.Sample = append(b.profile.Sample, sample)
}

func (b *builder) location(frame callstack.Frame) *profile.Location {
	if b.locations[frame] == nil {
		b.locations[frame] = &profile.Location{
			ID: uint64(len(b.locations) + 1), Mapping: b.profile.Mapping[0],
			Line: []profile.Line{{Function: b.function(frame), Line: int64(frame.Line)}},
		}
		b.profile.Location = append(b.profile.Location, b.locations[frame])
	}
	return b.locations[frame]
}

func (b *builder) function(frame callstack.Frame) *profile.Function {
	frame.Line = 0
	if b.functions[frame] == nil {
		b.functions[frame] = &profile.Function{ID: uint64(len(b.functions) + 1), Name: frame.Func, SystemName: frame.Func, Filename: frame.File}
		b.profile.Function = append(b.profile.Function, b.functions[frame])
	}
	return b.functions[frame]
}
