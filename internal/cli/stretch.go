package cli

// This file lets report and diff read the store of schedtax watch.

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/experiment/diff"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/watch/store"
)

// stretchFlags select evidence in a store.
type stretchFlags struct{ since, until, target, version string }

func addStretchFlags(cmd *cobra.Command) *stretchFlags {
	f := new(stretchFlags)
	cmd.Flags().StringVar(&f.since, "since", "", "in a store, begin at this `TIME`: 2h (ago), 03:15 or '2026-05-04 03:15'")
	cmd.Flags().StringVar(&f.until, "until", "", "in a store, end at this `TIME`")
	cmd.Flags().StringVar(&f.version, "version", "", "in a store, take this `VERSION` of the program")
	addTargetFlag(cmd, &f.target)
	return f
}

func addTargetFlag(cmd *cobra.Command, target *string) {
	cmd.Flags().StringVar(target, "target", "", "in a store, take the program, pod, container, address or process id of this `NAME`")
}

func (f *stretchFlags) areGiven() bool { return *f != stretchFlags{} }

func (f *stretchFlags) query() (store.Query, error) {
	q, err := store.ParseStretch(f.since, f.until, time.Now())
	if err != nil {
		return q, usageErrorf("%v", err)
	}
	q.Target = f.target
	q.Version = f.version
	return q, nil
}

func loadStretch(dir string, q store.Query) (*store.Stretch, error) {
	return store.Load(func() (*store.Index, error) { return store.Open(dir) }, q)
}

func diagnoseStretch(ctx context.Context, stretch *store.Stretch) (*report.Report, error) {
	c, err := stretch.Capture()
	if err != nil {
		return nil, err
	}
	return analyze.Analyze(ctx, c, analyze.Options{})
}

func reportOnStore(cmd *cobra.Command, args []string, flags *stretchFlags, out *outputs) error {
	if len(args) > 1 {
		return usageErrorf("a store is reported on alone; name only the folder that 'schedtax watch' writes to")
	}
	q, err := flags.query()
	if err != nil {
		return err
	}
	stretch, err := loadStretch(args[0], q)
	if err != nil {
		return err
	}
	c, err := stretch.Capture()
	if err != nil {
		return err
	}
	return out.deliver(cmd.Context(), c, cmd.OutOrStdout())
}

// openStore reads the two sides of a diff from a store.
func (o *diffOptions) openStore(cmd *cobra.Command, args []string) (sides [2]diff.Runs, err error) {
	if len(args) != 1 || o.before == "" || o.after == "" {
		return sides, usageErrorf("to compare within a store, give --before, --after and the store's folder, " +
			"as in: schedtax diff --before 3h..2h --after 1h..now DIR")
	}
	target := o.target
	for i, side := range []string{o.before, o.after} {
		flags := stretchFlags{target: target, version: side}
		if since, until, isStretch := strings.Cut(side, ".."); isStretch {
			flags = stretchFlags{target: target, since: since, until: until}
		}
		q, err := flags.query()
		if err != nil {
			return sides, err
		}
		stretch, err := loadStretch(args[0], q)
		if err != nil {
			return sides, err
		}
		r, err := diagnoseStretch(cmd.Context(), stretch)
		if err != nil {
			return sides, err
		}
		sides[i] = diff.Runs{Name: side, Reports: []*report.Report{r}, Warnings: stretch.Warnings}
		// Both sides must be of one program, even if another was busier in the second.
		target = cmp.Or(target, stretch.Target.Program)
	}
	return sides, nil
}
