package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/launch"
	"github.com/schedtax/schedtax/internal/terminal"
)

// stopSignals end a capture early; the report is still made.
var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

func newRunCommand() *cobra.Command {
	return newLaunchCommand(launch.Build, &cobra.Command{
		Use:   "run [flags] PACKAGE [-- ARGS]",
		Short: "Build and run a program, then report its scheduler tax",
		Long: `Build PACKAGE (or .go files) with a capture agent, run it, and report on stderr
when it ends. Nothing in your tree is written. The program keeps its stdin,
stdout, stderr, environment and working directory; only when a report is sent
to stdout ("-") does the program's stdout go to stderr.

Stop a server with --duration or Ctrl-C; the report follows.`,
		Example: `  schedtax run .
  schedtax run ./cmd/server -- -port 8080
  schedtax run --duration 30s --save before.schedtax ./cmd/server
  schedtax run --tags prod --json report.json main.go`,
	})
}

func newTestCommand() *cobra.Command {
	return newLaunchCommand(launch.PrepareTest, &cobra.Command{
		Use:   "test [flags] PACKAGE [-- GO TEST FLAGS]",
		Short: "Run a package's tests or benchmarks, then report their scheduler tax",
		Long: `Run go test on one package with a capture agent, and report on stderr when it
ends. Nothing in your tree is written.`,
		Example: `  schedtax test .
  schedtax test ./parser -- -run '^$' -bench Parse -benchtime 3s`,
	})
}

func newLaunchCommand(prepare func(context.Context, launch.Target) (*launch.Program, error), cmd *cobra.Command) *cobra.Command {
	out := addOutputFlags(cmd)
	build := addBuildFlags(cmd)
	duration := cmd.Flags().Duration("duration", 0, "stop the program after this long, such as 30s (default: when it ends)")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return usageErrorf("%v; flags that are not schedtax's own go after --", err)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, rest, err := build.target(cmd, args)
		if err != nil {
			return err
		}
		if *duration < 0 {
			return usageErrorf("--duration must not be negative")
		}
		if err := out.check(); err != nil {
			return err
		}
		status := terminal.NewStatus(cmd.ErrOrStderr())
		status.Set("schedtax: building...")
		ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals...)
		defer stop()
		program, err := prepare(ctx, target)
		status.Clear()
		if err != nil {
			return err
		}
		defer program.Close()

		signals := make(chan os.Signal, 2)
		signal.Notify(signals, stopSignals...)
		defer signal.Stop(signals)
		run := launch.Run{
			Args: rest, Duration: *duration, Signals: signals,
			Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
			Progress: func(p launch.Progress) { showProgress(status, p, *duration) },
		}
		if out.usesStdout() {
			run.Stdout = run.Stderr
		}
		captured, err := program.Capture(run)
		status.Clear()
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr()) // sets the report off from the program's output
		err = out.deliver(cmd.Context(), captured, cmd.ErrOrStderr())
		if failure := captured.Program.Failure; failure != "" {
			return programFailed(failure, err)
		}
		return err
	}
	return cmd
}

// programFailed outranks a tripped gate, whose figures come from a broken run.
func programFailed(failure string, other error) error {
	message := "the program failed: " + failure
	if other != nil && other.Error() != "" {
		message = other.Error() + "; " + message
	}
	return &codedError{exitError, message}
}

func showProgress(status *terminal.Status, p launch.Progress, limit time.Duration) {
	const quietStart = 3 * time.Second // short runs need no progress
	switch {
	case p.Stopping:
		status.Set("schedtax: waiting for the program to end; Ctrl-C kills it")
	case p.Elapsed >= quietStart:
		elapsed := p.Elapsed.Round(time.Second).String()
		if limit > 0 {
			elapsed = fmt.Sprintf("%s of %s", elapsed, limit)
		}
		status.Set("schedtax: capturing for %s, %.1f CPU-s so far; Ctrl-C to stop and report", elapsed, p.CPU.Seconds())
	}
}
