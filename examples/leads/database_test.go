package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/schedtax/schedtax/examples/internal/pgscratch"
	"github.com/schedtax/schedtax/examples/leads/internal/match"
	"github.com/schedtax/schedtax/examples/leads/internal/store"
)

const testListings = 1200 // more than one chunk

// A fixture is a new database, with a connection of its own to check what is stored.
type fixture struct {
	*store.Store
	location string
	direct   *sql.DB
	lead     match.Lead
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T, driver, location string) fixture {
	db := must(store.Open(t.Context(), location, match.Generate(testListings)))
	direct := must(sql.Open(driver, location))
	t.Cleanup(func() {
		direct.Close()
		db.Close()
	})
	return fixture{db, location, direct, must(parseLead(defaultLead))}
}

func onBothDatabases(t *testing.T, test func(*testing.T, fixture)) {
	t.Run("sqlite", func(t *testing.T) { test(t, newFixture(t, "sqlite", filepath.Join(t.TempDir(), "leads.db"))) })
	t.Run("postgres", func(t *testing.T) {
		server := os.Getenv("LEADS_TEST_POSTGRES")
		if server == "" {
			t.Skip("set LEADS_TEST_POSTGRES to a postgres:// URL")
		}
		url, drop, err := pgscratch.Schema(t.Context(), server)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := drop(); err != nil {
				t.Error(err)
			}
		})
		test(t, newFixture(t, "pgx", url))
	})
}

func (f fixture) stored(lead int64) (matches []match.Match) {
	rows := must(f.direct.Query("SELECT listing_id, score FROM leads_matches WHERE lead_id = $1 ORDER BY listing_id", lead))
	defer rows.Close()
	for rows.Next() {
		var m match.Match
		must(0, rows.Scan(&m.Listing, &m.Score))
		matches = append(matches, m)
	}
	return must(matches, rows.Err())
}

// expected computes a lead's matches without a database.
func expected(lead match.Lead) (matches []match.Match) {
	all := match.Generate(testListings)
	var liked []match.Listing
	for _, interest := range lead.Interests {
		liked = append(liked, all[interest.Listing-1])
	}
	profile := match.NewProfile(lead, liked)
	low, high := profile.Area()
	for _, l := range all {
		if low.Lat <= l.Lat && l.Lat <= high.Lat && low.Lon <= l.Lon && l.Lon <= high.Lon {
			matches = append(matches, profile.Score(l))
		}
	}
	return matches
}

func TestEveryVariantStoresEachMatchOnce(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f fixture) {
		want := expected(f.lead)
		ranked := slices.Clone(want)
		slices.SortStableFunc(ranked, func(a, b match.Match) int { return cmp.Compare(b.Score, a.Score) })
		for _, v := range variants {
			got := must(matcher{f.Store, v.Run}.match(t.Context(), f.lead))
			if !reflect.DeepEqual(got, store.Result{Lead: f.lead.ID, Matches: len(want), Best: ranked[:10]}) {
				t.Errorf("%s: got %v, want %d matches led by %v", v.Name, got, len(want), ranked[:10])
			}
			if stored := f.stored(f.lead.ID); !slices.Equal(stored, want) {
				t.Errorf("%s: the %d stored matches are not the %d expected", v.Name, len(stored), len(want))
			}
		}
	})
}

func TestANewRunDropsStaleMatches(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f fixture) {
		for _, f.lead.RadiusKm = range []float64{25, 3, 0.001} {
			must(matcher{f.Store, scoreStreaming}.match(t.Context(), f.lead))
			if got, want := f.stored(f.lead.ID), expected(f.lead); !slices.Equal(got, want) {
				t.Errorf("within %v km: %d matches, want %d", f.lead.RadiusKm, len(got), len(want))
			}
		}
	})
}

func TestAFailedRunKeepsTheOldMatches(t *testing.T) {
	broken := errors.New("broken")
	failures := map[string]func(cancel func(), insert store.InsertFunc) error{
		"an error":        func(func(), store.InsertFunc) error { return broken },
		"a refused row":   func(_ func(), insert store.InsertFunc) error { return insert(make([]match.Match, 2)) },
		"a cancelled run": func(cancel func(), insert store.InsertFunc) error { cancel(); return insert(make([]match.Match, 1)) },
	}
	onBothDatabases(t, func(t *testing.T, f fixture) {
		f.lead.RadiusKm = 5
		must(matcher{f.Store, scoreStreaming}.match(t.Context(), f.lead))
		other := match.Lead{ID: f.lead.ID, RadiusKm: 5, Interests: f.lead.Interests[1:]}
		for _, v := range variants {
			for name, fail := range failures {
				ctx, cancel := context.WithCancel(t.Context())
				failAfterInsert := func(ctx context.Context, p *match.Profile, nearby listings, insert store.InsertFunc) error {
					return v.Run(ctx, p, nearby, func(matches []match.Match) error {
						return errors.Join(insert(matches), fail(cancel, insert))
					})
				}
				_, err := matcher{f.Store, failAfterInsert}.match(ctx, other)
				cancel()
				if err == nil || !slices.Equal(f.stored(f.lead.ID), expected(f.lead)) {
					t.Errorf("%s after %s: error %v, or the stored matches changed", v.Name, name, err)
				}
			}
		}
	})
}

func TestEveryVariantReportsAFailedFetch(t *testing.T) {
	broken := errors.New("broken")
	nearby := func(yield func(match.Listing, error) bool) {
		_ = yield(match.Listing{}, nil) && yield(match.Listing{}, broken)
	}
	for _, v := range variants {
		if err := v.Run(t.Context(), new(match.Profile), nearby, func([]match.Match) error { return nil }); !errors.Is(err, broken) {
			t.Errorf("%s: got %v", v.Name, err)
		}
	}
}

func TestConcurrentRunsDoNotMix(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f fixture) {
		f.lead.RadiusKm = 5
		second := must(store.Open(t.Context(), f.location, match.Generate(testListings)))
		defer second.Close()
		var runs sync.WaitGroup
		for i := range 12 { // more than there are connections
			runs.Go(func() {
				lead := f.lead
				lead.ID = int64(1 + i%3)
				if _, err := (matcher{[]*store.Store{f.Store, second}[i%2], scoreStreaming}).match(t.Context(), lead); err != nil {
					t.Error(err)
				}
			})
		}
		runs.Wait()
		for id := range int64(3) {
			if got, want := f.stored(1+id), expected(f.lead); !slices.Equal(got, want) {
				t.Errorf("lead %d has %d matches, want %d", 1+id, len(got), len(want))
			}
		}
	})
}
