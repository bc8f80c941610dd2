package match

import (
	"math"
	"testing"
)

func TestDistance(t *testing.T) {
	quarter := earthRadiusKm * math.Pi / 2
	for _, to := range []Point{{90, 0}, {0, 90}, {45, -90}} {
		if got := distanceKm(Point{}, to); math.Abs(got-quarter) > 1e-6 {
			t.Errorf("to %v: %v km, want %v", to, got, quarter)
		}
	}
}

func TestAnyDifferenceLowersTheScore(t *testing.T) {
	home := Listing{1, Point{48, 16}, 300_000, 80, 3, 0b11}
	profile := NewProfile(Lead{Interests: []Interest{{1, "saved"}}}, []Listing{home})
	if got := profile.Score(home).Score; got != 1 {
		t.Errorf("a twin scores %v", got)
	}
	for name, change := range map[string]func(*Listing){
		"place":    func(l *Listing) { l.Lon += 0.01 },
		"price":    func(l *Listing) { l.Price += 10_000 },
		"area":     func(l *Listing) { l.AreaM2 -= 5 },
		"bedrooms": func(l *Listing) { l.Bedrooms++ },
		"features": func(l *Listing) { l.Features <<= 1 },
	} {
		near := home
		change(&near)
		far := near
		change(&far)
		if near, far := profile.Score(near).Score, profile.Score(far).Score; near >= 1 || far >= near || far <= 0 {
			t.Errorf("%s: one step away scores %v, two steps %v", name, near, far)
		}
	}
}

func TestATourCountsForMoreThanAView(t *testing.T) {
	listings := Generate(2)
	profile := NewProfile(Lead{Interests: []Interest{{1, "viewed"}, {2, "toured"}}}, listings)
	if viewed, toured := profile.Score(listings[0]), profile.Score(listings[1]); toured.Score <= viewed.Score {
		t.Errorf("viewed %v, toured %v", viewed, toured)
	}
}

func TestAreaReachesTheRadius(t *testing.T) {
	centre := Point{60, 10}
	southWest, northEast := NewProfile(Lead{RadiusKm: 20, Interests: []Interest{{1, "saved"}}}, []Listing{{Point: centre}}).Area()
	for _, edge := range []Point{{southWest.Lat, 10}, {northEast.Lat, 10}, {60, southWest.Lon}, {60, northEast.Lon}} {
		if got := distanceKm(centre, edge); math.Abs(got-20) > 0.01 {
			t.Errorf("the edge at %v is %v km away", edge, got)
		}
	}
}
