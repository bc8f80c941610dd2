package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/schedtax/schedtax/examples/leads/internal/match"
	"github.com/schedtax/schedtax/examples/leads/internal/store"
)

// listings yields the listings near a lead as they arrive from the database.
type listings = iter.Seq2[match.Listing, error]

// A scoreFunc scores each listing and inserts the match. It is all that differs
// between the variants.
type scoreFunc func(ctx context.Context, profile *match.Profile, nearby listings, insert store.InsertFunc) error

type matcher struct {
	db    *store.Store
	score scoreFunc
}

// match replaces the stored matches of a valid lead.
func (m matcher) match(ctx context.Context, lead match.Lead) (store.Result, error) {
	liked := make([]match.Listing, len(lead.Interests))
	for i, interest := range lead.Interests {
		var err error
		if liked[i], err = m.db.Listing(ctx, interest.Listing); err != nil {
			return store.Result{}, fmt.Errorf("interests[%d]: %w", i, err)
		}
	}
	profile := match.NewProfile(lead, liked)
	southWest, northEast := profile.Area()
	return m.db.ReplaceMatches(ctx, lead.ID, func(insert store.InsertFunc) error {
		return m.score(ctx, profile, m.db.Within(ctx, southWest, northEast), insert)
	})
}

// parseLead reads and validates a lead written as JSON.
func parseLead(text []byte) (lead match.Lead, err error) {
	const byteOrderMark = "\ufeff"
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte(byteOrderMark))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&lead); err != nil {
		return lead, fmt.Errorf("a lead is a JSON object with id, radius_km and interests: %w", err)
	}
	if decoder.More() {
		return lead, errors.New("there is text after the lead: give one lead at a time")
	}
	return lead, lead.Validate()
}
