// Package match says how well a property listing suits a buyer. It does no I/O.
package match

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
)

// A Point is a place on Earth, in degrees.
type Point struct{ Lat, Lon float64 }

const (
	earthRadiusKm = 6371
	radians       = math.Pi / 180
)

// distanceKm is the great-circle distance, by the haversine formula.
func distanceKm(a, b Point) float64 {
	lat, lon := math.Sin((b.Lat-a.Lat)*radians/2), math.Sin((b.Lon-a.Lon)*radians/2)
	h := lat*lat + math.Cos(a.Lat*radians)*math.Cos(b.Lat*radians)*lon*lon
	return 2 * earthRadiusKm * math.Asin(math.Sqrt(min(h, 1)))
}

// A Listing is a property for sale.
type Listing struct {
	ID int64
	Point
	Price    int64
	AreaM2   int64
	Bedrooms int64
	Features int64 // one bit for each of garden, garage, lift and so on
}

// A Lead is a buyer, known by the listings that they have shown interest in.
type Lead struct {
	ID        int64      `json:"id"`
	RadiusKm  float64    `json:"radius_km"`
	Interests []Interest `json:"interests"`
}

// An Interest is something that a lead did about a listing.
type Interest struct {
	Listing int64  `json:"listing"`
	Action  string `json:"action"`
}

// actionWeight says how much each action tells about a lead's taste.
var actionWeight = map[string]float64{"viewed": 1, "saved": 3, "toured": 6}

const (
	maxInterests = 100
	maxRadiusKm  = 200
)

// Validate reports the first thing that is wrong with the lead.
func (l Lead) Validate() error {
	switch {
	case l.ID <= 0:
		return errors.New("id must be a positive number")
	case l.RadiusKm <= 0 || l.RadiusKm > maxRadiusKm:
		return fmt.Errorf("radius_km must be above 0 and at most %d", maxRadiusKm)
	case len(l.Interests) == 0 || len(l.Interests) > maxInterests:
		return fmt.Errorf("interests must have 1 to %d entries", maxInterests)
	}
	for i, interest := range l.Interests {
		if actionWeight[interest.Action] == 0 {
			return fmt.Errorf("interests[%d].action is %q: it must be viewed, saved or toured", i, interest.Action)
		}
	}
	return nil
}

// A Match is a listing's score for one lead, from 0 to 1.
type Match struct {
	Listing int64   `json:"listing"`
	Score   float64 `json:"score"`
}

// A Profile is a lead's taste. It is safe for concurrent use.
type Profile struct {
	radiusKm float64
	centre   Point
	liked    []liked // weights add up to 1
}

type liked struct {
	Listing
	weight float64
}

// NewProfile builds the profile of a valid lead. Listings[i] is the subject of
// lead.Interests[i].
func NewProfile(lead Lead, listings []Listing) *Profile {
	var total float64
	for _, interest := range lead.Interests {
		total += actionWeight[interest.Action]
	}
	p := &Profile{radiusKm: lead.RadiusKm}
	for i, listing := range listings {
		weight := actionWeight[lead.Interests[i].Action] / total
		p.liked = append(p.liked, liked{listing, weight})
		p.centre.Lat += weight * listing.Lat
		p.centre.Lon += weight * listing.Lon
	}
	return p
}

// Area returns the corners of the box that reaches the lead's radius from the
// centre of their interests. It does not wrap at the 180th meridian.
func (p *Profile) Area() (southWest, northEast Point) {
	lat := p.radiusKm / earthRadiusKm / radians
	lon := lat / math.Cos(p.centre.Lat*radians)
	return Point{p.centre.Lat - lat, p.centre.Lon - lon}, Point{p.centre.Lat + lat, p.centre.Lon + lon}
}

// Score is the weighted mean of the listing's likeness to each one that the lead liked.
func (p *Profile) Score(l Listing) Match {
	var score float64
	for _, liked := range p.liked {
		score += liked.weight * likeness(liked.Listing, l)
	}
	return Match{l.ID, math.Round(score*1e6) / 1e6}
}

// likeness is 1 for twins, and falls towards 0 as the listings differ.
func likeness(a, b Listing) float64 {
	return 0.30*closeness(distanceKm(a.Point, b.Point), 3) +
		0.30*closeness(relativeGap(a.Price, b.Price), 0.2) +
		0.15*closeness(relativeGap(a.AreaM2, b.AreaM2), 0.25) +
		0.15*closeness(float64(a.Bedrooms-b.Bedrooms), 1) +
		0.10*overlap(a.Features, b.Features)
}

// closeness is 1 for no gap, and a half when the gap equals the tolerance.
func closeness(gap, tolerance float64) float64 {
	return tolerance * tolerance / (tolerance*tolerance + gap*gap)
}

func relativeGap(a, b int64) float64 { return float64(a-b) / float64(max(a, b, 1)) }

// overlap is the Jaccard index of two bit sets.
func overlap(a, b int64) float64 {
	if a|b == 0 {
		return 1
	}
	return float64(bits.OnesCount64(uint64(a&b))) / float64(bits.OnesCount64(uint64(a|b)))
}
