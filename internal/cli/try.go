package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/experiment/try"
	"github.com/schedtax/schedtax/internal/render/text"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
)

type tryOptions struct {
	try.Plan
	build  buildFlags
	files  *resultFiles
	outDir string
}

func newTryCommand() *cobra.Command {
	var o tryOptions
	cmd := &cobra.Command{
		Use:   "try [flags] PACKAGE [-- ARGS]",
		Short: "Write the fixes, run them, and measure what each saves",
		Long: `Diagnose a program, derive changes from its findings, and run each against the
original in interleaved rounds. A change counts only if the program still ends,
prints and tests as it did. Nothing in your tree is written: winners come as
patches. Given --patch, --env or --against, try only that change.

The program is run many times, with its output hidden, and must do the same
work each time. For a server, name a --load command that sends a fixed number
of requests.`,
		Example: `  schedtax try --out fixes ./cmd/convert -- big.csv
  schedtax try --ready localhost:8080 --load 'hey -n 50000 http://localhost:8080/' ./cmd/server
  schedtax try --test ./parser -- -bench Parse
  schedtax try --against main --markdown comment.md .`,
		RunE: o.run,
	}
	o.build, o.files = addBuildFlags(cmd), addResultFlags(cmd, true)
	addLoadFlags(cmd, &o.Program.Load)
	flags := cmd.Flags()
	flags.BoolVar(&o.Test, "test", false, "run the package's benchmarks; ARGS are the flags of go test")
	flags.StringVar(&o.Patch, "patch", "", "try the patch in `FILE`")
	flags.StringArrayVar(&o.Env, "env", nil, "try the program with `KEY=VALUE` in its environment")
	flags.StringVar(&o.Against, "against", "", "try the work tree against the git revision `REV`")
	flags.DurationVar(&o.Budget, "budget", 0, "stop running after this long, not counting builds and tests (default: 30 runs of the program, from 90s to 15m)")
	flags.StringVar(&o.outDir, "out", "", "write each winner's patch and commands to `DIR`")
	cmd.MarkFlagsMutuallyExclusive("patch", "against")
	cmd.MarkFlagsMutuallyExclusive("test", "load")
	cmd.SetFlagErrorFunc(hintAtDash)
	return cmd
}

func (o *tryOptions) check(cmd *cobra.Command) error {
	for _, name := range []string{"patch", "against", "out"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return usageErrorf("--%s needs a value", name)
		}
	}
	switch info, err := os.Stat(o.outDir); {
	case cmd.Flags().Changed("budget") && o.Budget <= 0:
		return usageErrorf("--budget must be above zero, such as 2m")
	case slices.ContainsFunc(o.Env, func(setting string) bool { return strings.Index(setting, "=") < 1 }):
		return usageErrorf("--env takes KEY=VALUE, such as GOMAXPROCS=2")
	case err == nil && !info.IsDir():
		return usageErrorf("--out takes a folder, and %s is a file", o.outDir)
	}
	return cmp.Or(checkLoad(cmd, o.Program.Load), o.files.check(append([]string{o.Patch}, o.Target.Patterns...)))
}

func (o *tryOptions) run(cmd *cobra.Command, args []string) (err error) {
	if dash := cmd.ArgsLenAtDash(); o.Test && dash >= 0 {
		rest, err := o.build.takeFrom(args[dash:])
		if args = append(args[:dash], rest...); err != nil {
			return err
		}
	}
	if o.Target, o.Program.Args, err = o.build.target(cmd, args); err != nil {
		return err
	}
	if err := o.check(cmd); err != nil {
		return err
	}
	_, release := catchSignals()
	defer release()
	ctx, stop := signal.NotifyContext(cmd.Context(), append(stopSignals, syscall.SIGQUIT)...)
	defer stop()
	log := cmd.ErrOrStderr()
	status := terminal.NewStatus(log)
	o.Name, o.Program.Stdin, o.Progress = strings.Join(o.Target.Patterns, " "), replayable(cmd.InOrStdin()), roundProgress(log, status)
	o.Status = func(step string) {
		status.Clear()
		fmt.Fprintln(log, "schedtax:", terminal.Safe(step))
	}
	o.Status(o.Name + " will run many times, so it must be safe to repeat; Ctrl-C stops and reports")
	result, err := try.Run(ctx, o.Plan)
	status.Clear()
	if err != nil {
		return err
	}
	fmt.Fprintln(log)
	return errors.Join(o.writeWinners(result), o.files.write(result,
		func(w io.Writer) error { return text.WriteTrial(w, result, text.StyleFor(w)) },
		func(w io.Writer) error { return text.WriteTrialMarkdown(w, result) }))
}

// writeWinners names each file by its rank, and notes the name in the result.
func (o *tryOptions) writeWinners(result *report.Trial) (err error) {
	for i := range result.Experiments {
		e := &result.Experiments[i]
		if e.Outcome != report.Saves || o.outDir == "" {
			continue
		}
		stem := filepath.Join(o.outDir, fmt.Sprintf("%d-%s", i+1, map[bool]string{true: e.Rule, false: e.Kind}[e.Kind == "rewrite"]))
		err = cmp.Or(err, os.MkdirAll(o.outDir, 0o777))
		if len(e.Commands) > 0 {
			err = cmp.Or(err, os.WriteFile(stem+".txt", []byte(strings.Join(e.Commands, "\n")+"\n"), 0o666))
		}
		if e.Patch != "" {
			if err = cmp.Or(err, os.WriteFile(stem+".patch", []byte(e.Patch), 0o666)); err == nil {
				e.PatchFile = stem + ".patch"
			}
		}
	}
	return err
}
