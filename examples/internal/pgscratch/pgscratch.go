// Package pgscratch lends out empty PostgreSQL schemas, so that tests and
// measurements touch nothing else in the database.
package pgscratch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Schema creates a schema in the database at a postgres:// URL. It returns a URL
// that uses only that schema, and a function that drops it.
func Schema(ctx context.Context, database string) (scratch string, drop func() error, err error) {
	address, err := url.Parse(database)
	if err != nil || !strings.HasPrefix(address.Scheme, "postgres") {
		return "", nil, errors.New("the database must be given as a postgres:// URL")
	}
	name := "scratch_" + strings.ToLower(rand.Text())
	if err := execute(ctx, database, "CREATE SCHEMA "+name); err != nil {
		return "", nil, err
	}
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&search_path="+name, "&")
	return address.String(), func() error {
		return execute(context.WithoutCancel(ctx), database, "DROP SCHEMA "+name+" CASCADE")
	}, nil
}

func execute(ctx context.Context, database, statement string) error {
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return fmt.Errorf("cannot connect to PostgreSQL; check the URL, and that the server is up: %w", err)
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
