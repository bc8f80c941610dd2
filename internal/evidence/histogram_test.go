package evidence

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/seeded"
)

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func within(t *testing.T, what string, got, least, most time.Duration) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s = %v, want %v to %v", what, got, least, most)
	}
}

func TestHistogramAgreesWithASortedList(t *testing.T) {
	seeded.Run(t, 200, func(t *testing.T, rng *rand.Rand) {
		durations := make([]time.Duration, 1+rng.IntN(1<<rng.IntN(9)))
		var whole, merged Histogram
		var parts [4]Histogram
		var total time.Duration
		for i := range durations {
			d := time.Duration(math.Exp2(smallestDoubling + doublings*rng.Float64()))
			durations[i], total = d, total+d
			whole.Add(d)
			parts[rng.IntN(len(parts))].Add(d)
		}
		for i := range parts {
			merged.Merge(&parts[i])
		}
		slices.Sort(durations)
		for _, q := range []float64{0, 0.5, 0.99, 1, rng.Float64()} {
			exact := durations[max(int(math.Ceil(q*float64(len(durations))))-1, 0)]
			within(t, "quantile", whole.Quantile(q), exact-exact/8, exact+exact/8)
			equal(t, "merged quantile", merged.Quantile(q), whole.Quantile(q))
		}
		equal(t, "merged mean", merged.Mean(), total/time.Duration(len(durations)))
	})
}

func TestHistogramAtItsLimits(t *testing.T) {
	var h Histogram
	equal(t, "empty median and mean", h.Median()+h.Mean(), 0)
	h.Add(-time.Second)
	h.Add(time.Hour)
	within(t, "least", h.Quantile(0), 32, 40)
	within(t, "most", h.Quantile(1), 30*time.Second, 35*time.Second)
}
