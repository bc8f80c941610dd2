package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/calibrate"
	"github.com/schedtax/schedtax/internal/outfile"
	"github.com/schedtax/schedtax/internal/terminal"
)

func newCalibrate() *cobra.Command {
	var jsonPath string
	cmd := &cobra.Command{
		Use:   "calibrate",
		Short: "Measure what scheduler operations cost on this machine",
		Long: `Measure what these cost on this machine: switching and starting goroutines,
passing an item over a channel, a select, a timer, a contended lock, a system
call, a thread switch, and the memory of a goroutine and of a thread.

The output ends with how much work each item or goroutine must carry for the
scheduler to take under 5% of the CPU. Use that to size batches and tasks. It
does not change the predictions in reports.

It takes 10 to 20 seconds. Run it on a quiet machine.`,
		Example: `  schedtax calibrate
  GOMAXPROCS=4 schedtax calibrate --json costs.json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return runCalibrate(cmd, jsonPath) },
	}
	cmd.Flags().StringVar(&jsonPath, "json", "", "write the costs as JSON to `FILE` (- for stdout)")
	return cmd
}

func runCalibrate(cmd *cobra.Command, jsonPath string) error {
	if jsonPath != "" {
		if err := outfile.JSON.Check(jsonPath); err != nil {
			return err
		}
	}
	status := terminal.NewStatus(cmd.ErrOrStderr())
	result, err := calibrate.Run(cmd.Context(), calibrate.DefaultPlan, func(round int) {
		status.Set("measuring, round %d of %d", round, calibrate.DefaultPlan.Rounds)
	})
	status.Clear()
	if err != nil {
		return err
	}
	if jsonPath != outfile.Stdout {
		fmt.Fprint(cmd.OutOrStdout(), result.Text())
	}
	if jsonPath == "" {
		return nil
	}
	return writeIndentedJSON(cmd, jsonPath, result)
}
