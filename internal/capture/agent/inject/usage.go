package inject

import (
	"fmt"
	"math"
	"runtime"
	"runtime/metrics"
	"time"
)

// agentMetrics lists what is read from runtime/metrics, with the JSON name of its field in capture.Usage.
var agentMetrics = [...]struct{ field, name string }{
	{"gc_cycles", "/gc/cycles/total:gc-cycles"},
	{"allocated_bytes", "/gc/heap/allocs:bytes"},
	{"live_heap_bytes", "/gc/heap/live:bytes"},
	{"heap_goal_bytes", "/gc/heap/goal:bytes"},
	{"scannable_heap_bytes", "/gc/scan/heap:bytes"},
	{"stack_bytes", "/gc/scan/stack:bytes"},
	{"globals_bytes", "/gc/scan/globals:bytes"},
	{"gogc", "/gc/gogc:percent"},
	{"memory_limit", "/gc/gomemlimit:bytes"},
	{"cgo_calls", "/cgo/go-to-c-calls:calls"},
	{"starting_stack_bytes", "/gc/stack/starting-size:bytes"},
}

// agentNoLimit is above any real size. Without a memory limit, or with the collector off, the runtime gives more.
const agentNoLimit = 1 << 60

// agentUsage mirrors capture.Usage.
type agentUsage struct {
	user, system           time.Duration
	voluntary, involuntary int64
	goroutines, gomaxprocs int
	waitP50, waitP99       time.Duration
	metrics                [len(agentMetrics)]int64
}

func (u agentUsage) cpu() time.Duration { return u.user + u.system }

func (u agentUsage) json() string {
	text := fmt.Appendf(nil, `{"user_ns":%d,"system_ns":%d`, u.user, u.system)
	text = fmt.Appendf(text, `,"voluntary":%d,"involuntary":%d`, u.voluntary, u.involuntary)
	text = fmt.Appendf(text, `,"goroutines":%d,"gomaxprocs":%d`, u.goroutines, u.gomaxprocs)
	text = fmt.Appendf(text, `,"queue_wait_p50_ns":%d,"queue_wait_p99_ns":%d`, u.waitP50, u.waitP99)
	for i, value := range u.metrics {
		// GOGC is -1 when it is off. Any other negative value is a size too large for an int64.
		if value < agentNoLimit && (value >= 0 || agentMetrics[i].field == "gogc") {
			text = fmt.Appendf(text, `,%q:%d`, agentMetrics[i].field, value)
		}
	}
	return string(text) + "}"
}

func agentReadUsage() agentUsage {
	u := agentReadOS()
	u.goroutines = runtime.NumGoroutine()
	u.gomaxprocs = runtime.GOMAXPROCS(0)
	var samples [len(agentMetrics) + 1]metrics.Sample
	for i, metric := range agentMetrics {
		samples[i].Name = metric.name
	}
	latencies := &samples[len(agentMetrics)]
	latencies.Name = "/sched/latencies:seconds"
	metrics.Read(samples[:])
	for i := range agentMetrics {
		if samples[i].Value.Kind() == metrics.KindUint64 {
			u.metrics[i] = int64(samples[i].Value.Uint64())
		}
	}
	if latencies.Value.Kind() == metrics.KindFloat64Histogram {
		waits := latencies.Value.Float64Histogram()
		u.waitP50 = agentQuantile(waits, 0.5)
		u.waitP99 = agentQuantile(waits, 0.99)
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
