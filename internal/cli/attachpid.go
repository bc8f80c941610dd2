package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture/perf"
	"github.com/schedtax/schedtax/internal/terminal"
)

func attachToProcess(cmd *cobra.Command, args []string, flags *attachFlags, out *outputs) error {
	for _, name := range []string{"max-mb", "header", "user", "ca"} {
		if cmd.Flags().Changed(name) {
			return usageErrorf("--%s is for a URL, and means nothing with --pid", name)
		}
	}
	switch {
	case len(args) > 0:
		return usageErrorf("give one --pid, or addresses, but not both")
	case flags.pid <= 0:
		return usageErrorf("--pid takes a process id, such as 22320")
	case flags.duration <= 0:
		return usageErrorf("--duration must be above zero")
	}
	if err := cmp.Or(out.checkWarmup(flags.duration), out.check()); err != nil {
		return err
	}
	limit := perf.Limit{Most: flags.duration}
	length := flags.duration.String()
	if !cmd.Flags().Changed("duration") {
		limit = perf.Limit{Least: flags.duration, Most: time.Minute}
		length += ", or up to 60s until there are enough CPU samples"
	}
	// Ctrl-C is caught only during the capture, so that a second one ends the command.
	ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals...)
	var status sync.WaitGroup
	captured, err := perf.Watch(ctx, int(flags.pid), nil, limit, func(name string) {
		fmt.Fprintf(cmd.ErrOrStderr(), "schedtax: watching process %d (%s) for %s. Ctrl-C reports early.\n",
			flags.pid, terminal.Safe(name), length)
		status.Go(func() { showElapsed(ctx, terminal.NewStatus(cmd.ErrOrStderr()), flags.duration) })
	})
	stop()
	status.Wait()
	if err != nil {
		return err
	}
	out.again = attachAgain(cmd, nil, flags.duration)
	return out.deliver(cmd.Context(), captured, cmd.OutOrStdout())
}

// suggestPID adds to the failure of a bare number, which is a port, if it is also a process's id.
func suggestPID(err error, args []string) error {
	if pid, notNumber := strconv.ParseUint(args[0], 10, 31); notNumber == nil && len(args) == 1 {
		if _, gone := os.Stat(fmt.Sprintf("/proc/%d", pid)); gone == nil {
			return fmt.Errorf("%w\na bare number is a port; for the process with that id, "+
				"run 'schedtax attach --pid %d'", err, pid)
		}
	}
	return err
}
