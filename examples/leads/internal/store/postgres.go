package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

type postgres struct{}

func openPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	s := &Store{stdlib.OpenDB(*config), stdlib.OpenDB(*config), postgres{}}
	const poolSize = 4
	s.readers.SetMaxOpenConns(poolSize)
	s.readers.SetMaxIdleConns(poolSize)
	s.writers.SetMaxOpenConns(poolSize)
	s.writers.SetMaxIdleConns(poolSize)
	if err := s.writers.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot connect to PostgreSQL; check the URL, and that the server is up: %w", err), s.Close())
	}
	return s, nil
}

func (postgres) tableOptions() string { return "" }

func (postgres) lock(ctx context.Context, tx transaction, key int64) error {
	// Advisory locks are shared by the whole database, so the key names its user.
	_, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtextextended('leads_matches', $1))", key)
	return err
}

func (postgres) insert(ctx context.Context, tx transaction, into table, values []any) error {
	width := len(into.columns)
	rows := pgx.CopyFromSlice(len(values)/width, func(i int) ([]any, error) {
		return values[i*width : (i+1)*width], nil
	})
	return tx.conn.Raw(func(driverConn any) error {
		conn := driverConn.(*stdlib.Conn).Conn()
		// When its context ends, database/sql rolls back from another goroutine.
		// COPY must not then run outside the transaction.
		if conn.PgConn().TxStatus() != 'T' {
			return sql.ErrTxDone
		}
		_, err := conn.CopyFrom(ctx, pgx.Identifier{into.name}, into.columns, rows)
		return err
	})
}
