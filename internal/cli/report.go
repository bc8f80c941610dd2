package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report [flags] FILE",
		Short:   "Report on a saved capture",
		Example: `  schedtax report before.schedtax`,
		Args:    cobra.ExactArgs(1),
	}
	out := addOutputFlags(cmd)
	out.addSourceFlag()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := out.check(); err != nil {
			return err
		}
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		c, err := capture.Read(file, info.Size())
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return out.deliver(cmd.Context(), c, cmd.OutOrStdout())
	}
	return cmd
}
