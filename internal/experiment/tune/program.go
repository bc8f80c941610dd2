package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture/agent"
	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/format/schedtrace"
	"github.com/schedtax/schedtax/internal/gocmd"
	"github.com/schedtax/schedtax/internal/report"
)

// actualProcs is the GOMAXPROCS that the program ended with.
const actualProcs experiment.Metric = "GOMAXPROCS"

// noLimit leaves it to the budget to end a run.
const noLimit = 24 * time.Hour

// A Program is the program that is tuned. Beside what the system measures, it learns the real GOMAXPROCS
// and the waits for a P. It asks the agent if it built the program, and else reads the scheduler's log.
type Program struct {
	binary string
	// built is nil for a binary that the user gave.
	built  *launch.Program
	runner *experiment.Runner
	notify func(string)
	// hasRun is set once a run has been completed.
	hasRun bool
}

// Open builds the target, unless it is a binary.
func Open(ctx context.Context, target launch.Target, workload experiment.Workload) (*Program, error) {
	runner, err := experiment.NewRunner(workload)
	if err != nil {
		return nil, err
	}
	p := &Program{binary: gocmd.Absolute(target.Patterns[0]), runner: runner, notify: target.Notify}
	if gocmd.IsBinary(target.Patterns[0]) {
		return p, nil
	}
	p.built, err = launch.Build(ctx, target)
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.binary = p.built.Binary
	return p, nil
}

// Close leaves the files that the program writes as its first complete run left them, and deletes the build.
func (p *Program) Close() error {
	err := p.runner.Close(p.notify)
	if p.built != nil {
		p.built.Close()
	}
	return err
}

// Measure runs the program once with a change.
func (p *Program) Measure(ctx context.Context, change experiment.Change) (experiment.Sample, error) {
	spool, err := agent.NewSpool(p.runner.Temp(), "")
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	change.Binary = p.binary
	watched := change
	if p.built != nil {
		watched.Env = append(slices.Clone(change.Env), spool.Env())
	} else {
		watched.Env = append(slices.Clone(change.Env), "GODEBUG=schedtrace=50")
	}
	began := time.Now()
	run, err := p.runner.Run(ctx, watched, noLimit)
	if err != nil {
		return nil, err
	}
	if run.Exit != "" {
		return nil, fmt.Errorf("the program failed (%s)%s", run.Exit, p.runner.Tail(experiment.Stderr))
	}
	if !p.hasRun {
		p.runner.Keep(change, time.Since(began))
		p.hasRun = true
	}
	spool.Collect()
	if usage, _, _ := spool.Latest(); usage != nil {
		run.Sample[actualProcs] = float64(usage.GOMAXPROCS)
		run.Sample[experiment.QueueWaitP99] = usage.QueueWaitP99.Seconds()
	} else if p.built == nil {
		readSchedulerLog(p.runner.Path(experiment.Stderr), run.Sample)
	}
	return run.Sample, nil
}

// readSchedulerLog adds what a schedtrace log tells to a sample.
func readSchedulerLog(path string, sample experiment.Sample) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	var logs schedtrace.Logs
	err = logs.Read("stderr", file)
	log, _ := logs.Summary()
	if err != nil || log == nil || len(log.Processes) == 0 {
		return
	}
	// Children that are Go programs write to the log too, but not for as long.
	p := slices.MaxFunc(log.Processes, func(a, b report.SchedProcess) int { return cmp.Compare(a.Records, b.Records) })
	if p.Records < 2 {
		return // The first record comes before main.
	}
	sample[actualProcs] = float64(p.GOMAXPROCS)
	sample[experiment.QueueWaitTotal] = p.MeanQueued * p.Seconds
}
