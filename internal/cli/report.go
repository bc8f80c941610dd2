package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture/input"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [flags] FILE|DIR|- ...",
		Short: "Report on saved captures, profiles, traces and schedtrace logs",
		Long: `Combine the files of one program into a report on stdout. Formats are told by
content, gzipped or not; - is standard input. A zip or tar is read like a folder.

  a capture from --save        the report that was first printed
  a CPU profile                the tax, and the lines that it measures directly
  an execution trace           counts and suspects; with a profile, their cost
  a heap or goroutine profile  where timers or goroutines pile up
  a GODEBUG=schedtrace log     idle Ps, spinning threads and queue depth`,
		Example: `  schedtax report before.schedtax
  schedtax report --source ~/src/api cpu.pprof trace.out
  kubectl logs deploy/api | schedtax report -`,
	}
	out := addOutputFlags(cmd)
	out.addSourceFlag()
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
		in, err := input.Open(args, cmd.InOrStdin())
		if err != nil {
			return err
		}
		defer in.Close()
		return out.deliver(cmd.Context(), in.Capture, cmd.OutOrStdout())
	}
	return cmd
}
