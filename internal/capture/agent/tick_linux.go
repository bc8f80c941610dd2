package agent

import (
	"time"

	"golang.org/x/sys/unix"
)

// kernelTick returns the time between two of a busy thread's samples. Linux
// checks CPU timers once a tick, which is also the coarse clock's resolution.
func kernelTick() time.Duration {
	var resolution unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &resolution) // zero stands for unknown
	return time.Duration(resolution.Nano())
}
