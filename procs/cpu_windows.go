package procs

import (
	"syscall"
	"time"
)

// cpuClockStep is the tick of the clock, by which Windows counts CPU time.
const cpuClockStep = 15625 * time.Microsecond

// processCPU returns the CPU time that the process has used.
func processCPU() (used time.Duration, ok bool) {
	process, err := syscall.GetCurrentProcess()
	if err != nil {
		return 0, false
	}
	var created, exited, kernel, user syscall.Filetime
	err = syscall.GetProcessTimes(process, &created, &exited, &kernel, &user)
	return duration(kernel) + duration(user), err == nil
}

func duration(t syscall.Filetime) time.Duration {
	const unit = 100 * time.Nanosecond
	return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * unit
}
