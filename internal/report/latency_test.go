package report

import (
	"strings"
	"testing"
	"time"
)

func TestDelayGate(t *testing.T) {
	held := []Finding{{Rule: "slow-holder", Delay: &Delay{MaxSeconds: 0.04}}}
	for _, test := range []struct {
		latency Latency
		limit   time.Duration
		passes  bool
		why     string
	}{
		{Latency{WatchedSeconds: 4, Requests: 900, Findings: held}, 20 * time.Millisecond, false, "holds requests up for 40 ms"},
		{Latency{WatchedSeconds: 4, Requests: 900, Findings: held}, 50 * time.Millisecond, true, "is 40 ms"},
		{Latency{WatchedSeconds: 4, Requests: 900, Accepted: held, P99Seconds: 0.03}, 20 * time.Millisecond, true, "no delay finding"},
		{Latency{WatchedSeconds: 4, Requests: 900, P99Seconds: 0.3}, 20 * time.Millisecond, false, "no one cause stands out"},
		{Latency{WatchedSeconds: 4, Requests: 900, P99Seconds: 0.3, Batch: true}, 20 * time.Millisecond, true, "no delay finding"},
		{Latency{WatchedSeconds: 4}, 0, true, "too few requests were seen"},
		{Latency{WatchedSeconds: 0.2, WatchedShare: 0.02}, time.Second, false, "only 200 ms was traced"},
		{Latency{}, time.Second, false, "no execution trace"},
	} {
		if passes, why := test.latency.Gate(test.limit); passes != test.passes || !strings.Contains(why, test.why) {
			t.Errorf("%+v at %v: got %t, %q; want %t, %q", test.latency, test.limit, passes, why, test.passes, test.why)
		}
	}
}
