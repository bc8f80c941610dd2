package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/examples/tablescan/internal/ratings"
)

// A tally adds up ratings.
type tally struct{ count, sum int64 }

func (t *tally) add(r ratings.Rating) {
	t.count++
	t.sum += int64(r)
}

func (t tally) mean() float64 { return float64(t.sum) / float64(t.count) / float64(ratings.Star) }

// A summary is the result of a scan. It grows with the number of movies, not of records.
type summary struct {
	all         tally
	movies      map[uint32]*tally
	first, last int64
	fingerprint uint64 // of every field in order: shows a lost, repeated or moved record
}

func newSummary() *summary {
	return &summary{movies: map[uint32]*tally{}, first: math.MaxInt64, last: math.MinInt64}
}

func (s *summary) add(r ratings.Record) {
	movie := s.movies[r.Movie]
	if movie == nil {
		movie = new(tally)
		s.movies[r.Movie] = movie
	}
	movie.add(r.Rating)
	s.all.add(r.Rating)
	s.first, s.last = min(s.first, r.Time), max(s.last, r.Time)

	const prime = 1099511628211
	for _, field := range [...]uint64{uint64(r.User), uint64(r.Movie), uint64(r.Rating), uint64(r.Time)} {
		s.fingerprint = (s.fingerprint ^ field) * prime
	}
}

// best returns the n movies with the highest mean, once each mean is pulled
// towards the table's so that a lone top rating does not win.
func (s *summary) best(n int) []uint32 {
	const priorRatings = 25
	damped := func(id uint32) float64 {
		movie := s.movies[id]
		return (movie.mean()*float64(movie.count) + s.all.mean()*priorRatings) / float64(movie.count+priorRatings)
	}
	ids := slices.SortedFunc(maps.Keys(s.movies), func(a, b uint32) int {
		return cmp.Or(cmp.Compare(damped(b), damped(a)), cmp.Compare(a, b))
	})
	return ids[:min(n, len(ids))]
}

func (s *summary) String() string {
	if s.all.count == 0 {
		return "0 ratings\n"
	}
	day := func(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.DateOnly) }
	var b strings.Builder
	fmt.Fprintf(&b, "%d ratings of %d movies, from %s to %s\n", s.all.count, len(s.movies), day(s.first), day(s.last))
	fmt.Fprintf(&b, "mean %.4f, fingerprint %016x\n", s.all.mean(), s.fingerprint)
	for rank, id := range s.best(5) {
		fmt.Fprintf(&b, "%d. movie %d: %.3f from %d ratings\n", rank+1, id, s.movies[id].mean(), s.movies[id].count)
	}
	return b.String()
}
