package main

import (
	"cmp"
	"context"
	"time"

	"github.com/schedtax/schedtax/batch"
	"github.com/schedtax/schedtax/examples/leads/internal/match"
	"github.com/schedtax/schedtax/examples/leads/internal/store"
)

// scoreStreaming is the lean variant. A score takes far less time than fetching
// or inserting its row, so it is computed on the spot. The concurrency goes where
// the time is: one batch is inserted while the next is fetched.
func scoreStreaming(ctx context.Context, profile *match.Profile, nearby listings, insert store.InsertFunc) (err error) {
	// A short age starts the first insert early. Each later batch is whatever
	// arrived during the insert before it.
	matches := batch.New(insert, batch.Limits{Size: 20_000, Age: 2 * time.Millisecond, InFlight: 1})
	defer func() { err = cmp.Or(matches.Close(), err) }()
	for listing, err := range nearby {
		if err != nil {
			return err
		}
		if _, err := matches.Add(ctx, profile.Score(listing)); err != nil {
			return err
		}
	}
	return nil
}
