// Package perf records a Go process from the outside, through Linux's perf events.
// It never stops, signals or writes to the process.
//
// A clock on each CPU, or else on each thread, gives samples. Now and then, a short window of
// hardware breakpoints shows goroutines waiting, waking and starting. Together they
// make a recording like the probe's, except that no sample in the scheduler knows its
// cause: that time is later shared out by the waits.
package perf

import "time"

const usePprof = "serve net/http/pprof in it, and use 'schedtax attach HOST:PORT'"

// These are the times between samples. Neither is a round number, so that it keeps no step with a ticker.
// A CPU's clock is the slower, since it never rests: at a thread's rate it cost 2% in a virtual machine.
const threadPeriod, cpuPeriod = 3307 * time.Microsecond, 7307 * time.Microsecond

// A Limit says how long to watch. Past Least, watching ends once there is enough evidence. Zero is no limit.
type Limit struct{ Least, Most time.Duration }
