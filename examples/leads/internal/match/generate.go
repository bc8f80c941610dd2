package match

import (
	"math"
	"math/rand/v2"
)

// Generate returns n made-up listings in and around one city, with IDs from 1.
// The listing with a given ID is the same on every call.
func Generate(n int) []Listing {
	city := Point{48.2, 16.4}
	random := rand.New(rand.NewPCG(1, 2))
	listings := make([]Listing, n)
	for i := range listings {
		place := Point{city.Lat + 0.07*random.NormFloat64(), city.Lon + 0.1*random.NormFloat64()}
		bedrooms := 1 + random.Int64N(5)
		area := 20 + bedrooms*(18+random.Int64N(15))
		pricePerM2 := (2500 + 5000*closeness(distanceKm(city, place), 5)) * math.Exp(0.15*random.NormFloat64())
		listings[i] = Listing{
			ID:       int64(i + 1),
			Point:    place,
			Price:    area * int64(pricePerM2),
			AreaM2:   area,
			Bedrooms: bedrooms,
			Features: random.Int64N(1 << 8),
		}
	}
	return listings
}
