package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/signal"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture/httppprof"
	"github.com/schedtax/schedtax/internal/terminal"
)

func newAttachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach [flags] (URL... | --pid ID)",
		Short: "Report on a running service, by its pprof address or process id",
		Long: `Diagnose a service that is already running, without restarting it, and print the
report on stdout. Attach while the service is under its usual load.

URL is where the service serves net/http/pprof: host:port, a base URL with any
path prefix, or any /debug/pprof URL. Several URLs are taken to be replicas of
one service, and share one report. schedtax takes CPU profiles and execution
traces in turn, and keeps the traces short, so that it adds little to the
service's CPU.

On Linux, --pid samples any Go process from outside, and needs no port. It
usually needs root, and it cannot see how long requests wait.

Ctrl-C reports on what has been captured so far.`,
		Example: `  schedtax attach localhost:6060
  schedtax attach --pid 22320
  schedtax attach --duration 30s --save api.schedtax 10.0.0.5:6060 10.0.0.6:6060
  schedtax attach --ca ca.pem -H "Authorization: Bearer $TOKEN" https://api.example.com/admin`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	out := addOutputFlags(cmd)
	out.addSourceFlag()
	flags := addAttachFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("pid") {
			return attachToProcess(cmd, args, flags, out)
		}
		targets, options, err := flags.parse(args)
		if err != nil {
			return err
		}
		if err := cmp.Or(out.checkWarmup(flags.duration), out.check()); err != nil {
			return err
		}
		if !cmd.Flags().Changed("duration") {
			options.Limit = time.Minute
		}
		result, err := captureTargets(cmd, targets, options)
		if err != nil {
			return suggestPID(err, args)
		}
		defer result.Close()
		out.again = attachAgain(cmd, args, flags.duration)
		result.Capture.Program.HadArguments = out.again == "" || len(givenFlags(cmd)) > 0
		return out.deliver(cmd.Context(), result.Capture, cmd.OutOrStdout())
	}
	return cmd
}

type attachFlags struct {
	duration time.Duration
	pid      int32
	maxMB    int32
	access   *accessFlags
}

func addAttachFlags(cmd *cobra.Command) *attachFlags {
	f := &attachFlags{access: addAccessFlags(cmd)}
	cmd.Flags().DurationVar(&f.duration, "duration", 10*time.Second,
		"how long to capture each URL; if not given, up to 60s until there are 400 CPU samples")
	cmd.Flags().Int32Var(&f.pid, "pid", 0, "watch the Go process with this `ID`, in place of a URL (Linux)")
	cmd.Flags().Int32Var(&f.maxMB, "max-mb", 64, "download at most `N` megabytes from each URL")
	return f
}

func (f *attachFlags) parse(args []string) (targets []httppprof.Target, options httppprof.Options, err error) {
	options = httppprof.Options{Duration: f.duration, MaxBytes: int64(f.maxMB) * httppprof.MB}
	if options.Access, err = f.access.parse(); err != nil {
		return nil, options, err
	}
	if targets, err = parseTargets(args); err != nil {
		return nil, options, err
	}
	if f.duration < time.Second {
		return nil, options, usageErrorf("--duration must be 1s or more, since net/http/pprof takes no shorter CPU profile")
	}
	if f.maxMB < 1 {
		return nil, options, usageErrorf("--max-mb must be 1 or more")
	}
	return targets, options, nil
}

func parseTargets(args []string) ([]httppprof.Target, error) {
	if len(args) == 0 {
		return nil, usageErrorf("name the service's pprof address, such as localhost:6060, or its process with --pid")
	}
	if len(args) > httppprof.MaxTargets {
		return nil, usageErrorf("%d URLs are over the limit of %d; a few replicas stand for the rest", len(args),
			httppprof.MaxTargets)
	}
	var targets []httppprof.Target
	for i, arg := range args {
		target, err := httppprof.ParseTarget(arg)
		if err != nil {
			return nil, usageErrorf("address %d cannot be read: %v", i+1, err)
		}
		if slices.ContainsFunc(targets, func(t httppprof.Target) bool { return t.Name == target.Name }) {
			return nil, usageErrorf("%s is named twice; give each replica's own address once", target.Name)
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// captureTargets catches Ctrl-C only while it captures, so that a second one ends the command.
func captureTargets(cmd *cobra.Command, targets []httppprof.Target, options httppprof.Options) (*httppprof.Result,
	error) {
	ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals...)
	announce(cmd.ErrOrStderr(), targets, options)
	cleared := make(chan struct{})
	go func() {
		defer close(cleared)
		showElapsed(ctx, terminal.NewStatus(cmd.ErrOrStderr()), options.Expected(len(targets)))
	}()
	result, err := httppprof.Capture(ctx, targets, options)
	stop()
	<-cleared
	return result, err
}

func announce(w io.Writer, targets []httppprof.Target, options httppprof.Options) {
	what, each := terminal.Safe(targets[0].Name), ""
	if len(targets) > 1 {
		what = fmt.Sprintf("%d replicas, %d at a time,", len(targets), min(len(targets), httppprof.AtOnce))
		each = " each"
	}
	length := options.Duration.String() + each
	if options.Limit > options.Duration {
		length += fmt.Sprintf(", or up to %.0fs until there are 400 CPU samples", options.Limit.Seconds())
	}
	fmt.Fprintf(w, "schedtax: capturing %s for %s: CPU, heap and goroutine profiles, and traces of at most 0.5s; "+
		"up to %d MB%s. Ctrl-C reports early.\n",
		what, length, options.MaxBytes/httppprof.MB, each)
}

func showElapsed(ctx context.Context, status *terminal.Status, expected time.Duration) {
	defer status.Clear()
	start, ticks := time.Now(), time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if elapsed := time.Since(start).Round(time.Second); elapsed <= expected {
				status.Set("schedtax: %s of about %s", elapsed, expected)
			} else {
				status.Set("schedtax: %s, and still sampling; Ctrl-C reports now", elapsed)
			}
		}
	}
}
