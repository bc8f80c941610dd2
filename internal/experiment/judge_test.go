package experiment

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/schedtax/schedtax/internal/report"
)

// repeating returns a variant whose every run gives the sample, with a little noise in its CPU.
func repeating(sample Sample) *Variant {
	v := &Variant{Samples: map[int]Sample{}}
	for round := range steadyRounds {
		noisy := maps.Clone(sample)
		noisy[CPU] *= 1 + 0.001*float64(round%3)*sample[CPU]
		v.Samples[round] = noisy
	}
	return v
}

func TestASavingIsWeighedAgainstTheOtherMetrics(t *testing.T) {
	const mb = 1 << 20
	cases := []struct {
		name          string
		before, after Sample
		worse         Metric
	}{
		{"three times a small heap", Sample{Memory: 10 * mb}, Sample{Memory: 30 * mb}, ""},
		{"a little more of a large heap", Sample{Memory: 2000 * mb}, Sample{Memory: 2100 * mb}, ""},
		{"much more memory", Sample{Memory: 15 * mb}, Sample{Memory: 223 * mb}, Memory},
		{"slower", Sample{Wall: 2}, Sample{Wall: 2.3}, Wall},
		{"a doubled p99", Sample{P99: 0.01}, Sample{P99: 0.02}, P99},
		{"microseconds of p99", Sample{P99: 0.0001}, Sample{P99: 0.0002}, ""},
	}
	for _, c := range cases {
		c.before[CPU] = 1
		c.after[CPU] = 0.7
		verdict := Judge(repeating(c.after), repeating(c.before), 0.99)
		if verdict.Outcome != report.Saves || !verdict.Settled {
			t.Errorf("%s: got %+v", c.name, verdict)
		}
		if verdict.LosesElsewhere() != (c.worse != "") || c.worse != "" && !verdict.Worse[c.worse] {
			t.Errorf("%s: it is worse in %v, want %q", c.name, verdict.Worse, c.worse)
		}
	}
}

func TestReadP99(t *testing.T) {
	for output, want := range map[string]float64{
		"load: 900 in 2.10s p50=1ms p99=4.5ms max=9ms\n":                                0.0045,
		"  95% in 0.0010 secs\n  99% in 0.0012 secs\n":                                  0.0012,
		"     90%  700.00us\n     99%    1.20ms\n":                                      0.0012,
		" 99.000%    2.00s \n 99.900%    3.00s \n":                                      2,
		"  98%      9\n  99%     12\n 100%     40 (longest request)\n":                  0.012,
		"avg=1ms p(95)=2ms p(99)=310µs\n":                                               0.00031,
		"# target 99% 0.0025\n":                                                         0.0025,
		"Latencies [min, mean, 50, 90, 95, 99, max] 1ms, 2ms, 2ms, 3ms, 4ms, 7ms, 1s\n": 0.007,
		"hit rate 99% 12 times; p999=3ms; p99.9=4ms\n":                                  0,
	} {
		if got, found := readP99(output); math.Abs(got-want) > 1e-9 || found != (want > 0) {
			t.Errorf("%q: got %v, want %v", output, got, want)
		}
	}
}

func TestGODEBUGAddsToTheUsersOwn(t *testing.T) {
	t.Setenv("GODEBUG", "http2client=0")
	got := Change{Env: []string{"GODEBUG=asynctimerchan=0", "GOGC=400"}}.Environment()
	if want := []string{"GOGC=400", "GODEBUG=http2client=0,asynctimerchan=0"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
