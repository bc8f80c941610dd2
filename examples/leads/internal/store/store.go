// Package store keeps listings and matches in SQLite or PostgreSQL.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/schedtax/schedtax/examples/leads/internal/match"
)

// ErrUnknownListing is returned for an ID that no listing has.
var ErrUnknownListing = errors.New("no such listing")

// A Store is safe for concurrent use.
type Store struct {
	// A writer may read while it holds its connection. With one pool for both,
	// enough writers would take every connection and wait for ever.
	readers, writers *sql.DB
	dialect          dialect
}

// A dialect is what differs between the two databases.
type dialect interface {
	// lock keeps out other writers with the same key until the transaction ends.
	lock(ctx context.Context, tx transaction, key int64) error
	// insert adds rows to a table in bulk. Values holds the rows end to end.
	insert(ctx context.Context, tx transaction, into table, values []any) error
	// tableOptions follows the column list in CREATE TABLE.
	tableOptions() string
}

type transaction struct {
	*sql.Tx
	conn *sql.Conn
}

type table struct {
	name    string
	columns []string
}

var (
	listingsTable = table{"leads_listings", []string{"id", "lat", "lon", "price", "area_m2", "bedrooms", "features"}}
	matchesTable  = table{"leads_matches", []string{"lead_id", "listing_id", "score"}}

	selectListings = "SELECT " + strings.Join(listingsTable.columns, ", ") + " FROM leads_listings "
)

const schema = `
CREATE TABLE IF NOT EXISTS leads_listings (
	id BIGINT PRIMARY KEY, lat FLOAT NOT NULL, lon FLOAT NOT NULL, price BIGINT NOT NULL,
	area_m2 BIGINT NOT NULL, bedrooms BIGINT NOT NULL, features BIGINT NOT NULL) %[1]s;
CREATE TABLE IF NOT EXISTS leads_matches (
	lead_id BIGINT, listing_id BIGINT, score FLOAT NOT NULL,
	PRIMARY KEY (lead_id, listing_id)) %[1]s`

// setupLock is no lead's ID.
const setupLock = 0

// Open connects to a postgres:// URL or an SQLite file. It creates the tables
// that are missing, and stores the seed if there are no listings.
func Open(ctx context.Context, location string, seed []match.Listing) (*Store, error) {
	open := openSQLite
	if scheme, _, isURL := strings.Cut(location, "://"); isURL {
		if scheme != "postgres" && scheme != "postgresql" {
			return nil, fmt.Errorf("%s:// is not supported: give a postgres:// URL or the path of an SQLite file", scheme)
		}
		open = openPostgres
	}
	s, err := open(ctx, location)
	if err != nil {
		return nil, err
	}
	if err := s.transact(ctx, setupLock, func(tx transaction) error { return s.setUp(ctx, tx, seed) }); err != nil {
		return nil, errors.Join(fmt.Errorf("creating the tables: %w", err), s.Close())
	}
	return s, nil
}

// Close closes every connection.
func (s *Store) Close() error { return errors.Join(s.readers.Close(), s.writers.Close()) }

func (s *Store) setUp(ctx context.Context, tx transaction, seed []match.Listing) error {
	if _, err := tx.ExecContext(ctx, fmt.Sprintf(schema, s.dialect.tableOptions())); err != nil {
		return err
	}
	var seeded bool
	if err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM leads_listings)").Scan(&seeded); err != nil || seeded {
		return err
	}
	var values []any
	for _, l := range seed {
		values = append(values, l.ID, l.Lat, l.Lon, l.Price, l.AreaM2, l.Bedrooms, l.Features)
	}
	return s.dialect.insert(ctx, tx, listingsTable, values)
}

// transact commits what work does, under the lock for key, unless work fails.
func (s *Store) transact(ctx context.Context, key int64, work func(transaction) error) error {
	conn, err := s.writers.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	begun, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	tx := transaction{begun, conn}
	defer tx.Rollback() //nolint:errcheck // fails after a commit, and otherwise an error is already on its way
	if err := s.dialect.lock(ctx, tx, key); err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func fields(l *match.Listing) []any {
	return []any{&l.ID, &l.Lat, &l.Lon, &l.Price, &l.AreaM2, &l.Bedrooms, &l.Features}
}

// Listing returns the listing with that ID.
func (s *Store) Listing(ctx context.Context, id int64) (l match.Listing, err error) {
	err = s.readers.QueryRowContext(ctx, selectListings+"WHERE id = $1", id).Scan(fields(&l)...)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: %d", ErrUnknownListing, id)
	}
	return l, err
}

// Within yields the listings in a box as the database finds them. An error is
// the last thing it yields.
func (s *Store) Within(ctx context.Context, southWest, northEast match.Point) iter.Seq2[match.Listing, error] {
	const where = "WHERE lat BETWEEN $1 AND $2 AND lon BETWEEN $3 AND $4"
	return func(yield func(match.Listing, error) bool) {
		var l match.Listing
		rows, err := s.readers.QueryContext(ctx, selectListings+where, southWest.Lat, northEast.Lat, southWest.Lon, northEast.Lon)
		if err != nil {
			yield(l, err)
			return
		}
		defer rows.Close()
		for into := fields(&l); rows.Next(); {
			if err := rows.Scan(into...); !yield(l, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(l, err)
		}
	}
}
