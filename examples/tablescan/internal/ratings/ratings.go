// Package ratings reads and writes a table of movie ratings, as CSV or in a
// binary format, one record at a time and in constant memory.
package ratings

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"math/rand/v2"
	"time"
)

// A Record is one user's rating of one movie.
type Record struct {
	Time   int64 // seconds since 1970, UTC
	User   uint32
	Movie  uint32
	Rating Rating
}

// A Rating counts hundredths of a star, so that sums are exact.
type Rating uint16

const (
	// Star is a rating of 1.
	Star      Rating = 100
	maxRating        = 100 * Star
)

// A Table yields records in order. An error is the last thing it yields.
type Table = iter.Seq2[Record, error]

const bufferSize = 64 << 10

// Read returns the table that r holds, in either format. It can be ranged over once.
func Read(r io.Reader) Table {
	return func(yield func(Record, error) bool) {
		in := bufio.NewReaderSize(r, bufferSize)
		head, err := in.Peek(len(magic))
		switch {
		case err != nil && !errors.Is(err, io.EOF): // reported below
		case len(head) > 0 && string(head) == magic[:len(head)]:
			err = readBinary(in, yield)
		default:
			err = readCSV(in, yield)
		}
		if err != nil {
			yield(Record{}, err)
		}
	}
}

// Generate returns n made-up records, the same on every call: each user rates a
// run of movies, and a few movies get most of the ratings.
func Generate(n int) Table {
	const movies, ratingsPerUser, twentyYears = 27_000, 144, 20 * 365 * 24 * 3600
	start := time.Date(1995, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	return func(yield func(Record, error) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		var r Record
		for i := range n {
			if i == 0 || random.IntN(ratingsPerUser) == 0 {
				r.User++
				r.Time = start + random.Int64N(twentyYears)
			}
			r.Time += random.Int64N(600)
			obscurity := random.Float64()
			r.Movie = 1 + uint32(obscurity*obscurity*obscurity*movies)
			quality := r.Movie * 2654435761 >> 16 % 5
			r.Rating = Rating(1+quality+random.Uint32N(6)) * Star / 2
			if !yield(r, nil) {
				return
			}
		}
	}
}
