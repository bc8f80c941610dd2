package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // the "sqlite" driver
)

type sqlite struct{}

// escapePath keeps a file's name from being read as part of the URI around it.
var escapePath = strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23")

func openSQLite(ctx context.Context, path string) (*Store, error) {
	// The write-ahead log lets readers run beside the one writer.
	uri := "file:" + escapePath.Replace(path) +
		"?_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)"
	readers, readersErr := sql.Open("sqlite", uri)
	writers, writersErr := sql.Open("sqlite", uri)
	if err := errors.Join(readersErr, writersErr); err != nil {
		return nil, err
	}
	readers.SetMaxOpenConns(4)
	writers.SetMaxOpenConns(1)
	s := &Store{readers, writers, sqlite{}}
	if err := writers.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use %s as an SQLite database: %w", path, err), s.Close())
	}
	return s, nil
}

func (sqlite) tableOptions() string { return "WITHOUT ROWID" }

// lock has nothing to do: an immediate transaction keeps out all other writers.
func (sqlite) lock(context.Context, transaction, int64) error { return nil }

func (sqlite) insert(ctx context.Context, tx transaction, into table, values []any) error {
	const rowsPerStatement = 100
	width := len(into.columns)
	var statement *sql.Stmt
	size := 0
	for chunk := range slices.Chunk(values, rowsPerStatement*width) {
		if len(chunk) != size {
			size = len(chunk)
			var err error
			if statement, err = tx.PrepareContext(ctx, insertSQL(into, size/width)); err != nil {
				return err
			}
			defer statement.Close() // at most twice: for the full chunks, and for the last
		}
		// Given a context that can end, the driver starts a goroutine for each
		// statement. The transaction already ends with ctx.
		if _, err := statement.Exec(chunk...); err != nil {
			return err
		}
	}
	return nil
}

func insertSQL(into table, rows int) string {
	row := "(?" + strings.Repeat(",?", len(into.columns)-1) + ")"
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s%s",
		into.name, strings.Join(into.columns, ","), row, strings.Repeat(","+row, rows-1))
}
