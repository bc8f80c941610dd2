package experiment

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Metric is one thing that is measured in a run. Times are in seconds.
type Metric string

// The metrics.
const (
	CPU  Metric = "CPU"
	Wall Metric = "wall time"
	// Memory is the peak resident size, in bytes.
	Memory Metric = "peak memory"
	// P99 is the 99th percentile of the requests' latency, as the load command printed it.
	P99 Metric = "p99"
	// QueueWaitP99 and QueueWaitTotal are about the time that goroutines wait for a P. Only tune learns them.
	QueueWaitP99   Metric = "run-queue wait, p99"
	QueueWaitTotal Metric = "run-queue wait, total"
)

// A Sample holds the metrics that could be measured in one run.
type Sample map[Metric]float64

// Duration returns a metric that is a time.
func (s Sample) Duration(metric Metric) time.Duration {
	return time.Duration(s[metric] * float64(time.Second))
}

// p99Pattern matches the ways in which load generators print a 99th percentile: "p99=1.2ms", "p(99)=1.2ms" (k6),
// "99% in 0.0012 secs" (hey), "99% 1.2ms" (wrk), "99.000% 1.2ms" (wrk2), "99 % in 1.2 ms" (ghz) and "99% 12" (ab).
var p99Pattern = regexp.MustCompile(
	`(?im)(?:\bp\(?99\)?|\b99th(?: percentile)?|^[ \t#]*(?:target )?99(?:\.0+)? ?%+)(?: in| latency)?[ \t:="]+` +
		`(\d+(?:\.\d+)?) ?(ns|us|µs|ms|s|secs?|seconds)?(?:$|[\s,;)"])`)

// vegetaPattern matches the line in which vegeta lists its percentiles, of which the 99th is the last but one.
var vegetaPattern = regexp.MustCompile(`\[.*\b99, max\].*, (\d+(?:\.\d+)?)(ns|µs|ms|s), \S+`)

// readP99 finds the last 99th percentile in a load's output.
func readP99(output string) (seconds float64, found bool) {
	matches := append(p99Pattern.FindAllStringSubmatch(output, -1), vegetaPattern.FindAllStringSubmatch(output, -1)...)
	if len(matches) == 0 {
		return 0, false
	}
	last := matches[len(matches)-1]
	value, _ := strconv.ParseFloat(last[1], 64)
	unit := time.Second
	switch strings.ToLower(last[2]) {
	case "ns":
		unit = time.Nanosecond
	case "us", "µs":
		unit = time.Microsecond
	case "ms":
		unit = time.Millisecond
	case "":
		// ab prints whole milliseconds, and fortio fractions of a second.
		if !strings.Contains(last[1], ".") {
			unit = time.Millisecond
		}
	}
	return value * unit.Seconds(), value > 0
}
