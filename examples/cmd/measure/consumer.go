package main

import (
	"context"
	"fmt"

	"github.com/schedtax/schedtax/examples/internal/timing"
)

func init() { systems["consumer"] = measureConsumer }

func measureConsumer(ctx context.Context, l *lab) error {
	program, err := l.build(ctx, "consumer")
	if err != nil {
		return err
	}
	messages := "150000" // ten seconds: twice the longest timeout
	if l.quick {
		messages = "3000"
	}
	var trials []trial
	for _, name := range []string{"naive", "pool", "cancel", "halfprocs", "procs", "lean"} {
		trials = append(trials, trial{name: name, command: []string{program, "-variant", name, "-messages", messages}})
	}
	outcomes, err := l.interleave(ctx, trials)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, o := range outcomes {
		cpu := o.sorted(timing.CPU)
		rows = append(rows, []string{
			o.name,
			fmt.Sprintf("%.0f", o.median("messages_per_s")),
			fmt.Sprintf("%.2f s (%.2f-%.2f)", o.median(timing.CPU), cpu[0], cpu[len(cpu)-1]),
			fmt.Sprintf("%.0f%%", o.median("cpu_percent")),
			fmt.Sprintf("%.0f%%", 100*o.median(timing.CPU)/named(outcomes, "naive").median(timing.CPU)),
		})
	}
	l.table("consumer: "+messages+" messages", []string{"Variant", "Messages/s", "CPU (range)", "Of one core", "CPU of naive"}, rows)
	return nil
}
