// Package tracetest gives tests execution traces.
package tracetest

import (
	"bytes"
	"os"
	"path/filepath"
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

// EachSample runs test on each shared sample whose name matches, and skips if
// there are none. It is for the packages directly under internal.
func EachSample(t *testing.T, pattern string, test func(*testing.T, []byte)) {
	t.Helper()
	files, _ := filepath.Glob("../../../../shared/samples/traces/" + pattern)
	if len(files) == 0 {
		t.Skip("no sample traces")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			test(t, data)
		})
	}
}
