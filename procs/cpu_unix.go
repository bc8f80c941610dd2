//go:build unix

package procs

import (
	"syscall"
	"time"
)

// cpuClockStep is zero because the kernel counts the calling thread's time exactly.
const cpuClockStep = 0

// processCPU returns the CPU time that the process has used.
func processCPU() (used time.Duration, ok bool) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err == nil
}
