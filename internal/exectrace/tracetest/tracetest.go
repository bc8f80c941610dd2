// Package tracetest records execution traces for tests.
package tracetest

import (
	"bytes"
	"runtime"
	"runtime/trace"
	"testing"
)

// Record returns a trace of work, run with so many Ps.
func Record(tb testing.TB, procs int, work func()) []byte {
	tb.Helper()
	if trace.IsEnabled() {
		tb.Skip("the test itself is being traced")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
	var out bytes.Buffer
	if err := trace.Start(&out); err != nil {
		tb.Fatal(err)
	}
	func() {
		defer trace.Stop()
		work()
	}()
	return out.Bytes()
}
