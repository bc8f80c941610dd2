package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/schedtax/schedtax/examples/internal/schedpolicy"
	"github.com/schedtax/schedtax/examples/internal/timing"
)

func init() { systems["sieve"] = measureSieve }

func measureSieve(ctx context.Context, l *lab) error {
	if err := measureSieveVariants(ctx, l); err != nil {
		return err
	}
	return measureSievePolicies(ctx, l)
}

func measureSieveVariants(ctx context.Context, l *lab) error {
	program, err := l.build(ctx, "sieve")
	if err != nil {
		return err
	}
	limit := "50000"
	if l.quick {
		limit = "2000"
	}
	var trials []trial
	for _, name := range []string{"naive", "lean"} {
		trials = append(trials, trial{name: name, command: []string{program, "-variant", name, "-limit", limit, "-for", "300ms"}})
	}
	outcomes, err := l.interleave(ctx, trials)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, o := range outcomes {
		rows = append(rows, []string{
			o.name,
			fmt.Sprintf("%.0f ms", o.median("pass_wall_ms")),
			fmt.Sprintf("%.0f ms", o.median("pass_cpu_ms")),
			fmt.Sprintf("%.1f%%", 100*o.median("pass_cpu_ms")/named(outcomes, "naive").median("pass_cpu_ms")),
		})
	}
	l.table("sieve: one pass up to "+limit, []string{"Variant", "Wall", "CPU", "CPU of naive"}, rows)
	return nil
}

func measureSievePolicies(ctx context.Context, l *lab) error {
	limit := "25000"
	if l.quick {
		limit = "2000"
	}
	procCounts := []int{1, 2, 8, runtime.NumCPU()}
	slices.Sort(procCounts)
	var trials []trial
	var rows [][]string
	for _, policy := range schedpolicy.All {
		program, err := policy.Build(ctx, modulePath+"/sieve", l.dir)
		if err != nil {
			return err
		}
		for _, procs := range slices.Compact(slices.Clone(procCounts)) {
			trials = append(trials, trial{
				name:    fmt.Sprintf("%s on %d P", policy.Name, procs),
				command: []string{program, "-variant", "naive", "-limit", limit, "-for", "0"},
				env:     []string{fmt.Sprint("GOMAXPROCS=", procs)},
			})
			rows = append(rows, []string{policy.Name, fmt.Sprint(procs)})
		}
	}
	outcomes, err := l.interleave(ctx, trials)
	if err != nil {
		return err
	}
	for i, o := range outcomes {
		rows[i] = append(rows[i],
			fmt.Sprintf("%.2f s", o.median(timing.Wall)),
			fmt.Sprintf("%.2f s", o.median(timing.CPU)),
			fmt.Sprintf("%.0f", o.median("switches")),
			fmt.Sprintf("%.0f", o.median("migrations")),
			fmt.Sprintf("%.1f%%", 100*o.median("migrations")/o.median("switches")),
		)
	}
	l.table("sieve: naive up to "+limit+", by scheduler policy",
		[]string{"Policy", "GOMAXPROCS", "Wall", "CPU", "Switches", "Migrations", "Migrating"}, rows)
	return nil
}
