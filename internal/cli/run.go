package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture/launch"
	"github.com/schedtax/schedtax/internal/capture/process"
	"github.com/schedtax/schedtax/internal/terminal"
)

// stopSignals end a capture early; the report is still made.
var stopSignals = func() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // under nohup
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}()

func newRunCommand() *cobra.Command {
	var load process.Load
	cmd := newLaunchCommand(launch.PrepareRun, &load, &cobra.Command{
		Use:   "run [flags] PACKAGE[@VERSION]|BINARY [-- ARGS]",
		Short: "Build and run a program, then report where it loses CPU or time",
		Long: `Build PACKAGE (or .go files), run it, and print a report on stderr when it ends.
The report names the lines that cost CPU in the runtime or keep requests
waiting, and says what to change. Give the program a second or more of CPU work.

The build uses a copy of the Go runtime that records what the scheduler does, so
the first one compiles every package again. schedtax writes nothing in your
source tree. The program keeps its stdin, stdout, stderr, environment and
working directory. If you send a report to stdout ("-"), the program's own
stdout goes to stderr instead.

A BINARY is run as it is, and sampled from outside as by 'attach --pid' (Linux).

For a server, give a --load command that sends it requests. The server is
stopped when that command ends. You can also stop any program with --duration
or Ctrl-C, and still get the report.`,
		Example: `  schedtax run .
  schedtax run ./cmd/server -- -port 8080
  schedtax run --duration 30s --save before.schedtax ./cmd/server
  schedtax run --ready localhost:8080 --load 'hey -n 50000 http://localhost:8080/' ./cmd/server
  schedtax run --duration 30s ./bin/server
  schedtax run --duration 30s example.com/cmd/server@v1.2.0
  schedtax run --tags prod --json report.json main.go`,
	})
	addLoadFlags(cmd, &load)
	return cmd
}

func addLoadFlags(cmd *cobra.Command, load *process.Load) {
	cmd.Flags().StringVar(&load.Command, "load", "",
		"treat the program as a server, and run the shell `COMMAND` against it")
	cmd.Flags().StringVar(&load.Ready, "ready", "",
		"start the load once `HOST:PORT` takes connections (default: after 1s)")
}

func checkLoad(cmd *cobra.Command, load process.Load) error {
	_, _, badAddress := net.SplitHostPort(load.Ready)
	switch {
	case cmd.Flags().Changed("load") && strings.TrimSpace(load.Command) == "":
		return usageErrorf("--load needs a command")
	case load.Ready != "" && load.Command == "":
		return usageErrorf("--ready is for a server; name its --load command too")
	case load.Ready != "" && badAddress != nil:
		return usageErrorf("--ready takes HOST:PORT, such as localhost:8080")
	}
	return nil
}

func newTestCommand() *cobra.Command {
	return newLaunchCommand(launch.PrepareTests, new(process.Load), &cobra.Command{
		Use:   "test [flags] PACKAGES [-- GO TEST FLAGS]",
		Short: "Run tests or benchmarks, then report where they lose CPU or time",
		Long: `Run go test as 'schedtax run' runs a program, and print a report on stderr when
it ends. The report covers the whole test binary, so choose one benchmark if you
want to know about that alone. Several packages run one after another, and share
one report. schedtax writes nothing in your source tree.`,
		Example: `  schedtax test ./...
  schedtax test ./parser -- -run '^$' -bench Parse -benchtime 3s`,
	})
}

type prepareFunc func(context.Context, launch.Target) (*launch.Program, error)

func newLaunchCommand(prepare prepareFunc, load *process.Load, cmd *cobra.Command) *cobra.Command {
	out := addOutputFlags(cmd)
	if cmd.Name() == "run" {
		out.addSourceFlag()
	}
	build := addBuildFlags(cmd)
	duration := cmd.Flags().Duration("duration", 0,
		"stop the program after this long, such as 30s (default: when it ends)")
	cmd.SetFlagErrorFunc(hintAtDash)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, rest, err := build.target(cmd, args)
		if err != nil {
			return err
		}
		if *duration < 0 {
			return usageErrorf("--duration must not be negative")
		}
		if err := cmp.Or(checkLoad(cmd, *load), out.checkWarmup(*duration), out.check()); err != nil {
			return err
		}
		run := launch.Run{
			Args: rest, Duration: *duration, Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(),
			Stderr: cmd.ErrOrStderr(),
		}
		run.Load = process.Load{Command: load.Command, Ready: load.Ready, Output: run.Stderr}
		if out.usesStdout() {
			run.Stdout = run.Stderr
		}
		signals, release := catchSignals()
		defer release()
		run.Signals = signals

		program, err := prepareWithStatus(cmd, prepare, target)
		if err != nil {
			return err
		}
		defer program.Close()
		if !program.Prebuilt && program.Packages() == nil {
			out.try = tryCommand(cmd.Name() == "test", target, run)
		}
		out.again = launchAgain(cmd, target.Patterns, rest, *duration)
		return captureAndReport(cmd, program, run, out)
	}
	return cmd
}

// catchSignals keeps schedtax alive to report and to delete its temporary files.
func catchSignals() (stops <-chan os.Signal, release func()) {
	caught, brokenPipe := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(caught, append(stopSignals, syscall.SIGQUIT)...)
	signal.Notify(brokenPipe, syscall.SIGPIPE) // the write then fails, as after "| head"
	return caught, func() {
		signal.Stop(caught)
		signal.Stop(brokenPipe)
	}
}

func prepareWithStatus(cmd *cobra.Command, prepare prepareFunc, target launch.Target) (*launch.Program, error) {
	status := terminal.NewStatus(cmd.ErrOrStderr())
	status.Set("schedtax: building...")
	defer status.Clear()
	target.Notify = func(message string) {
		status.Clear()
		fmt.Fprintln(cmd.ErrOrStderr(), "schedtax:", message)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals...)
	defer stop()
	return prepare(ctx, target)
}

func captureAndReport(cmd *cobra.Command, program *launch.Program, run launch.Run, out *outputs) error {
	footer := terminal.NewFooter(run.Stderr)
	run.Progress = func(p launch.Progress) { showProgress(footer, p, run.Duration) }
	captured, err := program.Capture(run)
	footer.Clear()
	if err != nil {
		return err
	}
	captured.Program.HadArguments = len(run.Args) > 0 || len(givenFlags(cmd)) > 0
	fmt.Fprintln(run.Stderr) // sets the report off from the program's output
	err = out.deliver(cmd.Context(), captured, run.Stderr)
	if failure := captured.Program.Failure; failure != "" {
		return programFailed(failure, err)
	}
	return err
}

// programFailed outranks a tripped gate, whose figures come from a broken run.
func programFailed(failure string, other error) error {
	message := "the program failed: " + failure
	if other != nil && other.Error() != "" {
		message = other.Error() + "; " + message
	}
	return &codedError{exitError, message}
}

func showProgress(footer *terminal.Footer, p launch.Progress, limit time.Duration) {
	const quietStart = 3 * time.Second // short runs need no progress
	switch {
	case p.Stopping:
		footer.Set("schedtax: waiting for the program to end; Ctrl-C kills it")
	case p.Elapsed >= quietStart:
		elapsed := p.Elapsed.Round(time.Second).String()
		if limit > 0 {
			elapsed = fmt.Sprintf("%s of %s", elapsed, limit)
		}
		if p.CPU > 0 {
			elapsed += fmt.Sprintf(", %.1f CPU-s so far", p.CPU.Seconds())
		}
		footer.Set("schedtax: capturing for %s; Ctrl-C to stop and report", elapsed)
	}
}
