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
		Long: `Measure what these cost here: a goroutine switch and start, a channel hand-off,
a select, a timer, a contended lock, a system call, a thread switch, and the
memory of a goroutine and of a thread. It ends with the least work per hand-off
and per goroutine that keeps the scheduler tax under 5%.

It takes about 10 s. Run it on a quiet machine.`,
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
		if err := outfile.Check(jsonPath); err != nil {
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
