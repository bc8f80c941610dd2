package levers

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"runtime"
	"testing"

	"github.com/jackc/puddle/v2"
)

// A database answers every query with one row. It yields where a real one would wait for its
// server, so that other callers run meanwhile.
type database struct{ driver.Conn }

func (d database) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (database) Driver() driver.Driver                          { return nil }
func (database) Close() error                                   { return nil }

func (database) QueryContext(context.Context, string, []driver.NamedValue) (driver.Rows, error) {
	runtime.Gosched()
	return row{}, nil
}

type row struct{}

func (row) Columns() []string { return []string{"n"} }
func (row) Close() error      { return nil }

func (row) Next(values []driver.Value) error {
	values[0] = int64(1)
	return nil
}

func queries(ctx context.Context, b *testing.B, connections int) func(int) error {
	db := sql.OpenDB(database{})
	b.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return repeat(1000, func() error {
		var n int
		return db.QueryRowContext(ctx, "select 1").Scan(&n)
	})
}

func contextFor(b *testing.B, detached bool) context.Context {
	if detached {
		return context.WithoutCancel(b.Context())
	}
	return b.Context()
}

func sqlContext(b *testing.B, pulled bool) func(int) error {
	return queries(contextFor(b, pulled), b, callers)
}

func sqlPoolSize(b *testing.B, pulled bool) func(int) error {
	return queries(context.Background(), b, map[bool]int{false: 4, true: callers}[pulled])
}

func puddleContext(b *testing.B, pulled bool) func(int) error {
	pool, err := puddle.NewPool(&puddle.Config[int]{
		Constructor: func(context.Context) (int, error) { return 0, nil }, Destructor: func(int) {}, MaxSize: 4,
	})
	must(b, err)
	b.Cleanup(pool.Close)
	ctx := contextFor(b, pulled)
	return repeat(1000, func() error {
		resource, err := pool.Acquire(ctx)
		if err == nil {
			runtime.Gosched()
			resource.Release()
		}
		return err
	})
}
