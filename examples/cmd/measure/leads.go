package main

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/schedtax/schedtax/examples/internal/pgscratch"
)

var postgresURL = flag.String("postgres", "", "also measure leads on the database at this postgres:// `URL`, in schemas that are dropped afterwards")

func init() { systems["leads"] = measureLeads }

var leadsVariants = []publishedVariant{
	{"naive", "698"}, {"chunks", "626"}, {"parallel", ""}, {"serial", ""}, {"lean", ""},
}

func measureLeads(ctx context.Context, l *lab) (err error) {
	program, err := l.build(ctx, "leads")
	if err != nil {
		return err
	}
	repeat := "10"
	if l.quick {
		repeat = "1"
	}
	var sqlite, postgres []trial
	for _, v := range leadsVariants {
		command := func(db string) []string { return []string{program, "-variant", v.name, "-repeat", repeat, "-db", db} }
		sqlite = append(sqlite, trial{name: v.name, command: command("")})
		if *postgresURL == "" {
			continue
		}
		// A schema each, so that no variant pays for another's dead rows.
		url, drop, schemaErr := pgscratch.Schema(ctx, *postgresURL)
		if schemaErr != nil {
			return schemaErr
		}
		defer func() { err = errors.Join(err, drop()) }()
		postgres = append(postgres, trial{name: v.name, command: command(url)})
	}
	if err := leadsTable(ctx, l, "SQLite", sqlite); err != nil || postgres == nil {
		return err
	}
	return leadsTable(ctx, l, "PostgreSQL, without the server's CPU", postgres)
}

func leadsTable(ctx context.Context, l *lab, database string, trials []trial) error {
	outcomes, err := l.interleave(ctx, trials)
	if err != nil {
		return err
	}
	var rows [][]string
	for i, o := range outcomes {
		msPerLead := 1000 / o.median("leads")
		rows = append(rows, append(comparison(o, named(outcomes, "naive"), msPerLead, "%.1f"), leadsVariants[i].figure))
	}
	title := fmt.Sprintf("leads: ms for a lead with %.0f listings, on %s", outcomes[0].median("listings"), database)
	l.table(title, comparisonHeader, rows)
	return nil
}
