package inject

import (
	"fmt"
	"math"
	"runtime"
	"runtime/metrics"
	"time"
)

// agentUsage mirrors capture.Usage.
type agentUsage struct {
	user, system           time.Duration
	voluntary, involuntary int64
	goroutines, gomaxprocs int
	waitP50, waitP99       time.Duration
}

func (u agentUsage) cpu() time.Duration { return u.user + u.system }

func (u agentUsage) json() string {
	return fmt.Sprintf(`{"user_ns":%d,"system_ns":%d,"voluntary":%d,"involuntary":%d,"goroutines":%d,"gomaxprocs":%d,"queue_wait_p50_ns":%d,"queue_wait_p99_ns":%d}`,
		u.user, u.system, u.voluntary, u.involuntary, u.goroutines, u.gomaxprocs, u.waitP50, u.waitP99)
}

func agentReadUsage() agentUsage {
	u := agentReadOS()
	u.goroutines, u.gomaxprocs = runtime.NumGoroutine(), runtime.GOMAXPROCS(0)
	sample := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(sample)
	if sample[0].Value.Kind() == metrics.KindFloat64Histogram {
		waits := sample[0].Value.Float64Histogram()
		u.waitP50, u.waitP99 = agentQuantile(waits, 0.5), agentQuantile(waits, 0.99)
	}
	return u
}

// agentQuantile returns the upper edge of the bucket that holds quantile q.
func agentQuantile(h *metrics.Float64Histogram, q float64) time.Duration {
	var total, seen uint64
	for _, n := range h.Counts {
		total += n
	}
	for i, n := range h.Counts {
		seen += n
		if n > 0 && float64(seen) >= q*float64(total) {
			edge := h.Buckets[i+1]
			if math.IsInf(edge, 1) {
				edge = h.Buckets[i]
			}
			return time.Duration(edge * float64(time.Second))
		}
	}
	return 0
}
