package main

import (
	"context"
	"sync"

	"github.com/schedtax/schedtax/examples/internal/variant"
	"github.com/schedtax/schedtax/examples/leads/internal/match"
	"github.com/schedtax/schedtax/examples/leads/internal/store"
	"github.com/schedtax/schedtax/parallel"
)

var variants = []variant.Variant[scoreFunc]{
	{Name: "lean", Summary: "score each listing as it arrives, and insert batches meanwhile", Run: scoreStreaming},
	{Name: "naive", Summary: "a goroutine for each chunk of 1000, and one for each listing as well", Run: inSteps(scoreGoroutinePerListing)},
	{Name: "chunks", Summary: "a goroutine for each chunk of 1000", Run: inSteps(scoreGoroutinePerChunk)},
	{Name: "parallel", Summary: "parallel.For, which chooses the chunks itself", Run: inSteps(scoreInParallel)},
	{Name: "serial", Summary: "a plain loop", Run: inSteps(scoreSerially)},
}

const chunkSize = 1000

// inSteps fetches every listing, then has score fill in the matches, then inserts them.
func inSteps(score func(*match.Profile, []match.Listing, []match.Match)) scoreFunc {
	return func(_ context.Context, profile *match.Profile, nearby listings, insert store.InsertFunc) error {
		var all []match.Listing
		for listing, err := range nearby {
			if err != nil {
				return err
			}
			all = append(all, listing)
		}
		matches := make([]match.Match, len(all))
		score(profile, all, matches)
		return insert(matches)
	}
}

func scoreSerially(profile *match.Profile, all []match.Listing, matches []match.Match) {
	for i, listing := range all {
		matches[i] = profile.Score(listing)
	}
}

func scoreInParallel(profile *match.Profile, all []match.Listing, matches []match.Match) {
	// Nothing here can fail or be cancelled.
	_ = parallel.For(context.Background(), len(all), func(i int) error {
		matches[i] = profile.Score(all[i])
		return nil
	})
}

func scoreGoroutinePerChunk(profile *match.Profile, all []match.Listing, matches []match.Match) {
	forEachChunk(len(all), func(from, to int) {
		scoreSerially(profile, all[from:to], matches[from:to])
	})
}

// scoreGoroutinePerListing is the classic mistake: a score takes less time than
// starting the goroutine that computes it.
func scoreGoroutinePerListing(profile *match.Profile, all []match.Listing, matches []match.Match) {
	forEachChunk(len(all), func(from, to int) {
		var scoring sync.WaitGroup
		for i := from; i < to; i++ {
			scoring.Go(func() { matches[i] = profile.Score(all[i]) })
		}
		scoring.Wait()
	})
}

func forEachChunk(n int, work func(from, to int)) {
	var chunks sync.WaitGroup
	for from := 0; from < n; from += chunkSize {
		chunks.Go(func() { work(from, min(from+chunkSize, n)) })
	}
	chunks.Wait()
}
