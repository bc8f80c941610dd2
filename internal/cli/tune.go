package cli

import (
	"cmp"
	"errors"
	"io"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture/cgroup"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/experiment/tune"
	"github.com/schedtax/schedtax/internal/render/text"
	"github.com/schedtax/schedtax/internal/terminal"
)

// maxProcs keeps a slip of the finger from starting a vast number of threads.
const maxProcs = 1024

type tuneOptions struct {
	build       buildFlags
	workload    experiment.Workload
	procs       []int
	maxSlowdown percentFlag
	budget      time.Duration
	files       *resultFiles
}

func newTuneCommand() *cobra.Command {
	o := tuneOptions{maxSlowdown: percentFlag{percent: 5, most: 10000}}
	cmd := &cobra.Command{
		Use:   "tune [flags] PACKAGE[@VERSION]|BINARY [-- ARGS]",
		Short: "Find the GOMAXPROCS that uses the least CPU, by trying several",
		Long: `GOMAXPROCS is how many threads may run Go code at once. A lower value often uses
less CPU, but may be slower. This command runs a program at several values in
turn, until the answer is clear or the budget ends. It recommends the value that
uses the least CPU among those within --max-slowdown of the fastest.

The program runs many times, with its output hidden, and must do the same work
each time. For a server, give a --load command that sends a fixed number of
requests. Each run then lasts as long as that command does.`,
		Example: `  schedtax tune ./cmd/convert -- big.csv
  schedtax tune --procs 2,4,6 --json tune.json ./bin/indexer
  schedtax tune --ready localhost:8080 --load 'hey -n 50000 http://localhost:8080/' ./cmd/server`,
		RunE: o.run,
	}
	o.build = addBuildFlags(cmd)
	o.files = addResultFlags(cmd, false)
	flags := cmd.Flags()
	flags.Var(&o.maxSlowdown, "max-slowdown", "allow a value to be `PERCENT` slower than the fastest")
	flags.DurationVar(&o.budget, "budget", 2*time.Minute, "stop after this long, even if the answer is not clear")
	flags.IntSliceVar(&o.procs, "procs", nil, "try the values in `LIST` (default: 1,2,4... up to the usable CPUs)")
	addWorkloadFlags(cmd, &o.workload)
	cmd.SetFlagErrorFunc(hintAtDash)
	return cmd
}

func (o *tuneOptions) check(cmd *cobra.Command) error {
	switch {
	case o.budget <= 0:
		return usageErrorf("--budget must be above zero, such as 2m")
	case slices.ContainsFunc(o.procs, func(n int) bool { return n < 1 || n > maxProcs }):
		return usageErrorf("--procs takes values from 1 to %d", maxProcs)
	case len(o.procs) > 0 && slices.Min(o.procs) == slices.Max(o.procs):
		return usageErrorf("--procs needs two values or more to compare, such as 1,2,4")
	}
	return checkWorkload(cmd, o.workload)
}

func (o *tuneOptions) run(cmd *cobra.Command, args []string) error {
	target, rest, err := o.build.target(cmd, args)
	if err != nil {
		return err
	}
	if err := cmp.Or(o.check(cmd), checkBinary(target), o.files.check(target.Patterns)); err != nil {
		return err
	}
	_, release := catchSignals()
	defer release()
	ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals...)
	defer stop()
	log := cmd.ErrOrStderr()
	status := terminal.NewStatus(log)
	target.Notify = stepProgress(log, status)
	o.workload.Args = rest
	o.workload.Stdin = replayable(cmd.InOrStdin())
	status.Set("schedtax: building...")
	program, err := tune.Open(ctx, target, o.workload)
	status.Clear()
	if err != nil {
		return err
	}
	result, err := tune.Run(ctx, tune.Plan{
		Name:        strings.Join(target.Patterns, " "),
		Values:      o.procs,
		CPUs:        runtime.NumCPU(),
		Quota:       cgroup.Read().Quota,
		MaxSlowdown: o.maxSlowdown.share(),
		Budget:      o.budget,
		Measure:     program.Measure,
		Progress:    roundProgress(log, status),
	})
	status.Clear()
	err = errors.Join(err, program.Close())
	if result == nil {
		return err
	}
	screen := func(w io.Writer) error { return text.WriteTune(w, result, text.StyleFor(w)) }
	return errors.Join(err, o.files.write(result, screen, nil))
}
