package report

import (
	"strings"
	"testing"
	"time"
)

func TestDelayGate(t *testing.T) {
	finding := func(p99, longest float64) []Finding {
		return []Finding{{Rule: "slow-holder", Delay: &Delay{P99Seconds: p99, MaxSeconds: longest}}}
	}
	served := func(l Latency) Latency {
		l.WatchedSeconds = 4
		l.Requests = 900
		return l
	}
	for _, test := range []struct {
		latency Latency
		passes  bool
		why     string
	}{
		{served(Latency{MaxSeconds: 0.04, Findings: finding(0.01, 0.04)}), false, "holds requests up for 40 ms"},
		{served(Latency{MaxSeconds: 0.015, Findings: finding(0.01, 0.015)}), true, "is 15 ms"},
		{served(Latency{P99Seconds: 0.002, MaxSeconds: 0.042}), false, "the longest delay is 42 ms"},
		{served(Latency{P99Seconds: 0.3, MaxSeconds: 0.3, Findings: finding(0.01, 0.015)}), false, "p99 delay is 300 ms"},
		{served(Latency{P99Seconds: 0.03, MaxSeconds: 0.045, Accepted: finding(0.03, 0.04)}), true, "accepted"},
		{served(Latency{P99Seconds: 0.3, MaxSeconds: 0.5, Accepted: finding(0.001, 0.5)}), false, "p99 delay"},
		{served(Latency{P99Seconds: 0.3, MaxSeconds: 0.3, Batch: true}), false, "batch job"},
		{Latency{WatchedSeconds: 4}, false, "too few requests were seen"},
		{Latency{WatchedSeconds: 0.2, WatchedShare: 0.02}, false, "only 200 ms was traced"},
		{Latency{}, false, "no execution trace"},
	} {
		r := &Report{Latency: test.latency}
		passes, why := r.DelayGate(20 * time.Millisecond)
		if passes != test.passes || !strings.Contains(why, test.why) {
			t.Errorf("%+v: got %t, %q; want %t, %q", test.latency, passes, why, test.passes, test.why)
		}
	}
}

func TestNoGatePassesWhenRecordsWereLost(t *testing.T) {
	for _, lost := range []int64{0, 7} {
		r := program{work: 100}.report()
		r.Latency = Latency{WatchedSeconds: 4, Requests: 900}
		r.Profile.LostRecords = lost
		cpu, _ := r.Gate(0.1)
		delay, _ := r.DelayGate(time.Second)
		diff := r.Doubt() == "" // it is what the gate of diff goes by
		if want := lost == 0; cpu != want || delay != want || diff != want {
			t.Errorf("with %d lost, --fail-over passed: %t, --fail-delay: %t, diff: %t", lost, cpu, delay, diff)
		}
	}
}
