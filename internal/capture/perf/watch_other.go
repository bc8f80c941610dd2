//go:build !linux || !(amd64 || arm64)

package perf

import (
	"context"
	"fmt"
	"runtime"

	"github.com/schedtax/schedtax/internal/capture"
)

// Available returns why this system cannot sample another process.
func Available() error {
	return fmt.Errorf("a program that is already built can be watched only on linux/amd64 and linux/arm64, "+
		"and this is %s/%s; use 'schedtax run' on its package, or %s", runtime.GOOS, runtime.GOARCH, usePprof)
}

// Watch always fails on this system.
func Watch(context.Context, int, *Binary, Limit, func(name string)) (*capture.Capture, error) {
	return nil, Available()
}
