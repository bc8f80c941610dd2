package cli

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/render/text"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/watch/store"
)

// diagnosedSpikes is how many of the largest spikes get their cause named, since each takes an analysis.
const diagnosedSpikes = 20

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [flags] DIR",
		Short: "List what happened when, in the store of schedtax watch",
		Long: `List the processes that 'schedtax watch' has seen. DIR is the folder that it was
given with --store. For each process, the list shows how many CPUs it kept busy
over time, and its spikes: the stretches with twice its usual CPU or delay. It
names the cause of each of the largest spikes.`,
		Example: `  schedtax history /var/lib/schedtax
  schedtax history --since 12h --target api /var/lib/schedtax`,
	}
	stretch := addStretchFlags(cmd)
	files := addResultFlags(cmd, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageErrorf("name the folder that 'schedtax watch' was given with --store")
		}
		q, err := stretch.query()
		if err = cmp.Or(err, files.check(args)); err != nil {
			return err
		}
		history, err := readHistory(cmd.Context(), args[0], q)
		if err != nil {
			return err
		}
		return files.write(history, func(w io.Writer) error { return text.WriteHistory(w, history, text.StyleFor(w)) }, nil)
	}
	return cmd
}

func readHistory(ctx context.Context, dir string, q store.Query) (*report.History, error) {
	index, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	selected := index.Select(q)
	if len(selected) == 0 {
		return nil, index.ExplainNothing(q)
	}
	type spike struct {
		id string
		*report.HistoryPeriod
	}
	var spikes []spike
	history := &report.History{Schema: report.Schema}
	for _, s := range selected {
		target := report.HistoryTarget{
			Program: s.Program, Version: s.Version, Container: s.Container, Pod: s.Pod, PID: s.PID, Address: s.Address,
			Where: s.Where(),
		}
		for _, p := range s.Periods(q.Since, q.Until) {
			period := &report.HistoryPeriod{
				From: p.From, To: p.To, Spike: string(p.Spike), Cores: p.Cores, DelaySeconds: p.Delay.Seconds(),
			}
			target.Periods = append(target.Periods, period)
			if p.Spike != "" {
				spikes = append(spikes, spike{s.ID, period})
			}
		}
		history.Targets = append(history.Targets, target)
	}
	slices.SortStableFunc(spikes, func(a, b spike) int { return cmp.Compare(b.CPUSeconds(), a.CPUSeconds()) })
	for i, s := range spikes[:min(len(spikes), diagnosedSpikes)] {
		stretch, err := loadStretch(dir, store.Query{Target: s.id, Since: s.From, Until: s.To})
		if err != nil {
			continue // the watcher has deleted it meanwhile
		}
		r, err := diagnoseStretch(ctx, stretch)
		if err != nil {
			return nil, err
		}
		s.SetCause(r)
		if i == 0 {
			history.Next = terminal.Command("schedtax", "report", "--target",
				cmp.Or(stretch.Target.Address, strconv.Itoa(stretch.Target.PID)),
				"--since", store.FormatTime(s.From), "--until", store.FormatTime(s.To.Add(time.Second/2)), dir)
		}
	}
	return history, nil
}
