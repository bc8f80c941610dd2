package inject

import (
	"encoding/json"
	"math"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
)

// The agent cannot import encoding/json or capture, so its JSON is written by hand.
func TestUsageMirrorsCapture(t *testing.T) {
	decoder := json.NewDecoder(strings.NewReader(agentUsage{1, 2, 3, 4, 5, 6, 7, 8}.json()))
	decoder.DisallowUnknownFields()
	var got capture.Usage
	want := capture.Usage{User: 1, System: 2, Voluntary: 3, Involuntary: 4, Goroutines: 5, GOMAXPROCS: 6, QueueWaitP50: 7, QueueWaitP99: 8}
	if err := decoder.Decode(&got); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestQuantile(t *testing.T) {
	h := &metrics.Float64Histogram{Buckets: []float64{0, 1, 2, math.Inf(1)}, Counts: []uint64{60, 38, 2}}
	if median, tail := agentQuantile(h, 0.5), agentQuantile(h, 0.99); median != time.Second || tail != 2*time.Second {
		t.Errorf("got %v and %v", median, tail)
	}
}

func TestAllAsleep(t *testing.T) {
	for state, want := range map[string]bool{
		"chan receive, 2 minutes": true, "select (no cases)": true, "sync.WaitGroup.Wait": true, "semacquire": true,
		"sleep": false, "IO wait": false, "syscall": false, "runnable": false, "a state of some later Go": false,
	} {
		dump := "goroutine 5 [running]:\nagent()\n\ngoroutine 1 [chan send]:\nmain.f[...]()\n\ngoroutine 7 [" + state + "]:\nmain.g()\n"
		if agentAllAsleep(dump) != want {
			t.Errorf("a goroutine in %q: want %v", state, want)
		}
	}
}
