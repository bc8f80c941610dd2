package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture/input"
	"github.com/schedtax/schedtax/internal/watch/store"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [flags] FILE|DIR|- ...",
		Short: "Report on saved captures, profiles, traces and schedtrace logs",
		Long: `Read files that come from one program, and print one report on stdout. Each
file's format is recognised by its content, gzipped or not. A zip or tar archive
is read like a folder, and - is standard input.

  File                         What you get from it
  a capture from --save        the report of the run that saved it
  a CPU profile                the runtime's share of CPU, and lines behind it
  an execution trace           counts, delays and suspects; add a CPU profile
                               to learn what they cost
  a heap or goroutine profile  where timers or goroutines pile up
  a GODEBUG=schedtrace log     how busy the scheduler was, but no cost or line
  the store of schedtax watch  any stretch of time, set by --since and --until`,
		Example: `  schedtax report before.schedtax
  schedtax report --source ~/src/api cpu.pprof trace.out
  schedtax report --since 2h --until 1h /var/lib/schedtax
  kubectl logs deploy/api | schedtax report -`,
	}
	out := addOutputFlags(cmd)
	out.addSourceFlag()
	stretch := addStretchFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usageErrorf("name a file or a folder, or - for standard input")
		}
		if at := slices.Index(args, input.Stdin); at >= 0 && slices.Contains(args[at+1:], input.Stdin) {
			return usageErrorf("standard input can be read only once")
		}
		if err := out.check(); err != nil {
			return err
		}
		if slices.ContainsFunc(args, store.Is) || stretch.areGiven() {
			return reportOnStore(cmd, args, stretch, out)
		}
		in, err := input.Open(args, cmd.InOrStdin())
		if err != nil {
			return err
		}
		defer in.Close()
		for _, f := range formats {
			if path := out.path(f.flag); in.Uses(path) {
				return usageErrorf("--%s would overwrite %s, which is an input; name another file", f.flag, path)
			}
		}
		return out.deliver(cmd.Context(), in.Capture, cmd.OutOrStdout())
	}
	return cmd
}
