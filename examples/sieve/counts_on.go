//go:build schedpolicy

package main

import (
	"runtime"

	"github.com/schedtax/schedtax/examples/internal/timing"
)

// schedulerCounts reads the counters that package schedpolicy adds to the runtime.
func schedulerCounts() timing.Figures {
	switches, migrations := runtime.SchedCounts()
	return timing.Figures{"switches": float64(switches), "migrations": float64(migrations)}
}
