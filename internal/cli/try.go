package cli

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/experiment"
	"github.com/schedtax/schedtax/internal/experiment/try"
	"github.com/schedtax/schedtax/internal/gocmd"
	"github.com/schedtax/schedtax/internal/render/text"
	"github.com/schedtax/schedtax/internal/terminal"
)

type tryOptions struct {
	try.Plan
	build        buildFlags
	files        *resultFiles
	outDir       string
	ignoreOutput []string
}

func newTryCommand() *cobra.Command {
	var o tryOptions
	cmd := &cobra.Command{
		Use:   "try [flags] PACKAGE[@VERSION]|BINARY [-- ARGS]",
		Short: "Write the fixes, run them, and measure what each saves",
		Long: `Diagnose a program, write a change for each finding that has one, and measure
each change by running it in turn with the original. A change "saves" only if it
uses less CPU and is shown to do the same work. To show that, try compares the
output, the files written and how often the unchanged code runs, and it runs the
race detector and the tests. Your source is never edited. The changes come as
patches, which --out writes to a folder.

To measure a change of your own instead, give --patch, --against, --env,
--build-flag, --arg or --binary.

The program runs many times, with its output hidden, and must do the same work
each time. For a server, give a --load command that sends a fixed number of
requests. The files that the program writes are left as one run of the original
leaves them.`,
		Example: `  schedtax try --out fixes ./cmd/convert -- big.csv
  schedtax try --ready localhost:8080 --load 'hey -n 50000 http://localhost:8080/' ./cmd/server
  schedtax try --env GOGC=400 --check 'cmp out.csv expected.csv' ./bin/convert -- big.csv out.csv
  schedtax try --test ./parser -- -bench Parse
  schedtax try --against main --markdown comment.md .`,
		RunE: o.run,
	}
	o.build = addBuildFlags(cmd)
	o.files = addResultFlags(cmd, true)
	addWorkloadFlags(cmd, &o.Workload)
	flags := cmd.Flags()
	flags.BoolVar(&o.Test, "test", false, "run the package's benchmarks; ARGS are the flags of go test")
	flags.StringVar(&o.Brought.Patch, "patch", "", "try the patch in `FILE`")
	flags.StringVar(&o.Brought.Against, "against", "", "compare your work tree with the git revision `REV`")
	flags.StringArrayVar(&o.Brought.Env, "env", nil,
		"try the program, and its build, with `KEY=VALUE` in the environment")
	flags.StringArrayVar(&o.Brought.BuildFlags, "build-flag", nil, "try building with `FLAG`, such as -pgo=cpu.pprof")
	flags.StringArrayVar(&o.Brought.Args, "arg", nil, "try the program with `ARG` before its other arguments")
	flags.StringVar(&o.Brought.Binary, "binary", "", "try the executable in `FILE` in place of the program")
	flags.StringVar(&o.Only, "only", "",
		"give the whole budget to the changes whose rule or description contains `TEXT`")
	flags.BoolVar(&o.NoUpgrade, "no-upgrade", false, "never download and run a later release of a dependency")
	flags.StringVar(&o.Check, "check", "", "require the shell `COMMAND` to succeed after a run of the changed program")
	flags.StringArrayVar(&o.ignoreOutput, "ignore-output", nil,
		"leave text that matches `REGEXP` out when comparing output")
	flags.DurationVar(&o.Budget, "budget", 0,
		"time for the timed runs, not counting builds and checks "+
			"(default: 20 runs, or 36 of a server, from 1m to 15m; doubled if a saving is nearly sure)")
	flags.StringVar(&o.outDir, "out", "",
		"write the patches and commands to `DIR`, replacing those that try wrote there before")
	cmd.MarkFlagsMutuallyExclusive("patch", "against", "binary")
	cmd.MarkFlagsMutuallyExclusive("test", "load")
	cmd.MarkFlagsMutuallyExclusive("test", "binary")
	for _, own := range []string{"patch", "against", "env", "build-flag", "arg", "binary"} {
		cmd.MarkFlagsMutuallyExclusive("only", own)
	}
	cmd.SetFlagErrorFunc(hintAtDash)
	return cmd
}

// addWorkloadFlags adds the flags that say how try and tune run a program.
func addWorkloadFlags(cmd *cobra.Command, workload *experiment.Workload) {
	addLoadFlags(cmd, &workload.Load)
	cmd.Flags().StringVar(&workload.Reset, "reset", "",
		"run the shell `COMMAND` before each run, to restore the program's state")
	cmd.Flags().DurationVar(&workload.Load.Warmup, "warmup", 0,
		"leave this much of each run's start out of the measurement; a load begins after it")
}

func checkWorkload(cmd *cobra.Command, workload experiment.Workload) error {
	if workload.Load.Warmup < 0 {
		return usageErrorf("--warmup must not be negative")
	}
	return checkLoad(cmd, workload.Load)
}

// checkBinary refuses a target that is a file but cannot be measured.
func checkBinary(target launch.Target) error {
	name := target.Patterns[0]
	if !gocmd.IsBinary(name) {
		return nil
	}
	if len(target.Flags) > 0 {
		return usageErrorf("%s is already built, so %s cannot apply; name its package instead", name, target.Flags[0])
	}
	if _, err := buildinfo.ReadFile(name); err != nil {
		return fmt.Errorf("%s is not a Go executable; name the program itself, not a script that starts it, "+
			"or name its package", name)
	}
	return nil
}

func (o *tryOptions) check(cmd *cobra.Command) error {
	for _, name := range []string{"patch", "against", "binary", "out", "only", "check", "reset"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return usageErrorf("--%s needs a value", name)
		}
	}
	for _, pattern := range o.ignoreOutput {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return usageErrorf("--ignore-output takes a regular expression: %v", err)
		}
		o.IgnoreOutput = append(o.IgnoreOutput, compiled)
	}
	first := o.Target.Patterns[0]
	outInfo, outErr := os.Stat(o.outDir)
	switch {
	case cmd.Flags().Changed("budget") && o.Budget <= 0:
		return usageErrorf("--budget must be above zero, such as 2m")
	case slices.ContainsFunc(o.Brought.Env, func(setting string) bool { return strings.Index(setting, "=") < 1 }):
		return usageErrorf("--env takes KEY=VALUE, such as GOMAXPROCS=2")
	case slices.ContainsFunc(o.Brought.BuildFlags, func(flag string) bool { return !strings.HasPrefix(flag, "-") }):
		return usageErrorf("--build-flag takes -NAME or -NAME=VALUE, such as -pgo=cpu.pprof")
	case o.Brought.Binary != "" && !gocmd.IsBinary(o.Brought.Binary):
		return usageErrorf("--binary takes an executable, and %s is none", o.Brought.Binary)
	case o.Test && (gocmd.IsBinary(first) || gocmd.IsRelease(first)):
		return usageErrorf("--test needs the package's source; run try in a clone")
	case outErr == nil && !outInfo.IsDir():
		return usageErrorf("--out takes a folder, and %s is a file", o.outDir)
	}
	inputs := append([]string{o.Brought.Patch, o.Brought.Binary}, o.Target.Patterns...)
	return cmp.Or(checkWorkload(cmd, o.Workload), checkBinary(o.Target), o.files.check(inputs))
}

func (o *tryOptions) parse(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); o.Test && dash >= 0 {
		rest, err := o.build.takeFrom(args[dash:])
		if err != nil {
			return err
		}
		args = append(args[:dash], rest...)
	}
	var err error
	o.Target, o.Workload.Args, err = o.build.target(cmd, args)
	if err != nil {
		return err
	}
	for i, flag := range o.Brought.BuildFlags {
		if name, value, hasValue := splitFlag(flag); hasValue {
			o.Brought.BuildFlags[i] = spellBuildFlag(name, value)
		}
	}
	o.Workload.Stdin = replayable(cmd.InOrStdin())
	return o.check(cmd)
}

func (o *tryOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.parse(cmd, args); err != nil {
		return err
	}
	_, release := catchSignals()
	defer release()
	ctx, stop := signal.NotifyContext(cmd.Context(), append(stopSignals, syscall.SIGQUIT)...)
	defer stop()
	log := cmd.ErrOrStderr()
	status := terminal.NewStatus(log)
	o.Progress = roundProgress(log, status)
	o.Status = stepProgress(log, status)
	name := strings.Join(o.Target.Patterns, " ")
	o.Status(name + " will run many times, so it must be safe to repeat; Ctrl-C stops and reports")
	result, err := try.Run(ctx, o.Plan)
	status.Clear()
	if result == nil {
		return err
	}
	fmt.Fprintln(log)
	return errors.Join(err, o.writePatches(result), o.files.write(result,
		func(w io.Writer) error { return text.WriteTrial(w, result, text.StyleFor(w)) },
		func(w io.Writer) error { return text.WriteTrialMarkdown(w, result) }))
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

// stepProgress writes a line for each step.
func stepProgress(log io.Writer, status *terminal.Status) func(step string) {
	return func(step string) {
		status.Clear()
		fmt.Fprintln(log, "schedtax:", terminal.Safe(step))
	}
}

// roundProgress redraws a line on a terminal, and writes one line a round to a log.
func roundProgress(log io.Writer, status *terminal.Status) func(round int, name string) {
	began := time.Now()
	logged := 0
	return func(round int, name string) {
		line := fmt.Sprintf("schedtax: round %d, after %s", round, time.Since(began).Round(time.Second))
		status.Set("%s; Ctrl-C to stop and report; running %s", line, name)
		if round > logged && !terminal.Is(log) {
			fmt.Fprintln(log, line)
			logged = round
		}
	}
}
