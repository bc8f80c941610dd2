package try

import (
	"context"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/report"
)

// diagnose records one run of a change, as schedtax run does, and notes its requests' delay.
func (t *trial) diagnose(ctx context.Context, c *change) (*report.Report, error) {
	c.recorded++
	flags, _, err := t.buildFlags(c.files, t.temp)
	if err != nil {
		return nil, err
	}
	prepare := launch.Build
	if t.Test {
		prepare = launch.PrepareTest
	}
	program, err := prepare(ctx, launch.Target{Patterns: t.Target.Patterns, Flags: flags, Notify: t.Status})
	if err != nil {
		return nil, err
	}
	defer program.Close()
	run := launch.Run{Args: t.goArgs, Env: c.env, Load: t.Program.Load, Duration: t.limit, Background: ctx}
	if stdin := t.Program.Stdin; stdin != nil {
		_, _ = stdin.Seek(0, 0) // the first run has shown that it can
		run.Stdin = stdin
	}
	captured, err := program.Capture(run)
	if err != nil {
		return nil, err
	}
	t.left -= captured.Program.Wall
	r, err := analyze.Analyze(ctx, captured, analyze.Options{})
	if err == nil && r.Latency.Requests > 0 && !r.Latency.Batch {
		c.delays = append(c.delays, r.Latency.P99Seconds)
	}
	return r, err
}

// measureDelay records a change, if the original serves requests. A busy machine
// lengthens any one run's delay, so a rise must show twice.
func (t *trial) measureDelay(ctx context.Context, c *change) {
	// A rise must be by this factor, and this much besides.
	const factor, noise = 1.5, 5 * time.Millisecond
	record := func(c *change, runs int) bool {
		if c.recorded < runs && !c.rejected() && t.left > t.first.Wall && ctx.Err() == nil {
			t.Status("recording the delay of requests: " + c.Change)
			if _, err := t.diagnose(ctx, c); err != nil && ctx.Err() == nil {
				t.warn("the delay of requests was not measured for %s: %v", c.Change, err)
			}
		}
		return len(c.delays) >= runs
	}
	rose := func() bool { return slices.Min(c.delays) > factor*slices.Max(t.original.delays)+noise.Seconds() }
	if !t.Test && !c.rejected() && record(t.original, 1) && record(c, 1) && rose() {
		_ = record(t.original, 2) && record(c, 2)
		c.Delays = rose()
	}
}

// delay returns the least p99 that was recorded, or nil.
func (c *change) delay() *float64 {
	if len(c.delays) == 0 {
		return nil
	}
	return new(slices.Min(c.delays))
}
