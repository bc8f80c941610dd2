package httppprof

import "time"

// Each goroutine, however idle, costs the process something in every goroutine
// profile and every trace.
const (
	snapshotCPUEach = 3 * time.Microsecond
	traceCPUEach    = 800 * time.Nanosecond
	traceBytesEach  = 17

	// largeCrowd is where those costs come to 0.2 CPU-seconds a capture.
	largeCrowd = 20_000
	// suspectGrowth is half of the least that is reported as a leak.
	suspectGrowth = 25
)

// A crowd is the number of a process's goroutines, or zero if that is unknown.
type crowd int64

func (c crowd) isLarge() bool { return c >= largeCrowd }

// affordsSnapshots reports whether three goroutine profiles add at most 3% to cpu.
func (c crowd) affordsSnapshots(cpu time.Duration) bool {
	return 100*time.Duration(c)*snapshotCPUEach <= cpu
}

// restatedBytes returns the size of a trace in which nothing happens.
func (c crowd) restatedBytes() float64 { return float64(c) * traceBytesEach }

// firstTrace returns how long to trace a process that keeps cpus busy, so as to
// see twice as much of it as of the tracer, and write at most about room bytes.
func (c crowd) firstTrace(cpus float64, room int64) time.Duration {
	const mostBytesPerCPUSecond = 40 * MB
	cpuSeconds := min(2*float64(c)*traceCPUEach.Seconds(), float64(room)/mostBytesPerCPUSecond)
	seconds := min(cpuSeconds/max(cpus, 0.01), longestTrace.Seconds())
	return max(time.Duration(seconds*float64(time.Second)), firstTrace).Round(time.Millisecond)
}
