package httppprof

import (
	"math"
	"testing"
	"time"
)

func TestReplicasRestAlikeByTheirMeanCPU(t *testing.T) {
	for name, c := range map[string]struct {
		first, second time.Duration
		want          float64
	}{
		"light":          {100 * time.Millisecond, 500 * time.Millisecond, 0.64},
		"light and busy": {100 * time.Millisecond, 4 * time.Second, 0.5},
	} {
		s := sharedPace{mean: pace{duration: 10 * time.Second}}
		const rounds = 2000
		var between time.Duration
		for nth := 1; nth <= rounds; nth++ {
			rest := s.restAfter(nth, c.first, time.Second)
			if other := s.restAfter(nth, c.second, time.Second); other != rest {
				t.Fatalf("%s: one rests for %s and the other for %s", name, rest, other)
			}
			between += rest + longestTrace
		}
		if got := rounds / (rounds + between.Seconds()); math.Abs(got-c.want) > 0.03 {
			t.Errorf("%s: profiled for %.2f of the time, want %.2f", name, got, c.want)
		}
		if s.restAfter(1, time.Minute, time.Second) != s.restAfter(1, 0, time.Second) {
			t.Errorf("%s: replicas that are captured later rest differently", name)
		}
	}
}
