package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

var (
	tableSize     = flag.Int("records", 20_000_263, "size of the table for tablescan; the published times are for the default")
	headlineScans = flag.Bool("headline", false, "of tablescan's variants, run only naive, queue and lean")
)

func init() { systems["tablescan"] = measureTablescan }

var tablescanVariants = []publishedVariant{
	{"csv", "15.7"}, {"naive", "27.0"}, {"ctx-producer", "59.4"}, {"ctx-consumer", "58.0"},
	{"buffer-1", "23.5"}, {"buffer-1000", "17.4"}, {"noselect", "19.9"}, {"noselect-1000", "14.3"},
	{"batch-1", "28.8"}, {"batch-10", "12.4"}, {"batch-100", "8.9"},
	{"batch-1000", "8.7"}, {"batch-10000", "8.7"}, {"batch-100000", "9.3"},
	{"queue", ""}, {"lean", "8.2"},
}

func measureTablescan(ctx context.Context, l *lab) error {
	program, err := l.build(ctx, "tablescan")
	if err != nil {
		return err
	}
	records := *tableSize
	if l.quick {
		records = min(records, 50_000)
	}
	variants := slices.DeleteFunc(slices.Clone(tablescanVariants), func(v publishedVariant) bool {
		return *headlineScans && !slices.Contains([]string{"naive", "queue", "lean"}, v.name)
	})
	var trials []trial
	for _, v := range variants {
		file := filepath.Join(l.dir, "ratings.bin")
		if v.name == "csv" {
			file = filepath.Join(l.dir, "ratings.csv")
		}
		if err := generateTable(ctx, program, file, records); err != nil {
			return err
		}
		trials = append(trials, trial{name: v.name, command: []string{program, "-variant", v.name, file}})
	}
	outcomes, err := l.interleave(ctx, trials)
	if err != nil {
		return err
	}
	var rows [][]string
	for i, o := range outcomes {
		rows = append(rows, append(comparison(o, named(outcomes, "naive"), 1, "%.2f"), variants[i].figure))
	}
	l.table(fmt.Sprintf("tablescan: seconds for %d records", records), comparisonHeader, rows)
	return nil
}

// generateTable has tablescan write the file, unless it exists.
func generateTable(ctx context.Context, program, file string, records int) error {
	if _, err := os.Stat(file); err == nil {
		return nil
	}
	generate := exec.CommandContext(ctx, program, "-records", strconv.Itoa(records), "-convert", file)
	if output, err := generate.CombinedOutput(); err != nil {
		return fmt.Errorf("generating the table: %w\n%s", err, output)
	}
	return nil
}
