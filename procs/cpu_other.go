//go:build !unix && !windows

package procs

import "time"

const cpuClockStep = 0

func processCPU() (used time.Duration, ok bool) { return 0, false }
