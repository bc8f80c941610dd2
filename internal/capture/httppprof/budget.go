package httppprof

import "time"

// Tracing costs a process 15 to 30 ns of CPU a byte. So each CPU-second that it
// is seen to use earns some bytes of trace, which keeps the cost under 3%.
const (
	bytesPerCPUSecond = MB
	// idleBytesPerSecond lets a nearly idle process be traced too.
	idleBytesPerSecond = 100_000

	firstTrace    = 20 * time.Millisecond
	shortestTrace = 10 * time.Millisecond
	longestTrace  = 500 * time.Millisecond
	// traceGrowth keeps one quiet moment from earning a long trace of a busy one.
	traceGrowth = 4
)

// A traceBudget sizes each trace from the last one's rate of bytes.
type traceBudget struct {
	credit     float64
	lastLength time.Duration
	lastBytes  int64
}

func (b *traceBudget) earn(cpu, wall time.Duration) {
	earned := max(cpu.Seconds()*bytesPerCPUSecond, wall.Seconds()*idleBytesPerSecond)
	// Credit is not hoarded, beyond what the shortest trace needs.
	b.credit = min(b.credit+earned, earned+float64(b.lastBytes))
}

func (b *traceBudget) spend(length time.Duration, bytes int64) {
	b.credit -= float64(bytes)
	b.lastLength = length
	b.lastBytes = bytes
}

// next returns how long to trace so as to write at most about room bytes, or
// zero to pass.
func (b *traceBudget) next(room int64) time.Duration {
	if b.lastBytes == 0 {
		return firstTrace
	}
	affordable := b.lastLength.Seconds() * min(b.credit, float64(room)) / float64(b.lastBytes)
	if affordable < shortestTrace.Seconds() {
		return 0
	}
	length := time.Duration(min(affordable, longestTrace.Seconds()) * float64(time.Second))
	return min(length, b.lastLength*traceGrowth).Round(time.Millisecond)
}
