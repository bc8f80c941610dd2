package store

import (
	"context"
	"sync"

	"github.com/schedtax/schedtax/examples/leads/internal/match"
)

// A Result describes the matches that are stored for a lead.
type Result struct {
	Lead    int64         `json:"lead"`
	Matches int           `json:"matches"`
	Best    []match.Match `json:"best"`
}

// An InsertFunc stores matches in bulk. It may be called from any goroutine, but
// by one at a time.
type InsertFunc func([]match.Match) error

// ReplaceMatches swaps a lead's matches for the ones that fill inserts, all at
// once. If anything fails, the old ones stay. Calls for one lead take turns.
func (s *Store) ReplaceMatches(ctx context.Context, lead int64, fill func(InsertFunc) error) (Result, error) {
	result := Result{Lead: lead}
	err := s.transact(ctx, lead, func(tx transaction) (err error) {
		// Deleting waits for the first insert, so that a caller who inserts in
		// the background does not wait for it either.
		deleteOld := sync.OnceValue(func() error {
			_, err := tx.ExecContext(ctx, "DELETE FROM leads_matches WHERE lead_id = $1", lead)
			return err
		})
		insert := func(matches []match.Match) error {
			if err := deleteOld(); err != nil {
				return err
			}
			result.Matches += len(matches)
			return s.dialect.insert(ctx, tx, matchesTable, matchValues(lead, matches))
		}
		if err := fill(insert); err != nil {
			return err
		}
		if err := deleteOld(); err != nil {
			return err
		}
		result.Best, err = best(ctx, tx, lead)
		return err
	})
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

func matchValues(lead any, matches []match.Match) []any {
	values := make([]any, 0, len(matches)*len(matchesTable.columns))
	for _, m := range matches {
		values = append(values, lead, m.Listing, m.Score)
	}
	return values
}

func best(ctx context.Context, tx transaction, lead int64) ([]match.Match, error) {
	rows, err := tx.QueryContext(ctx,
		"SELECT listing_id, score FROM leads_matches WHERE lead_id = $1 ORDER BY score DESC, listing_id LIMIT 10", lead)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	matches := []match.Match{}
	for rows.Next() {
		var m match.Match
		if err := rows.Scan(&m.Listing, &m.Score); err != nil {
			return nil, err
		}
		matches = append(matches, m)
	}
	return matches, rows.Err()
}
