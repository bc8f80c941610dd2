package cli

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture/cgroup"
	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/experiment/tune"
	"github.com/schedtax/schedtax/internal/render/text"
	"github.com/schedtax/schedtax/internal/terminal"
)

// maxProcs keeps a slip of the finger from starting a vast number of threads.
const maxProcs = 1024

type tuneOptions struct {
	build       buildFlags
	program     tune.Probe
	procs       []int
	maxSlowdown percentFlag
	budget      time.Duration
	files       *resultFiles
}

func newTuneCommand() *cobra.Command {
	o := tuneOptions{maxSlowdown: percentFlag{percent: 5, most: 10000}}
	cmd := &cobra.Command{
		Use:   "tune [flags] PACKAGE|BINARY [-- ARGS]",
		Short: "Find the cheapest GOMAXPROCS by trying each",
		Long: `Run a program at several values of GOMAXPROCS, in interleaved rounds, until the
answer is clear or the budget ends. Recommend the value that uses the least CPU
among those within --max-slowdown of the fastest.

The program is run many times, with its output hidden, and must do the same
work each time. For a server, name a --load command that sends a fixed number
of requests; each run then lasts as long as that command does.`,
		Example: `  schedtax tune ./cmd/convert -- big.csv
  schedtax tune --procs 2,4,6 --json tune.json ./bin/indexer
  schedtax tune --ready localhost:8080 --load 'hey -n 50000 http://localhost:8080/' ./cmd/server`,
		RunE: o.run,
	}
	o.build, o.files = addBuildFlags(cmd), addResultFlags(cmd, false)
	flags := cmd.Flags()
	flags.Var(&o.maxSlowdown, "max-slowdown", "allow a value to be `PERCENT` slower than the fastest")
	flags.DurationVar(&o.budget, "budget", 2*time.Minute, "stop after this long, even if the answer is not clear")
	flags.IntSliceVar(&o.procs, "procs", nil, "try the values in `LIST` (default: 1,2,4... up to the usable CPUs)")
	addLoadFlags(cmd, &o.program.Load)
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
	return checkLoad(cmd, o.program.Load)
}

func (o *tuneOptions) run(cmd *cobra.Command, args []string) error {
	target, rest, err := o.build.target(cmd, args)
	if err != nil {
		return err
	}
	if err := cmp.Or(o.check(cmd), o.files.check(target.Patterns)); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals...)
	defer stop()
	status := terminal.NewStatus(cmd.ErrOrStderr())
	status.Set("schedtax: building...")
	cleanUp, err := o.prepare(ctx, target)
	status.Clear()
	if err != nil {
		return err
	}
	defer cleanUp()

	o.program.Args, o.program.Stdin = rest, replayable(cmd.InOrStdin())
	result, err := tune.Run(ctx, tune.Plan{
		Name: strings.Join(target.Patterns, " "), Values: o.procs, CPUs: runtime.NumCPU(), Quota: cgroup.Read().Quota,
		MaxSlowdown: o.maxSlowdown.share(), Budget: o.budget,
		Measure: o.program.Measure, Progress: roundProgress(cmd.ErrOrStderr(), status),
	})
	status.Clear()
	if err != nil {
		return err
	}
	return o.files.write(result, func(w io.Writer) error { return text.WriteTune(w, result, text.StyleFor(w)) }, nil)
}

// prepare finds the executable to run, building it if the target is a package.
func (o *tuneOptions) prepare(ctx context.Context, target launch.Target) (cleanUp func(), err error) {
	name := target.Patterns[0]
	if info, err := os.Stat(name); err != nil || info.IsDir() || strings.HasSuffix(name, ".go") {
		built, err := launch.Build(ctx, target)
		if err != nil {
			return nil, err
		}
		o.program.Binary, o.program.HasAgent = built.Binary, true
		return func() { _ = built.Close() }, nil
	}
	if len(target.Flags) > 0 {
		return nil, usageErrorf("%s is already built, so %s cannot apply; name its package instead", name, target.Flags[0])
	}
	if _, err := buildinfo.ReadFile(name); err != nil {
		return nil, fmt.Errorf("%s is not a Go executable; name the program itself, not a script that starts it, or name its package", name)
	}
	o.program.Binary, err = filepath.Abs(name)
	return func() {}, err
}

// replayable returns stdin if it is a file, which every run can read anew.
func replayable(stdin io.Reader) *os.File {
	if file, ok := stdin.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file
		}
	}
	return nil
}

// roundProgress redraws a line on a terminal, and writes one a round to a log.
func roundProgress(log io.Writer, status *terminal.Status) func(round int, name string) {
	began, logged := time.Now(), 0
	return func(round int, name string) {
		line := fmt.Sprintf("schedtax: round %d, after %s", round, time.Since(began).Round(time.Second))
		status.Set("%s; Ctrl-C to stop and report; running %s", line, name)
		if round > logged && !terminal.Is(log) {
			fmt.Fprintln(log, line)
			logged = round
		}
	}
}
