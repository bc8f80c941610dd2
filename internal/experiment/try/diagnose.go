package try

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/report"
)

// A recorded delay has risen if it grew by this factor, and by this much besides.
const (
	delayFactor = 1.5
	delayNoise  = 5 * time.Millisecond
)

// diagnose records one run of a candidate, as schedtax run does, and notes its requests' delay.
func (t *trial) diagnose(ctx context.Context, c *candidate) (*report.Report, error) {
	c.recorded++
	program, err := t.buildWithProbe(ctx, c)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	prepared, err := t.runner.Prepare(ctx, c.change)
	if err != nil {
		return nil, err
	}
	// The timed runs write to files. A program may act otherwise for /dev/null, where a write also costs far less.
	output, err := os.Create(filepath.Join(t.runner.Temp(), "diagnosed"))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	run := launch.Run{
		Stdout:     output,
		Stderr:     output,
		Args:       prepared.Args,
		Env:        prepared.Env,
		Stdin:      prepared.Stdin,
		Start:      prepared.Start,
		Load:       t.Workload.Load,
		Duration:   t.limit,
		Background: ctx,
	}
	if t.Test {
		run.Args = t.goTestArgs
	}
	captured, err := program.Capture(run)
	if err != nil {
		return nil, err
	}
	r, err := analyze.Analyze(ctx, captured, analyze.Options{Warmup: t.Workload.Load.Warmup})
	if err == nil && r.Latency.Requests > 0 && !r.Latency.Batch {
		c.delays = append(c.delays, r.Latency.P99Seconds)
	}
	return r, err
}

func (t *trial) buildWithProbe(ctx context.Context, c *candidate) (*launch.Program, error) {
	if t.binary != "" || c.Kind == report.KindBinary {
		return launch.PrepareRun(ctx, launch.Target{Patterns: []string{c.change.Binary}})
	}
	tool, err := t.toolFor(ctx, c.change)
	if err != nil {
		return nil, err
	}
	target := launch.Target{Patterns: t.Target.Patterns, Tool: tool, Notify: t.Status}
	if t.Test {
		return launch.PrepareTests(ctx, target)
	}
	return launch.Build(ctx, target)
}

// loadPrintsP99 reports whether every round measures a p99, so that no recording is needed for one.
func (t *trial) loadPrintsP99() bool { return t.first.Sample[experiment.P99] > 0 }

// recordDelay records a candidate, if the original serves requests and its load prints no p99.
// A busy machine lengthens any one run's delay, so a rise must show twice.
func (t *trial) recordDelay(ctx context.Context, c *candidate) {
	if t.Test || t.loadPrintsP99() {
		return
	}
	for runs := 1; runs <= 2; runs++ {
		if !t.recordUpTo(ctx, t.original, runs) || !t.recordUpTo(ctx, c, runs) || !t.delayRose(c) {
			return
		}
	}
}

// recordUpTo reports whether a candidate has the given number of delays, after one more recording if it needs that.
func (t *trial) recordUpTo(ctx context.Context, c *candidate, runs int) bool {
	if c.recorded < runs && ctx.Err() == nil {
		t.Status("recording the delay of requests: " + c.Change)
		if _, err := t.diagnose(ctx, c); err != nil && ctx.Err() == nil {
			t.warn("the delay of requests was not measured for %s: %v", c.Change, err)
		}
	}
	return len(c.delays) >= runs
}

func (t *trial) delayRose(c *candidate) bool {
	if len(c.delays) == 0 || len(t.original.delays) == 0 {
		return false
	}
	return slices.Min(c.delays) > delayFactor*slices.Max(t.original.delays)+delayNoise.Seconds()
}
