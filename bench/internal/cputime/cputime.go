// Package cputime lets a benchmark report the CPU time of the whole process,
// which shows the spinning and waking on other cores that wall time hides.
package cputime

import (
	"testing"
	"time"
)

// Measure times run, which must perform b.N operations, and reports cpu-ns/op
// beside ns/op. It returns the CPU time used.
func Measure(b *testing.B, run func()) time.Duration {
	b.Helper()
	b.ResetTimer()
	cpu := Of(b, run)
	b.StopTimer()
	b.ReportMetric(float64(cpu)/float64(b.N), "cpu-ns/op")
	return cpu
}

// Of returns the CPU time that the process uses during run.
func Of(b *testing.B, run func()) time.Duration {
	b.Helper()
	before, err := used()
	if err != nil {
		b.Fatal(err)
	}
	run()
	after, err := used()
	if err != nil {
		b.Fatal(err)
	}
	return after - before
}
