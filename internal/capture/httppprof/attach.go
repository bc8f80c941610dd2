// Package httppprof captures running processes through net/http/pprof.
package httppprof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/scratch"
)

const (
	// MB is the unit of the cap on downloads.
	MB = 1_000_000
	// AtOnce is how many targets are captured at a time, which spares the rest of a fleet.
	AtOnce = 4
	// MaxTargets bounds one capture.
	MaxTargets = 200
)

var errInterrupted = errors.New("interrupted before the first window ended; let it run for a few seconds")

// Options apply to each target.
type Options struct {
	Duration time.Duration
	// Limit, if longer than Duration, is how long to go on for want of CPU samples.
	Limit time.Duration
	// MaxBytes caps the download.
	MaxBytes int64
	Access   Access
	// Patience is how long past a window's end to wait for it; zero means 10 s.
	Patience time.Duration
}

func (o *Options) patience() time.Duration { return cmp.Or(o.Patience, 10*time.Second) }

// shortPatience is for a request that is not worth a long wait.
func (o *Options) shortPatience() time.Duration { return o.patience() / 5 }

// Expected returns about how long a capture of so many targets takes.
func (o *Options) Expected(targets int) time.Duration {
	return o.Duration * time.Duration((targets+AtOnce-1)/AtOnce)
}

// A Result is a capture, and the temporary files behind its windows.
type Result struct {
	Capture *capture.Capture
	stores  []*scratch.File
}

// Close deletes the files.
func (r *Result) Close() {
	for _, store := range r.stores {
		store.Close()
	}
}

// Capture records the targets as replicas of one service. It returns what it
// has when ctx ends, and fails only if no target gave a CPU profile or a trace.
func Capture(ctx context.Context, targets []Target, options Options) (*Result, error) {
	result, epoch := &Result{}, time.Now()
	var shared *sharedPace
	if len(targets) > 1 {
		shared = &sharedPace{mean: pace{duration: options.Duration}, replicas: len(targets)}
	}
	var recorders []*recorder
	for _, t := range targets {
		store, err := scratch.New()
		if err != nil {
			result.Close()
			return nil, err
		}
		result.stores = append(result.stores, store)
		c := client{target: t, options: &options, http: options.Access.newHTTPClient(t), store: store}
		recorders = append(recorders, newRecorder(c, epoch, shared))
	}
	var group errgroup.Group
	group.SetLimit(AtOnce)
	for _, r := range recorders {
		group.Go(func() error {
			r.record(ctx)
			return nil
		})
	}
	_ = group.Wait() // each recorder keeps its own failure

	c := gather(recorders)
	if len(c.Windows) == 0 {
		result.Close()
		return nil, allFailed(c.Program.FailedReplicas)
	}
	if len(recorders) == 1 {
		readLocalLimits(&c.Program, targets[0], recorders[0].executable)
	}
	c.Program.Started = epoch
	c.Program.Wall = time.Since(epoch)
	if ctx.Err() != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("interrupted after %s; "+
			"the report covers the windows that had ended", c.Program.Wall.Round(100*time.Millisecond)))
	}
	result.Capture = c
	return result, nil
}

func gather(recorders []*recorder) *capture.Capture {
	c := &capture.Capture{Program: capture.Program{Origin: capture.FromAttach}}
	for _, r := range recorders {
		name := r.target.Name
		if err := r.failure(); err != nil {
			c.Program.FailedReplicas = append(c.Program.FailedReplicas,
				capture.FailedReplica{Name: name, Reason: err.Error()})
			c.Warnings = append(c.Warnings, fmt.Sprintf("replica %s failed and is left out: %v", name, err))
			continue
		}
		c.Program.Name = cmp.Or(c.Program.Name, name)
		c.Program.Host = cmp.Or(c.Program.Host, r.target.origin.Hostname())
		for _, w := range r.windows {
			if len(recorders) > 1 {
				w.Replica = name
			}
			c.Windows = append(c.Windows, w)
		}
		c.Warnings = append(c.Warnings, r.warnings()...)
	}
	return c
}

// allFailed gives each reason once, since replicas tend to fail alike.
func allFailed(failed []capture.FailedReplica) error {
	var reasons []string
	names := map[string][]string{}
	for _, f := range failed {
		if names[f.Reason] == nil {
			reasons = append(reasons, f.Reason)
		}
		names[f.Reason] = append(names[f.Reason], f.Name)
	}
	var errs []error
	for _, reason := range reasons {
		errs = append(errs, fmt.Errorf("%s: %s", strings.Join(names[reason], ", "), reason))
	}
	return errors.Join(errs...)
}
